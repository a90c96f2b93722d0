package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/flint/flint/internal/base/conf"
)

// settleWait is how long a provisional end is given to become final.
const settleWait = 3 * time.Second

// health is what a pod's status says of Flint's container. A sidecar's life or end does not count.
type health struct {
	running, ended bool
	// reason is why it has ended, or why it cannot start. It is empty while all goes well.
	reason   string
	ownFault bool // its process failed or passed a limit of its own, as against being taken away
	// provisional marks a failure that may yet turn out to be an eviction. The kubelet can report the end of
	// a container that it has killed before the pod's phase and reason, which wait for the whole pod to stop.
	provisional bool
	status      int
	noImage     bool
}

func healthOf(pod *core.Pod, keys conf.PodKeys) health {
	container := decisiveStatus(pod)
	state := container.State
	if h, stopped := stoppedFromOutside(pod, state.Terminated); stopped {
		return h
	}
	switch {
	case state.Terminated != nil:
		return exited(pod, container, keys)
	case state.Running != nil:
		return health{running: true}
	case isStuck(state):
		return health{reason: state.Waiting.Reason + ": " + state.Waiting.Message, noImage: strings.Contains(state.Waiting.Reason, "Image")}
	}
	return health{reason: condition(pod, core.PodScheduled, core.ConditionFalse)}
}

// stoppedFromOutside returns the health of a pod that Kubernetes or a user has ended. end is nil until its container has stopped.
func stoppedFromOutside(pod *core.Pod, end *core.ContainerStateTerminated) (h health, stopped bool) {
	status := pod.Status
	failed := status.Phase == core.PodFailed
	disruption := condition(pod, core.DisruptionTarget, core.ConditionTrue)
	h = health{ended: true, status: 1, reason: "the pod " + pod.Name + " "}
	switch {
	case failed && passedDiskLimit(status):
		h.ownFault = true
		h.reason += "was Evicted for passing its own disk limit: " + strings.TrimSpace(status.Message) +
			" Raise that limit, or mount a larger volume whose name starts with " + localDirPrefix
	case failed && status.Reason == "DeadlineExceeded":
		h.ownFault = true
		h.reason += "ran for longer than the activeDeadlineSeconds of its template or namespace"
	case disruption != "" && (end != nil || pod.DeletionTimestamp != nil):
		h.reason += "was taken away: " + disruption
	case pod.DeletionTimestamp != nil:
		h.reason += "was deleted"
	case failed && (status.Reason != "" || end == nil):
		h.reason += "was stopped: " + status.Reason + ": " + status.Message
	case end != nil && (end.Reason == "ContainerStatusUnknown" || end.Reason == "Unknown"):
		// The kubelet and containerd make up these ends for a container that they have lost track of.
		h.reason += "was lost by its node, which may have restarted"
	default:
		return health{}, false
	}
	return h, true
}

// passedDiskLimit goes by the kubelet's three messages, for a volume's, a container's and a pod's limit.
// Nothing else sets these evictions apart from that of a pod which a node under pressure would not admit.
func passedDiskLimit(status core.PodStatus) bool {
	phrases := []string{"Usage of EmptyDir volume", "exceeded its local ephemeral storage limit", "ephemeral local storage usage exceeds"}
	return status.Reason == "Evicted" && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(status.Message, phrase) })
}

// exited returns the health of a pod whose container has ended with no sign of a cause outside it.
func exited(pod *core.Pod, container core.ContainerStatus, keys conf.PodKeys) health {
	end, own := container.State.Terminated, ownContainer(pod)
	h := health{ended: true, ownFault: true, status: int(end.ExitCode)}
	switch {
	case container.Name != own.Name:
		h.reason = fmt.Sprintf("the init container %s of the pod %s ended with exit status %d (%s)\n%s",
			container.Name, pod.Name, end.ExitCode, end.Reason, end.Message)
	case end.Reason == "OOMKilled":
		h.status = max(h.status, 1)
		h.reason = fmt.Sprintf("the pod %s was OOMKilled at its limit of %s; raise %s, or spark.%s.memory",
			pod.Name, own.Resources.Limits.Memory(), keys.Overhead.Name(), keys.Role)
	default:
		h.provisional = end.ExitCode != 0 && pod.Status.Phase != core.PodFailed
		h.reason = fmt.Sprintf("the pod %s ended with exit status %d\n%s", pod.Name, end.ExitCode, end.Message)
	}
	h.reason = strings.TrimSpace(h.reason)
	return h
}

// condition returns the reason and message of a pod's condition, or "" if it does not have that status.
func condition(pod *core.Pod, kind core.PodConditionType, status core.ConditionStatus) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c.Reason + ": " + c.Message
		}
	}
	return ""
}

// ownContainer returns the container in which Flint runs. A service mesh may have put its proxy before it.
func ownContainer(pod *core.Pod) *core.Container {
	// Pods of older versions have no annotation, and unless a template said otherwise their container is named by its role.
	name := cmp.Or(pod.Annotations[containerAnnotation], pod.Labels[roleLabel])
	i := slices.IndexFunc(pod.Spec.Containers, func(c core.Container) bool { return c.Name == name })
	return &pod.Spec.Containers[max(i, 0)]
}

// ownStatus returns the status of ownContainer, which is empty until a kubelet has reported on it.
func ownStatus(pod *core.Pod) core.ContainerStatus {
	name := ownContainer(pod).Name
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return core.ContainerStatus{Name: name}
}

// decisiveStatus is that of Flint's container, or of an init container that keeps it from starting.
func decisiveStatus(pod *core.Pod) core.ContainerStatus {
	own := ownStatus(pod)
	if own.State.Running != nil || own.State.Terminated != nil {
		return own
	}
	for _, c := range pod.Status.InitContainerStatuses {
		end := c.State.Terminated
		failedThePod := end != nil && end.ExitCode != 0 && pod.Status.Phase == core.PodFailed && !isNativeSidecar(pod, c.Name)
		if failedThePod || isStuck(c.State) {
			return c
		}
	}
	return own
}

// isNativeSidecar reports whether an init container runs beside the others. The kubelet kills it last, so its exit status means nothing.
func isNativeSidecar(pod *core.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c core.Container) bool {
		return c.Name == name && c.RestartPolicy != nil && *c.RestartPolicy == core.ContainerRestartPolicyAlways
	})
}

func isStuck(state core.ContainerState) bool {
	return state.Waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason)
}
