//go:build integration && linux

package kubernetes_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/flint/flint/internal/testing/proctest"
)

// kubelet stands in for the scheduler and two nodes. It runs a pod's command as a process, with its environment, address and volumes.
type kubelet struct {
	*plane
	t   *testing.T
	dir string

	mu         sync.Mutex
	containers map[string]*container // by the pod's name
}

type container struct {
	*proctest.Process
	ip, status string
	endsAs     string // OOMKilled or an eviction, if it is no plain exit
	exited     time.Time
	rotatedAt  atomic.Int64 // the number of the first line in the log's current file
}

// The fields of an evicted pod's status.
const (
	nodePressure = `reason: Evicted, message: "The node was low on resource: memory. ",
		conditions: [{type: DisruptionTarget, status: "True", reason: TerminationByKubelet, message: The node was low on memory.}]`
	ownDiskLimit = `reason: Evicted, message: 'Usage of EmptyDir volume "flint-work" exceeds the limit "1Mi". '`
)

// teardown is the time from the end of an evicted pod's container until its phase and reason are reported.
const teardown = 400 * time.Millisecond

// Pods with these images never start.
const missingImage, idleImage = "missing", "idle"

func startKubelet(t *testing.T, p *plane) *kubelet {
	k := &kubelet{plane: p, t: t, dir: t.TempDir(), containers: map[string]*container{}}
	logs := httptest.NewUnstartedServer(http.HandlerFunc(k.serveLog))
	logs.Listener = must(net.Listen("tcp", machineIP+":10250"))
	logs.StartTLS()
	for _, node := range []string{"node-0", "node-1"} {
		proctest.Must(t, p.call("POST", "/api/v1/nodes", fmt.Sprintf("{metadata: {name: %s}, status: {addresses: [{type: InternalIP, address: %s}]}}", node, machineIP), nil))
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			k.syncAll()
		}
	})
	t.Cleanup(func() {
		stop()
		running.Wait()
		logs.Close()
	})
	return k
}

func (k *kubelet) container(pod string) *container {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.containers[pod]
}

// end kills a pod's process, and reports that as a plain exit, as OOMKilled or as an eviction.
func (k *kubelet) end(pod, as string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.containers[pod].endsAs = as
	k.containers[pod].Signal(syscall.SIGKILL)
}

// rotate starts a new file for a pod's log. Those who follow it go on, and the others no longer get the old lines.
func (k *kubelet) rotate(pod string) {
	c := k.container(pod)
	c.rotatedAt.Store(int64(strings.Count(c.Output(), "\n")))
}

// serveLog answers /containerLogs/NAMESPACE/POD/CONTAINER. A line's time stamp is its number.
func (k *kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	path := strings.Split(r.URL.Path, "/")
	c := k.container(path[3])
	if c == nil || path[4] == sidecar {
		fmt.Fprintln(w, "this is not Flint's log")
		return
	}
	for next, more := int(c.rotatedAt.Load()), true; more && r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		more = r.FormValue("follow") == "true" && !c.Ended()
		for lines := strings.Split(c.Output(), "\n"); next < len(lines)-1; next++ {
			if r.FormValue("timestamps") == "true" {
				fmt.Fprint(w, time.UnixMilli(int64(next)).Format(time.RFC3339Nano), " ")
			}
			fmt.Fprintln(w, lines[next])
		}
		w.(http.Flusher).Flush()
	}
}

// flintContainer is the last, since the tests put a sidecar first. The sidecar is only reported, as running for ever.
func flintContainer(pod *core.Pod) core.Container {
	return pod.Spec.Containers[len(pod.Spec.Containers)-1]
}

func containerStatuses(pod *core.Pod, state string) string {
	const status = "{name: %s, image: i, imageID: i, ready: false, restartCount: 0, state: %s}"
	statuses := fmt.Sprintf(status, flintContainer(pod).Name, state)
	if len(pod.Spec.Containers) > 1 {
		statuses = fmt.Sprintf(status, sidecar, "{running: {}}") + ", " + statuses
	}
	return "containerStatuses: [" + statuses + "]"
}

// lastStatus returns the fields of a pod's status once its process has ended.
func (c *container) lastStatus(pod *core.Pod) string {
	c.exited = cmp.Or(c.exited, time.Now())
	code, phase, reason := c.Wait(), "phase: Failed", "Error"
	if code == 0 {
		phase, reason = "phase: Succeeded", "Completed"
	} else if code < 0 {
		code = 137
	}
	evicted := c.endsAs == nodePressure || c.endsAs == ownDiskLimit
	switch {
	case evicted && time.Since(c.exited) > teardown:
		phase += ", " + c.endsAs
	case evicted, len(pod.Spec.Containers) > 1:
		phase = "phase: Running"
	case c.endsAs == "OOMKilled":
		reason = c.endsAs
	}
	// An hour ago, so that a sweep need not be waited for.
	finished := c.exited.Add(-time.Hour).Format(time.RFC3339)
	state := fmt.Sprintf("{terminated: {exitCode: %d, reason: %s, message: %q, finishedAt: %q}}", code, reason, c.Output(), finished)
	return phase + ", " + containerStatuses(pod, state)
}

// syncAll ignores errors, since the API server may be down and the next round tries again.
func (k *kubelet) syncAll() {
	var pods core.PodList
	_ = k.call("GET", "/api/v1/pods", "", &pods)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, pod := range pods.Items {
		if flintContainer(&pod).Image != idleImage {
			_ = k.sync(&pod, "/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name)
		}
	}
}

func (k *kubelet) sync(pod *core.Pod, path string) error {
	c, spec := k.containers[pod.Name], flintContainer(pod)
	report := func(status string) error { return k.call("PATCH", path+"/status", "status: {"+status+"}", nil) }
	switch {
	case pod.DeletionTimestamp != nil && (c == nil || c.Ended()):
		return k.call("DELETE", path, "gracePeriodSeconds: 0", nil)
	case pod.DeletionTimestamp != nil:
		c.Signal(syscall.SIGTERM)
		return nil
	case pod.Spec.NodeSelector["disk"] != "":
		return report(`conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "0/2 nodes are available"}]`)
	case pod.Spec.NodeName == "":
		return k.call("POST", path+"/binding", fmt.Sprintf("{metadata: {name: %s}, target: {name: node-%d}}", pod.Name, pod.Name[len(pod.Name)-1]%2), nil)
	case spec.Image == missingImage:
		return report(containerStatuses(pod, `{waiting: {reason: ImagePullBackOff, message: Back-off pulling image}}`))
	case c == nil:
		return k.run(pod)
	}
	status := fmt.Sprintf("phase: Running, podIP: %s, podIPs: [{ip: %[1]s}], %s", c.ip, containerStatuses(pod, "{running: {}}"))
	if c.Ended() {
		status = c.lastStatus(pod)
	}
	if status == c.status {
		return nil
	}
	err := report(status)
	if err == nil {
		c.status = status
	}
	return err
}

func (k *kubelet) run(pod *core.Pod) error {
	spec, n := flintContainer(pod), len(k.containers)
	c, home := &container{ip: fmt.Sprintf("10.7.%d.%d", 1+n/200, 1+n%200)}, filepath.Join(k.dir, pod.Name)
	expand := strings.NewReplacer("$$", "$", "$(FLINT_POD_IP)", c.ip).Replace
	env := []string{"PATH=" + programs + ":/usr/bin:/bin", "KUBERNETES_SERVICE_HOST=" + machineIP, "KUBERNETES_SERVICE_PORT=6443"}
	for _, v := range spec.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			v.Value = expand(v.Value)
		case from.FieldRef != nil:
			v.Value = map[string]string{"spec.nodeName": pod.Spec.NodeName, "status.podIP": c.ip}[from.FieldRef.FieldPath]
		case from.ResourceFieldRef != nil:
			v.Value = fmt.Sprint(spec.Resources.Limits.Memory().Value())
		default:
			var secret core.Secret
			if err := k.call("GET", "/api/v1/namespaces/"+pod.Namespace+"/secrets/"+from.SecretKeyRef.Name, "", &secret); err != nil {
				return err
			}
			v.Value = string(secret.Data[from.SecretKeyRef.Key])
		}
		env = append(env, v.Name+"="+v.Value)
	}
	// The pod's own /tmp comes last, since it hides the others' sources.
	script, last, root := "mount -t tmpfs run /run\n", "", ""
	start := "cd " + spec.WorkingDir + `; exec "$@"`
	if spec.Image == builtImage {
		root = builtRoot
		script = fmt.Sprintf("for dir in proc dev; do mkdir -p %s/$dir; mount --rbind /$dir %[1]s/$dir; done\n", root)
		start = fmt.Sprintf(`PATH=%s exec /usr/bin/unshare --map-user=%d --root=%s --wd=%s "$@"`, imagePath, *pod.Spec.SecurityContext.RunAsUser, root, spec.WorkingDir)
	}
	for _, mount := range spec.VolumeMounts {
		source := filepath.Join(home, mount.Name)
		if err := k.fill(pod, mount.Name, source); err != nil {
			return err
		}
		if line := fmt.Sprintf("mkdir -p %s; mount --bind %s %[1]s\n", root+mount.MountPath, source); mount.MountPath == "/tmp" {
			last = line
		} else {
			script += line
		}
	}
	args := []string{"--mount", "sh", "-ec", script + last + start, "sh"}
	for _, arg := range append(spec.Command, spec.Args...) {
		args = append(args, expand(arg))
	}
	cmd := exec.Command("unshare", args...)
	cmd.Env = env
	c.Process, k.containers[pod.Name] = proctest.Start(k.t, cmd), c
	return nil
}

// fill makes a volume's folder. A claim is the folder of its name in /mnt.
func (k *kubelet) fill(pod *core.Pod, name, folder string) error {
	proctest.Must(k.t, os.MkdirAll(filepath.Dir(folder), 0o700))
	for _, v := range pod.Spec.Volumes {
		switch {
		case v.Name != name:
		case v.PersistentVolumeClaim != nil:
			_ = os.Symlink("/mnt/"+v.PersistentVolumeClaim.ClaimName, folder)
		case v.Projected != nil:
			token, err := k.token(pod.Namespace, pod.Spec.ServiceAccountName)
			if err != nil {
				return err
			}
			proctest.Must(k.t, os.MkdirAll(folder, 0o700))
			for file, content := range map[string]string{"token": token, "namespace": pod.Namespace, "ca.crt": string(must(os.ReadFile(k.certificate())))} {
				proctest.Must(k.t, os.WriteFile(filepath.Join(folder, file), []byte(content), 0o600))
			}
		default:
			proctest.Must(k.t, os.MkdirAll(folder, 0o700))
		}
	}
	return nil
}
