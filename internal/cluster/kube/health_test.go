package kube

import (
	"fmt"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/testing/proctest"
)

// meshedPod returns a pod with the given fields of a status, whose own container is "main" and comes after a proxy.
func meshedPod(t *testing.T, status string) *core.Pod {
	const text = `{metadata: {name: p, labels: {flint-role: driver}, annotations: {flint-container: main}}, status: {%s}, spec: {
		initContainers: [{name: native, restartPolicy: Always}, {name: setup}],
		containers: [{name: proxy, resources: {limits: {memory: 1Mi}}}, {name: main, resources: {limits: {memory: 5Gi}}}]}}`
	pod := new(core.Pod)
	proctest.Must(t, yaml.UnmarshalStrict(fmt.Appendf(nil, text, status), pod))
	return pod
}

// endedAs is the status of containers whose proxy lives on.
func endedAs(code int, reason string) string {
	return fmt.Sprintf("containerStatuses: [{name: proxy, state: {running: {}}}, {name: main, state: {terminated: {exitCode: %d, reason: %s}}}]", code, reason)
}

func TestWhoseFaultAnEndIs(t *testing.T) {
	killed := endedAs(137, "Error")
	evicted := func(message string) string {
		return fmt.Sprintf("%s, phase: Failed, reason: Evicted, message: %q", killed, message)
	}
	disrupted := func(reason string) string {
		return `, conditions: [{type: DisruptionTarget, status: "True", reason: ` + reason + "}]"
	}
	const (
		pressure    = "The node was low on resource: ephemeral-storage. Container main was using 9Gi, request is 0, has larger consumption of ephemeral-storage. "
		initFailure = "phase: Failed, initContainerStatuses: [{name: native, state: {terminated: {exitCode: 143}}}, {name: setup, state: {terminated: {exitCode: 3}}}]"
	)
	for _, c := range []struct{ status, whose, mention string }{
		{endedAs(137, "OOMKilled"), "own", "limit of 5Gi; raise spark.executor.memoryOverhead"},
		{killed + ", phase: Failed", "own", "exit status 137"},
		{killed + ", phase: Running", "provisional", "exit status 137"},
		{endedAs(0, "Completed") + ", phase: Running", "own", "exit status 0"},
		{initFailure, "own", "init container setup of the pod p ended with exit status 3"},

		{evicted(`Usage of EmptyDir volume "flint-work" exceeds the limit "1Gi". `), "own", "its own disk limit"},
		{evicted(`Container main exceeded its local ephemeral storage limit "1Gi". `), "own", "its own disk limit"},
		{evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. "), "own", "its own disk limit"},
		{killed + ", phase: Failed, reason: DeadlineExceeded", "own", "activeDeadlineSeconds"},

		{evicted(pressure) + disrupted("TerminationByKubelet"), "other", "TerminationByKubelet"},
		{evicted(pressure), "other", "low on resource"},
		{`phase: Failed, reason: Evicted, message: "Pod was rejected: The node had condition: [DiskPressure]. "`, "other", "DiskPressure"},
		{killed + disrupted("PreemptionByScheduler"), "other", "Preemption"},
		{killed + disrupted("EvictionByEvictionAPI"), "other", "EvictionAPI"},
		{killed + ", phase: Failed, reason: Terminated", "other", "Terminated"},
		{"phase: Failed, reason: OutOfcpu", "other", "OutOfcpu"},
		{endedAs(137, "ContainerStatusUnknown") + ", phase: Failed", "other", "lost by its node"},
		{endedAs(255, "Unknown") + ", phase: Failed", "other", "lost by its node"},
	} {
		h := healthOf(meshedPod(t, c.status), conf.KubeExecutor)
		if !h.ended || h.ownFault != (c.whose != "other") || h.provisional != (c.whose == "provisional") || !strings.Contains(h.reason, c.mention) {
			t.Errorf("%s: got %+v", c.status, h)
		}
	}
}

func TestASidecarsEndIsNotThePods(t *testing.T) {
	pod := meshedPod(t, `phase: Running, initContainerStatuses: [{name: native, state: {waiting: {reason: CrashLoopBackOff}}}],
		containerStatuses: [{name: proxy, state: {terminated: {exitCode: 1}}}, {name: main, state: {running: {}}}]`)
	if h := healthOf(pod, conf.KubeExecutor); h != (health{running: true}) {
		t.Errorf("got %+v", h)
	}
}

func TestAPodOfAnOlderVersionIsKnownByItsRole(t *testing.T) {
	pod := meshedPod(t, "")
	pod.Annotations, pod.Spec.Containers[1].Name = nil, "driver"
	if got := ownContainer(pod).Name; got != "driver" {
		t.Errorf("got %s", got)
	}
}

func TestAnInitContainerWithNoImageIsAnObstacle(t *testing.T) {
	pod := meshedPod(t, `containerStatuses: [{name: main, state: {waiting: {reason: PodInitializing}}}],
		initContainerStatuses: [{name: native, state: {running: {}}}, {name: setup, state: {waiting: {reason: ImagePullBackOff}}}]`)
	if h := healthOf(pod, conf.KubeExecutor); h.ended || !h.noImage {
		t.Errorf("got %+v", h)
	}
}
