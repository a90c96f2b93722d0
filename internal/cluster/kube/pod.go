package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/kube/launch"
)

// The labels of Flint's pods.
const (
	roleLabel     = "flint-role"
	appLabel      = "flint-app"    // of an executor
	driverLabel   = "flint-driver" // of a submitted driver and its executors
	executorLabel = "flint-executor"
)

// The annotations that name the container in which Flint runs: for Flint, and for kubectl logs and exec.
const (
	containerAnnotation        = "flint-container"
	kubectlContainerAnnotation = "kubectl.kubernetes.io/default-container"
)

const (
	secretKey = "secret"
	// nobody is the user of a pod whose template names none.
	nobody = 65532
)

// blueprint is what all pods of one role share.
type blueprint struct {
	core.Pod
	localDirs []string
}

func (b *blueprint) container() *core.Container { return ownContainer(&b.Pod) }

// chooseContainer marks the template's container of the given name, or else its first, as Flint's.
func (b *blueprint) chooseContainer(name string, keys conf.PodKeys) error {
	if len(b.Spec.Containers) == 0 {
		b.Spec.Containers = []core.Container{{}}
	}
	i := slices.IndexFunc(b.Spec.Containers, func(c core.Container) bool { return c.Name == name })
	if name != "" && i < 0 && len(b.Spec.Containers) > 1 {
		return fmt.Errorf("%s is %q, and the pod template has no container of that name", keys.TemplateContainer.Name(), name)
	}
	if name == "" || i < 0 {
		i = 0
	}
	c := &b.Spec.Containers[i]
	c.Name = cmp.Or(c.Name, keys.Role)
	b.Annotations = merged(map[string]string{kubectlContainerAnnotation: c.Name}, b.Annotations, map[string]string{containerAnnotation: c.Name})
	return nil
}

func newBlueprint(s *conf.Settings, keys conf.PodKeys, cores int, memory int64, platform string) (*blueprint, error) {
	b := new(blueprint)
	text, err := templateOf(s, keys)
	if err == nil {
		err = yaml.UnmarshalStrict([]byte(text), &b.Pod)
	}
	if err != nil {
		return nil, fmt.Errorf("the pod template %s (%s): %w", keys.TemplateFile.Get(s), keys.TemplateFile.Name(), err)
	}
	b.Annotations = merged(b.Annotations, keys.Annotations.Get(s))
	if err := b.chooseContainer(keys.TemplateContainer.Get(s), keys); err != nil {
		return nil, err
	}
	c, spec := b.container(), &b.Spec
	c.Image, c.WorkingDir = cmp.Or(keys.Image.Get(s), c.Image), cmp.Or(c.WorkingDir, launch.WorkDir)
	if c.Image == "" {
		return nil, fmt.Errorf("set %s to an image built from Flint's kubernetes/Dockerfile", conf.KubeImage.Name())
	}
	if c.ImagePullPolicy == "" || conf.KubePullPolicy.IsSet(s) {
		c.ImagePullPolicy = core.PullPolicy(conf.KubePullPolicy.Get(s))
	}
	for _, name := range conf.KubePullSecret.Get(s) {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, core.LocalObjectReference{Name: name})
	}
	system, arch, _ := strings.Cut(platform, "/")
	if system != "linux" {
		return nil, fmt.Errorf("the program is built for %s, and pods run Linux: submit its package's folder with --deploy-mode cluster", platform)
	}
	b.Labels = merged(b.Labels, keys.Labels.Get(s), map[string]string{roleLabel: keys.Role})
	spec.NodeSelector = merged(spec.NodeSelector, conf.KubeNodes.Get(s), keys.Nodes.Get(s), map[string]string{core.LabelOSStable: system, core.LabelArchStable: arch})
	spec.ServiceAccountName, spec.RestartPolicy, spec.EnableServiceLinks = cmp.Or(keys.Account.Get(s), spec.ServiceAccountName), core.RestartPolicyNever, new(false)
	c.TerminationMessagePolicy = core.TerminationMessageFallbackToLogsOnError
	b.restrict()
	return b, errors.Join(b.addResources(s, keys, cores, memory), b.addEnvironment(s, keys), b.addVolumes(s, keys))
}

func templateOf(s *conf.Settings, keys conf.PodKeys) (string, error) {
	if keys.Inlined.IsSet(s) || !keys.TemplateFile.IsSet(s) {
		return keys.Inlined.Get(s), nil
	}
	text, err := os.ReadFile(keys.TemplateFile.Get(s))
	return string(text), err
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// restrict meets the "restricted" level of Pod Security, except where the template says otherwise.
func (b *blueprint) restrict() {
	b.Spec.SecurityContext, b.container().SecurityContext = cmp.Or(b.Spec.SecurityContext, new(core.PodSecurityContext)), cmp.Or(b.container().SecurityContext, new(core.SecurityContext))
	pod, container := b.Spec.SecurityContext, b.container().SecurityContext
	if pod.RunAsNonRoot == nil && pod.RunAsUser == nil && container.RunAsUser == nil {
		pod.RunAsUser, pod.FSGroup = new(int64(nobody)), cmp.Or(pod.FSGroup, new(int64(nobody)))
	}
	user := cmp.Or(container.RunAsUser, pod.RunAsUser)
	pod.RunAsNonRoot = cmp.Or(pod.RunAsNonRoot, new(user == nil || *user != 0))
	pod.SeccompProfile = cmp.Or(pod.SeccompProfile, &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault})
	container.AllowPrivilegeEscalation = cmp.Or(container.AllowPrivilegeEscalation, new(false))
	container.Capabilities = cmp.Or(container.Capabilities, &core.Capabilities{Drop: []core.Capability{"ALL"}})
}

func (b *blueprint) addResources(s *conf.Settings, keys conf.PodKeys, cores int, memory int64) error {
	overhead := int64(float64(memory) * conf.KubeOverheadFactor.Get(s))
	if keys.Overhead.IsSet(s) {
		overhead = keys.Overhead.Get(s)
	}
	r, limit := &b.container().Resources, *resource.NewQuantity((memory+overhead+conf.MiB-1)/conf.MiB*conf.MiB, resource.BinarySI)
	requests, limits := core.ResourceList{}, core.ResourceList{}
	maps.Copy(requests, r.Requests)
	maps.Copy(limits, r.Limits)
	requests[core.ResourceMemory], limits[core.ResourceMemory], requests[core.ResourceCPU] = limit, limit, *resource.NewQuantity(int64(cores), resource.DecimalSI)
	for key, list := range map[*conf.Key[string]]core.ResourceList{keys.RequestCores: requests, keys.LimitCores: limits} {
		if key.IsSet(s) {
			quantity, err := resource.ParseQuantity(key.Get(s))
			if list[core.ResourceCPU] = quantity; err != nil {
				return fmt.Errorf("%s is %q; write it as 2, 0.5 or 500m", key.Name(), key.Get(s))
			}
		}
	}
	r.Requests, r.Limits = requests, limits
	return nil
}

// literal keeps the kubelet from expanding $(NAME) in a text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (b *blueprint) setEnv(name, value string) {
	b.container().Env = append(b.container().Env, core.EnvVar{Name: name, Value: literal(value)})
}

func (b *blueprint) setEnvFrom(name string, source core.EnvVarSource) {
	b.container().Env = append(b.container().Env, core.EnvVar{Name: name, ValueFrom: &source})
}

func (b *blueprint) setSecretEnv(name, secret, key string) {
	b.setEnvFrom(name, core.EnvVarSource{SecretKeyRef: &core.SecretKeySelector{LocalObjectReference: core.LocalObjectReference{Name: secret}, Key: key}})
}

func (b *blueprint) addEnvironment(s *conf.Settings, keys conf.PodKeys) error {
	b.setEnvFrom(agent.NodeVariable, core.EnvVarSource{FieldRef: &core.ObjectFieldSelector{FieldPath: "spec.nodeName"}})
	b.setEnvFrom(agent.IPVariable, core.EnvVarSource{FieldRef: &core.ObjectFieldSelector{FieldPath: "status.podIP"}})
	b.setEnvFrom(agent.LimitVariable, core.EnvVarSource{ResourceFieldRef: &core.ResourceFieldSelector{Resource: "limits.memory"}})
	references := keys.SecretKeys.Get(s)
	for _, name := range slices.Sorted(maps.Keys(references)) {
		secret, key, found := strings.Cut(references[name], ":")
		if !found {
			return fmt.Errorf("spark.kubernetes.%s.secretKeyRef.%s must be SECRET:KEY", keys.Role, name)
		}
		b.setSecretEnv(name, secret, key)
	}
	return nil
}

// run sets what the container runs: the program in its image, or else the launcher.
func (b *blueprint) run(inImage string, order launch.Order) {
	c := b.container()
	if c.Args = nil; inImage == "" {
		order.Version, c.Command = launch.Version, []string{"flint", "pod"}
		text, _ := json.Marshal(order) // it has only strings and numbers
		b.setEnv(launch.Variable, string(text))
		return
	}
	c.Command = []string{literal(inImage)}
	for _, arg := range order.Args[1:] {
		c.Args = append(c.Args, literal(arg))
	}
	b.setEnv(agent.AssignmentVariable, order.Assignment)
}

func ownedBy(kind string, owner meta.ObjectMeta) []meta.OwnerReference {
	return []meta.OwnerReference{{APIVersion: "v1", Kind: kind, Name: owner.Name, UID: owner.UID}}
}

func executorPod(app string, id int) string { return app + "-exec-" + strconv.Itoa(id) }
