//go:build integration && linux

package kubernetes_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	core "k8s.io/api/core/v1"

	"github.com/flint/flint/internal/testing/proctest"
)

// space is a namespace, and a folder that its pods share.
type space struct {
	*testing.T
	*kubelet
	name, data string
	outputs    int
}

const defaults = `spark.master k8s://` + server + `
spark.kubernetes.container.image flint
spark.kubernetes.authenticate.driver.serviceAccountName flint
spark.kubernetes.driver.volumes.persistentVolumeClaim.data.mount.path DATA
spark.kubernetes.driver.volumes.persistentVolumeClaim.data.options.claimName CLAIM
spark.kubernetes.executor.volumes.persistentVolumeClaim.data.mount.path DATA
spark.kubernetes.executor.volumes.persistentVolumeClaim.data.options.claimName CLAIM
spark.shuffle.io.retryWait 100ms
`

func TestIntegrationKubernetes(t *testing.T) {
	k := startKubelet(t, startPlane(t))
	for name, test := range map[string]func(*space){
		"cluster": clusterMode, "client": clientMode, "image": programInImage, "faults": lostPods, "quota": quota, "kill": killedDrivers,
		"mistakes": mistakes, "dynamic": dynamicAllocation, "scale": fiveHundred, "restart": func(s *space) { restartedServer(s, t) },
		"mesh": serviceMesh, "disk": fullDisk, "throttle": throttledCalls, "built": jobInBuiltImage,
	} {
		t.Run(name, func(t *testing.T) {
			s := &space{T: t, kubelet: k, name: name, data: "/mnt/" + name}
			k.newNamespace(t, name)
			proctest.Must(t, os.Mkdir(s.data, 0o700))
			s.write("spark-defaults.conf", strings.NewReplacer("DATA", s.data, "CLAIM", name).Replace(defaults))
			text, _ := words()
			s.write("in", text)
			test(s)
			proctest.Eventually(t, "nothing is left", func() bool { return s.count("pods")+s.count("services")+s.count("secrets") == 0 })
		})
	}
}

func words() (text, counted string) {
	var all []byte
	counts := map[string]int{}
	for i := range 60_000 {
		word := fmt.Sprint("w", i*i%4999)
		all = fmt.Appendf(all, "%s%c", word, " \n"[i%2])
		counts[word]++
	}
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		counted += fmt.Sprintln(word, counts[word])
	}
	return string(all), counted
}

func (s *space) write(name, text string) {
	proctest.Must(s, os.WriteFile(filepath.Join(s.data, name), []byte(text), 0o600))
}

func (s *space) path(resource string) string { return "/api/v1/namespaces/" + s.name + "/" + resource }

func (s *space) count(resource string) int {
	var list struct{ Items []struct{} }
	proctest.Must(s, s.call("GET", s.path(resource), "", &list))
	return len(list.Items)
}

func (s *space) executors() []core.Pod {
	var list core.PodList
	proctest.Must(s, s.call("GET", s.path("pods?labelSelector=flint-role%3Dexecutor"), "", &list))
	return list.Items
}

// as runs the flint command with a token. JOB stands for the program with its IN and a new OUT, and GATE for a new gate.
func (s *space) as(token, line string) *proctest.Process {
	if strings.Contains(line, "JOB") {
		s.outputs++
	}
	line = strings.NewReplacer("JOB", fmt.Sprintf("%s/job %s/in %s", programs, s.data, s.out()), "GATE", s.out()+".gate").Replace(line)
	cmd := exec.Command(programs+"/flint", strings.Fields(line)...)
	cmd.Dir, cmd.Env = s.data, []string{"FLINT_CONF_DIR=" + s.data, "KUBECONFIG=" + s.kubeconfig(s.T, token, s.name), "TMPDIR=" + s.TempDir()}
	return proctest.Start(s, cmd)
}

func (s *space) out() string { return fmt.Sprint(s.data, "/out", s.outputs) }

func (s *space) submit(line string) *proctest.Process {
	return s.as("submitter", "submit --deploy-mode cluster "+line)
}

func (s *space) drive(line string) *proctest.Process {
	return s.as(must(s.token(s.name, "flint")), "submit "+line)
}

func (s *space) atGate(executors int) (pods []core.Pod) {
	proctest.Eventually(s, "reducers wait on every executor", func() bool {
		pods = s.executors()
		return len(pods) == executors && !slices.ContainsFunc(pods, func(pod core.Pod) bool {
			c := s.container(pod.Name)
			return c == nil || c.Ended() || !strings.Contains(c.Output(), "reducing")
		})
	})
	return pods
}

// right opens the gate, and checks the rows.
func (s *space) right(p *proctest.Process, texts ...string) {
	s.Helper()
	s.write(filepath.Base(s.out())+".gate", "")
	p.Ends(0, texts...)
	var got []byte
	for _, part := range must(filepath.Glob(s.out() + "/part-*")) {
		got = append(got, must(os.ReadFile(part))...)
	}
	if _, want := words(); string(got) != want {
		s.Errorf("got %d bytes, want %d: %.100s", len(got), len(want), got)
	}
}

func clusterMode(s *space) {
	s.write("note.txt", "hello")
	s.write("template.yaml", "\ufeffapiVersion: v1\r\nkind: Pod\r\nmetadata:\r\n  labels: {team: data}\r\n")
	p := s.submit("--num-executors 3 --executor-memory 400m --files note.txt -c spark.executorEnv.MARK=hush -c spark.kubernetes.executor.podTemplateFile=template.yaml JOB GATE $(FLINT_POD_IP)")
	id, pod := p.Await(`submitted (\S+);`), s.atGate(3)[0]
	if owner := pod.OwnerReferences[0]; owner.Name != id || pod.Labels["team"] != "data" || pod.Spec.Containers[0].Resources.Limits.Memory().String() != "500Mi" || strings.Contains(pod.String(), "hush") {
		s.Errorf("got %v", pod)
	}
	var service core.Service
	if err := s.call("GET", s.path("services/"+id), "", &service); service.Spec.ClusterIP != core.ClusterIPNone {
		s.Errorf("got %v, %v", service, err)
	}
	if args := must(os.ReadFile(fmt.Sprint("/proc/", s.container(pod.Name).PID(), "/cmdline"))); !strings.Contains(string(args), "$(FLINT_POD_IP)") {
		s.Errorf("an argument was expanded: %q", args)
	}
	s.as("submitter", "submit --status "+id).Ends(0, "RUNNING")
	s.as("submitter", "logs "+id).Ends(0, "started app-")
	s.as("submitter", "logs "+id+" 1").Ends(0, "reducing hello hush")
	s.right(p, "started app-")
}

func clientMode(s *space) {
	p := s.drive("JOB GATE")
	s.atGate(2)
	s.as("submitter", "logs "+p.Await(`started (\S+)`)).Ends(0, "exec-1 <==", "reducing")
	s.right(p)
}

func programInImage(s *space) { s.right(s.submit("local://JOB")) }

func lostPods(s *space) {
	// With one failure allowed, the job would end if a task were blamed.
	p := s.submit("-c spark.task.maxFailures=1 JOB GATE")
	pods := s.atGate(2)
	proctest.Must(s, s.call("DELETE", s.path("pods/"+pods[0].Name), "{}", nil))
	s.end(pods[1].Name, nodePressure)
	p.Await("low on memory")
	s.right(p, "was deleted", "joined on node-")

	p = s.submit("-c spark.task.maxFailures=1 JOB GATE")
	proctest.Eventually(s, "the last pods go", func() bool {
		return len(s.executors()) == 2 && s.executors()[0].Labels["flint-driver"] == p.Await(`submitted (\S+);`)
	})
	s.end(s.atGate(2)[0].Name, "OOMKilled")
	p.Ends(1, "OOMKilled", "spark.executor.memoryOverhead")
}

func restartedServer(s *space, whole *testing.T) {
	p := s.submit("JOB GATE")
	id, pods := p.Await(`submitted (\S+);`), s.atGate(2)
	p.Await("started app")
	s.apiServer.Kill()
	s.rotate(id)
	s.end(pods[0].Name, "")
	s.startAPIServer(whole)
	p.Await("executor lost") // the driver first asks why, and the job could end before it has an answer
	if s.right(p, "some lines may be missing"); strings.Count(p.Output(), "started app") != 1 {
		s.Errorf("the log was shown twice:\n%s", p.Output())
	}
	s.as("submitter", "submit --kill "+id).Ends(0) // the pod has stayed
}

func fullDisk(s *space) {
	p := s.drive("-c spark.task.maxFailures=1 JOB GATE")
	s.end(s.atGate(2)[0].Name, ownDiskLimit)
	p.Ends(1, "its own disk limit", `"flint-work" exceeds the limit "1Mi"`)
}

func quota(s *space) {
	proctest.Must(s, s.call("POST", s.path("resourcequotas"), "{metadata: {name: few}, spec: {hard: {pods: 2}}}", nil))
	p := s.drive("--num-executors 4 JOB GATE")
	p.Await("waiting for executors: .*exceeded quota")
	s.atGate(2)
	s.drive("-c flint.kubernetes.pendingTimeout=1s JOB").Ends(1, "exceeded quota: few")
	s.outputs--
	s.right(p)
}

func killedDrivers(s *space) {
	id := strings.TrimSpace(s.submit("-c spark.kubernetes.submission.waitAppCompletion=false JOB GATE").Ends(0))
	s.atGate(2)
	s.as("submitter", "submit --kill "+s.executors()[0].Name).Ends(1, "has no driver")
	s.as("submitter", "submit --kill "+id).Ends(0)
	proctest.Eventually(s, "its pods go", func() bool { return s.count("pods") == 0 })

	p := s.submit("JOB GATE")
	s.atGate(2)
	s.end(p.Await(`submitted (\S+);`), "")
	p.Ends(137, "FAILED")
	proctest.Eventually(s, "its pods go", func() bool { return s.count("pods") == 0 })

	// Outside the cluster nothing owns them, and the next application clears them away.
	p = s.drive("JOB GATE")
	s.atGate(2)
	p.Kill()
	proctest.Eventually(s, "its executors end", func() bool {
		return !slices.ContainsFunc(s.executors(), func(pod core.Pod) bool { return pod.Status.Phase == core.PodRunning })
	})
	s.right(s.drive("JOB"))
}

func mistakes(s *space) {
	const soon = "-c flint.kubernetes.pendingTimeout=2s "
	for p, texts := range map[*proctest.Process][]string{
		s.as("stranger", "submit JOB"): {`cannot list resource "pods"`, "rbac.yaml"},
		s.as("expired", "submit JOB"):  {"does not accept the credentials"},
		s.as("admin", "submit --deploy-mode cluster -c spark.kubernetes.namespace=absent JOB"):           {`namespaces "absent" not found`},
		s.submit("-c spark.kubernetes.authenticate.driver.serviceAccountName=default JOB"):               {`serviceaccount:mistakes:default" cannot list resource "pods"`},
		s.submit(soon + "-c spark.kubernetes.container.image=" + missingImage + " JOB"):                  {"the driver cannot start: ImagePullBackOff"},
		s.drive(soon + "-c spark.kubernetes.container.image=" + missingImage + " JOB"):                   {"no executor can start: ImagePullBackOff"},
		s.drive("-c flint.kubernetes.pendingTimeout=5s -c spark.kubernetes.node.selector.disk=gold JOB"): {"Unschedulable: 0/2 nodes"},
		s.drive("-c spark.kubernetes.executor.label.bad=a/b JOB"):                                        {"metadata.labels"},
		s.drive("-c flint.kubernetes.program=/bin/false -c spark.deploy.maxExecutorRetries=3 JOB"):       {"in a row", "exit status 1"},
	} {
		p.Ends(1, texts...)
	}
}

func dynamicAllocation(s *space) {
	p := s.drive("-c spark.dynamicAllocation.enabled=true -c spark.dynamicAllocation.maxExecutors=3 -c spark.dynamicAllocation.schedulerBacklogTimeout=100ms JOB GATE")
	s.atGate(3)
	s.right(p)
}

func fiveHundred(s *space) {
	p := s.drive("--num-executors 500 -c spark.kubernetes.allocation.batch.size=100 -c spark.kubernetes.container.image=" + idleImage + " JOB")
	proctest.Eventually(s, "all are asked for", func() bool { return s.count("pods") >= 500 })
	if pods := s.executors(); len(pods) != 500 || slices.ContainsFunc(pods, func(pod core.Pod) bool { return strings.HasSuffix(pod.Name, "-500") }) {
		s.Errorf("there are %d pods", len(pods))
	}
	p.Signal(syscall.SIGTERM)
	p.Wait()
}
