package conf

import "time"

// The settings of an application on Kubernetes.
var (
	KubeContext    = String("spark.kubernetes.context", "", "The context of the kubeconfig to use.").DefaultDoc("its current one")
	KubeNamespace  = String("spark.kubernetes.namespace", "", "The namespace of the pods.").DefaultDoc("the context's")
	KubeImage      = String("spark.kubernetes.container.image", "", "The image of the pods, such as `kubernetes/Dockerfile` makes.")
	KubePullPolicy = Choice("spark.kubernetes.container.image.pullPolicy", "IfNotPresent", []string{"Always", "Never", "IfNotPresent"}, "When nodes pull the image.")
	KubePullSecret = List("spark.kubernetes.container.image.pullSecrets", nil, "The secrets with which nodes pull the image.")
	KubeProgram    = String("flint.kubernetes.program", "", "The path of the program in the image, if it is there. Submitting `local:///PATH` sets it.")
	KubeNodes      = Family("spark.kubernetes.node.selector.", "A label that the nodes of all pods must have.")
	KubeDriverPod  = String("spark.kubernetes.driver.pod.name", "", "In client mode, the pod in which the driver runs. The executors go when it does.")
	KubeDriverEnv  = Family("spark.kubernetes.driverEnv.", "An environment variable for a driver in cluster mode.")

	KubeBatchSize      = Int("spark.kubernetes.allocation.batch.size", 10, "The most executor pods to make at a time.").Min(1)
	KubeBatchDelay     = Duration("spark.kubernetes.allocation.batch.delay", time.Second, time.Millisecond, "The time between batches.").Min(time.Millisecond)
	KubePendingTimeout = Duration("flint.kubernetes.pendingTimeout", 5*time.Minute, time.Second, "How long an application puts up with having no pod that can start.").Min(0)
	KubeOverheadFactor = Float("spark.kubernetes.memoryOverheadFactor", 0.25, "The default overhead of a container, as a share of its memory budget.").Min(0)
	KubeDeleteDriver   = Bool("flint.kubernetes.driver.deleteOnTermination", true, "Have `flint submit` delete the driver's pod once it has shown all of its output.")

	KubeAPITimeout = Duration("flint.kubernetes.apiServerTimeout", 5*time.Minute, time.Second,
		"How long a call is tried again while the API server is away or throttles it.").Min(0)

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
		Role:         role,
		Image:        String(prefix+"container.image", "", "The image of "+pod+".").Fallback(KubeImage),
		Account:      String("spark.kubernetes.authenticate."+role+".serviceAccountName", "", "The service account of "+pod+"."),
		RequestCores: String(prefix+"request.cores", "", "The CPU request of "+pod+", such as `500m`.").DefaultDoc("its cores"),
		LimitCores:   String(prefix+"limit.cores", "", "The CPU limit of "+pod+"."),
		TemplateFile: String(prefix+"podTemplateFile", "", "A file with a Pod that "+pod+" starts from."),
		Inlined:      String("flint.kubernetes."+role+".podTemplate", "", "The same as text."),
		Overhead:     Size("spark."+role+".memoryOverhead", 0, MiB, "What the memory limit of "+pod+" adds to its budget.").Min(0).DefaultDoc("by `spark.kubernetes.memoryOverheadFactor`"),
		Labels:       Family(prefix+"label.", "A label of "+pod+"."),
		Annotations:  Family(prefix+"annotation.", "An annotation of "+pod+"."),
		Nodes:        Family(prefix+"node.selector.", "A label that the node of "+pod+" must have."),
		Secrets:      Family(prefix+"secrets.", "The path at which "+pod+" mounts a secret."),
		SecretKeys:   Family(prefix+"secretKeyRef.", "An environment variable of "+pod+", from `SECRET:KEY`."),
		Volumes:      Family(prefix+"volumes.", "A volume of "+pod+": `TYPE.NAME.mount.path`, `.mount.subPath`, `.mount.readOnly` or `.options.OPTION`."),

		TemplateContainer: String(prefix+"podTemplateContainerName", "", "The container of the template in which the "+role+" runs.").
			DefaultDoc("the first"),
	}
}
