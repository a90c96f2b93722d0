package kube

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/kube/launch"
	"github.com/flint/flint/internal/testing/proctest"
)

// The informer lags by up to half a minute, answers get lost, and pods are taken away.
func TestNeverMorePodsThanAskedFor(t *testing.T) {
	const target = 500
	for seed := range uint64(10) {
		r := rand.New(rand.NewPCG(seed, 0))
		s := situation{target: target, batch: 50, mayCreate: true, claims: map[int]claim{}, pods: map[int]health{}, deleted: map[int]bool{}}
		live, lag, calls, taken := map[int]bool{}, r.IntN(30), 0, 0
		arrives := map[int][]func(){}
		for second := range 200 {
			s.now = time.Unix(int64(1+second), 0)
			show := func(id int, h health) {
				arrives[second+1+lag] = append(arrives[second+1+lag], func() { s.pods[id] = h })
			}
			for _, apply := range arrives[second] {
				apply()
			}
			if victim := r.IntN(target); second < 100 && live[victim] {
				delete(live, victim)
				show(victim, health{ended: true})
				taken++
			}
			steps := plan(s)
			for id := range steps.lost {
				delete(s.claims, id)
			}
			for _, id := range steps.delete {
				s.deleted[id] = true
			}
			for _, id := range steps.create {
				if !live[id] && !s.pods[id].ended && s.claims[id] == (claim{}) && id >= s.nextID {
					live[id] = true
					show(id, health{running: true})
				}
				if s.claims[id], s.nextID = (claim{}), max(s.nextID, id+1); r.IntN(20) > 0 {
					s.claims[id] = claim{created: s.now}
				}
			}
			if calls += len(steps.create) + len(steps.delete); len(live) > target {
				t.Fatalf("seed %d: %d pods after %d s", seed, len(live), second)
			}
		}
		if len(live) != target || calls > (target+2*taken)*11/10 {
			t.Errorf("seed %d: %d pods after %d calls, with %d taken", seed, len(live), calls, taken)
		}
	}
}

func TestASurplusIsTakenFromPodsThatHaveNotStarted(t *testing.T) {
	made := claim{created: time.Unix(1, 0), seen: true}
	steps := plan(situation{
		now: time.Unix(2, 0), target: 2, batch: 9, mayCreate: true, claims: map[int]claim{0: made, 1: made, 2: made, 3: {}, 4: made},
		pods: map[int]health{0: {reason: "Unschedulable"}, 1: {}, 2: {running: true}, 9: {running: true}},
	})
	if got := fmt.Sprint(steps.create, steps.delete, steps.running, steps.surplus, len(steps.lost), steps.lost[4].Reason, steps.obstacle.reason); got != "[] [1 9] [2] [1 3] 1its pod was deletedUnschedulable" {
		t.Errorf("got %s", got)
	}
}

func blueprintOf(settings ...string) (*blueprint, error) {
	values := map[string]string{"spark.kubernetes.container.image": "flint"}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		values[strings.Replace(key, "E.", "spark.kubernetes.executor.", 1)] = value
	}
	s, err := conf.New(conf.Layer{Values: values})
	if err != nil {
		return nil, err
	}
	return newBlueprint(s, conf.KubeExecutor, 2, conf.GiB, "linux/arm64")
}

func TestSparksKeysShapeThePod(t *testing.T) {
	b, err := blueprintOf("E.request.cores=500m", "E.limit.cores=2", "spark.executor.memoryOverhead=1g", "E.annotation.a.b/c=d", "spark.kubernetes.node.selector.pool=spot",
		"spark.kubernetes.container.image.pullSecrets=one,two", "E.secrets.db=/etc/db", "E.secretKeyRef.PASSWORD=db:password",
		"E.volumes.persistentVolumeClaim.spark-local-dir-1.mount.path=/fast", "E.volumes.persistentVolumeClaim.spark-local-dir-1.options.claimName=OnDemand",
		"E.volumes.persistentVolumeClaim.spark-local-dir-1.options.sizeLimit=100Gi",
		"flint.kubernetes.executor.podTemplate={spec: {tolerations: [{key: spot}], securityContext: {runAsUser: 7}, containers: [{name: own}, {name: side}]}}")
	proctest.Must(t, err)
	text, _ := yaml.Marshal(b.Pod)
	for _, want := range []string{"cpu: 500m", `cpu: "2"`, "memory: 2Gi", "a.b/c: d", "pool: spot", "kubernetes.io/arch: arm64", "name: two", "secretName: db", "key: password", "storage: 100Gi", "key: spot", "runAsUser: 7", "name: side"} {
		if !strings.Contains(string(text), want) || !slices.Equal(b.localDirs, []string{"/fast"}) {
			t.Errorf("want %s in\n%s", want, text)
		}
	}
	for setting, mention := range map[string]string{
		"E.limit.cores=lots": "limit.cores", "E.secretKeyRef.A=b": "SECRET:KEY", "E.volumes.emptydir.a.mount.path=/a": "emptyDir", "E.volumes.emptyDir.a.mount.pth=/a": "mount.pth",
		"E.podTemplateFile=/absent": "/absent", "flint.kubernetes.executor.podTemplate=spec: {toleration: []}": "toleration", "spark.kubernetes.container.image=": "Dockerfile",
	} {
		if _, err := blueprintOf(setting); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestATemplateMayPutASidecarFirst(t *testing.T) {
	const template = "flint.kubernetes.executor.podTemplate={spec: {containers: [{name: proxy, image: mesh}, {name: own}]}}"
	b, err := blueprintOf(template, "E.podTemplateContainerName=own")
	proctest.Must(t, err)
	b.run("/job", launch.Order{Args: []string{"job"}})
	proxy, own := b.Spec.Containers[0], b.Spec.Containers[1]
	if proxy.Image != "mesh" || len(proxy.Command)+len(proxy.Env)+len(proxy.VolumeMounts) > 0 {
		t.Errorf("the sidecar became %v", proxy)
	}
	if own.Image != "flint" || !slices.Equal(own.Command, []string{"/job"}) || b.Annotations[kubectlContainerAnnotation] != "own" {
		t.Errorf("got %v with %v", own, b.Annotations)
	}
	if _, err := blueprintOf(template, "E.podTemplateContainerName=onw"); err == nil || !strings.Contains(err.Error(), `podTemplateContainerName is "onw"`) {
		t.Errorf("got %v", err)
	}
}
