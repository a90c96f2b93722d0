package conf

import "time"

// The settings of an application on Kubernetes.
var (
	KubeContext = String("spark.kubernetes.context", "",
		"The kubeconfig context with which Flint connects to Kubernetes.").DefaultDoc("the kubeconfig's current context")
	KubeNamespace = String("spark.kubernetes.namespace", "",
		"The Kubernetes namespace in which the application's pods run.").DefaultDoc("the context's namespace")
	KubeImage = String("spark.kubernetes.container.image", "",
		"The container image of the driver's and the executors' pods. `kubernetes/Dockerfile` builds a suitable "+
			"image.")
	KubePullPolicy = Choice("spark.kubernetes.container.image.pullPolicy", "IfNotPresent", []string{"Always", "Never", "IfNotPresent"},
		"The Kubernetes policy for when a node pulls the container image.")
	KubePullSecret = List("spark.kubernetes.container.image.pullSecrets", nil,
		"The names of the Kubernetes secrets with which nodes pull the container image.")
	KubeProgram = String("flint.kubernetes.program", "",
		"The path of your program inside the container image, if the image already contains the program. "+
			"Submitting `local:///PATH` sets this key.")
	KubeNodes = Family("spark.kubernetes.node.selector.",
		"Runs all of the application's pods only on nodes whose label NAME has this value.")
	KubeDriverPod = String("spark.kubernetes.driver.pod.name", "",
		"In client mode, the name of the pod in which the driver runs. The executors' pods are deleted when that "+
			"pod is deleted.")
	KubeDriverEnv = Family("spark.kubernetes.driverEnv.",
		"Sets the environment variable NAME in the driver's pod, in cluster mode.")

	KubeBatchSize = Int("spark.kubernetes.allocation.batch.size", 10,
		"The most executor pods that Flint creates in one batch.").Min(1)
	KubeBatchDelay = Duration("spark.kubernetes.allocation.batch.delay", time.Second, time.Millisecond,
		"The time between one batch of new executor pods and the next.").Min(time.Millisecond)
	KubePendingTimeout = Duration("flint.kubernetes.pendingTimeout", 5*time.Minute, time.Second,
		"How long an application waits while none of its pods can start, before it fails.").Min(0)
	KubeOverheadFactor = Float("spark.kubernetes.memoryOverheadFactor", 0.25,
		"The memory that a container's limit adds to the memory budget, as a fraction of that budget. "+
			"`spark.driver.memoryOverhead` and `spark.executor.memoryOverhead` override this setting.").Min(0)
	KubeDeleteDriver = Bool("flint.kubernetes.driver.deleteOnTermination", true,
		"Whether `flint submit` deletes the driver's pod after it has shown all of the driver's output.")

	KubeAPITimeout = Duration("flint.kubernetes.apiServerTimeout", 5*time.Minute, time.Second,
		"How long Flint keeps retrying a call while the Kubernetes API server is unavailable or is throttling "+
			"requests.").Min(0)

	KubeDriver   = podKeys("driver")
	KubeExecutor = podKeys("executor")
)

// PodKeys is the settings that the driver's pod and the executors' each have.
type PodKeys struct {
	Role                                                            string
	Image, Account, RequestCores, LimitCores, TemplateFile, Inlined *Key[string]
	TemplateContainer                                               *Key[string]
	Overhead                                                        *Key[int64]
	Labels, Annotations, Nodes, Secrets, SecretKeys, Volumes        Keys
}

func podKeys(role string) PodKeys {
	prefix, pod := "spark.kubernetes."+role+".", "the "+role+"'s pod"
	return PodKeys{
		Role: role,
		Image: String(prefix+"container.image", "",
			"The container image of "+pod+".").Fallback(KubeImage),
		Account: String("spark.kubernetes.authenticate."+role+".serviceAccountName", "",
			"The Kubernetes service account under which "+pod+" runs."),
		RequestCores: String(prefix+"request.cores", "",
			"The Kubernetes CPU request of "+pod+", such as `500m`.").DefaultDoc("the " + role + "'s cores"),
		LimitCores: String(prefix+"limit.cores", "",
			"The Kubernetes CPU limit of "+pod+"."),
		TemplateFile: String(prefix+"podTemplateFile", "",
			"The path of a file with a Pod manifest, which Flint uses as the template for "+pod+"."),
		Inlined: String("flint.kubernetes."+role+".podTemplate", "",
			"The text of a Pod manifest, which Flint uses as the template for "+pod+". If set, this key "+
				"overrides `"+prefix+"podTemplateFile`."),
		Overhead: Size("spark."+role+".memoryOverhead", 0, MiB,
			"On Kubernetes, the memory limit of "+pod+" is `spark."+role+".memory` plus this amount.").
			Min(0).DefaultDoc("the budget times `spark.kubernetes.memoryOverheadFactor`"),
		Labels: Family(prefix+"label.",
			"Sets the label NAME on "+pod+"."),
		Annotations: Family(prefix+"annotation.",
			"Sets the annotation NAME on "+pod+"."),
		Nodes: Family(prefix+"node.selector.",
			"Runs "+pod+" only on a node whose label NAME has this value."),
		Secrets: Family(prefix+"secrets.",
			"The path at which "+pod+" mounts the Kubernetes secret NAME."),
		SecretKeys: Family(prefix+"secretKeyRef.",
			"Sets the environment variable NAME in "+pod+" from a Kubernetes secret. The value has the form "+
				"`SECRET:KEY`."),
		Volumes: Family(prefix+"volumes.",
			"Configures a volume of "+pod+". NAME is `TYPE.VOLUME` followed by `.mount.path`, `.mount.subPath`, "+
				"`.mount.readOnly` or `.options.OPTION`."),

		TemplateContainer: String(prefix+"podTemplateContainerName", "",
			"The name of the container in the pod template that runs the "+role+".").
			DefaultDoc("the first container"),
	}
}
