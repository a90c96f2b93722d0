package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/child"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/backend/remote"
	"github.com/flint/flint/internal/cluster/kube/launch"
	"github.com/flint/flint/internal/cluster/rpc"
)

const (
	// verdictWait is how long a kubelet has to say how an executor ended.
	verdictWait = 5*time.Second + settleWait
	// orphanedAfter is how long ago all of an application's executors must have ended, for its driver to count as gone.
	orphanedAfter = 10 * time.Minute
)

type cluster struct {
	*remote.Fleet
	*client
	config     backend.Config
	blueprint  *blueprint
	assignment agent.Assignment
	order      launch.Order
	fileServer *http.Server
	hasSecret  bool

	target  atomic.Int64
	stop    context.CancelFunc
	stopped chan struct{}
}

// Start is a backend.Start.
func Start(ctx context.Context, config backend.Config) (_ backend.Backend, err error) {
	s := config.Settings
	c := &cluster{config: config}
	c.assignment = agent.Assignment{Cores: max(conf.ExecutorCores.Get(s), conf.TaskCPUs.Get(s)), Memory: conf.ExecutorMemory.Get(s), Zone: agent.LocalZone()}
	if c.blueprint, err = newBlueprint(s, conf.KubeExecutor, c.assignment.Cores, c.assignment.Memory, runtime.GOOS+"/"+runtime.GOARCH); err != nil {
		return nil, err
	}
	if c.client, err = connect(s, config.Warn); err != nil {
		return nil, err
	}
	if err = c.prepare(ctx); err == nil {
		c.target.Store(int64(s.FirstExecutors(2)))
		err = c.launch(ctx)
	}
	if err != nil {
		return nil, errors.Join(c.explain(err), c.Close())
	}
	return c, nil
}

func (c *cluster) prepare(ctx context.Context) error {
	s, id, b := c.config.Settings, c.config.ID, c.blueprint
	if err := c.sweep(ctx); err != nil {
		return err
	}
	secret := rpc.NewSecret()
	if err := c.listen(secret); err != nil {
		return err
	}
	stored := &core.Secret{ObjectMeta: meta.ObjectMeta{Name: id}, StringData: map[string]string{secretKey: secret.Reveal()}}
	if name := conf.KubeDriverPod.Get(s); name != "" {
		driver, err := c.pod(ctx, name)
		if err != nil {
			return fmt.Errorf("%s: %w", conf.KubeDriverPod.Name(), err)
		}
		stored.OwnerReferences, b.Labels[driverLabel] = ownedBy("Pod", driver.ObjectMeta), driver.Labels[driverLabel]
	}
	// Values of the environment are often credentials, so they stay out of the pods' own text.
	for name, value := range conf.ExecutorEnv.Get(s) {
		stored.StringData["env."+name] = value
		b.setSecretEnv(name, id, "env."+name)
	}
	if err := c.createSecret(ctx, stored); err != nil {
		return err
	}
	if c.hasSecret, b.OwnerReferences = true, stored.OwnerReferences; b.OwnerReferences == nil {
		b.OwnerReferences = ownedBy("Secret", stored.ObjectMeta)
	}
	b.Labels[appLabel] = id
	b.setSecretEnv(agent.SecretVariable, id, secretKey)
	b.Spec.AutomountServiceAccountToken = cmp.Or(b.Spec.AutomountServiceAccountToken, new(b.Spec.ServiceAccountName != ""))
	for _, dir := range b.localDirs {
		c.assignment.Dirs = append(c.assignment.Dirs, dir+"/flint-"+id)
	}
	return nil
}

// createSecret replaces a secret whose creation went unanswered: pods need its UID, and a driver may not read secrets.
func (c *cluster) createSecret(ctx context.Context, secret *core.Secret) error {
	err := c.create(ctx, "secrets", secret)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := c.remove(ctx, "secrets", secret.Name); err != nil {
		return err
	}
	return c.create(ctx, "secrets", secret)
}

// sweep removes what is left of drivers that were killed outside the cluster, and so owned nothing.
func (c *cluster) sweep(ctx context.Context) error {
	pods, err := c.pods(ctx, roleLabel+"=executor")
	orphaned := map[string]bool{}
	for _, pod := range pods {
		app := pod.Labels[appLabel]
		end := ownStatus(&pod).State.Terminated
		old := end != nil && time.Since(end.FinishedAt.Time) > orphanedAfter
		soFar, known := orphaned[app]
		orphaned[app] = (soFar || !known) && old && len(pod.OwnerReferences) == 1 && pod.OwnerReferences[0].Kind == "Secret" && pod.OwnerReferences[0].Name == app
	}
	for app, gone := range orphaned {
		if gone {
			_ = c.remove(ctx, "secrets", app) // the next application tries again
		}
	}
	return err
}

// listen opens the driver's ports: one for executors, and one for their files.
func (c *cluster) listen(secret rpc.Secret) error {
	s, host := c.config.Settings, os.Getenv(agent.IPVariable)
	if server, err := url.Parse(c.host); err == nil && host == "" {
		// This sends nothing. It finds the address that faces the cluster.
		if route, err := net.Dial("udp", net.JoinHostPort(server.Hostname(), "1")); err == nil {
			host = route.LocalAddr().(*net.UDPAddr).IP.String()
			route.Close()
		}
	}
	hub, address, err := remote.ListenAsSet(c.config, cmp.Or(host, "127.0.0.1"), secret)
	if err != nil {
		return err
	}
	c.Fleet, c.assignment.Driver, c.order.Args = remote.NewFleet(hub, verdictWait), address, child.FirstArgs
	files, err := appfiles.List(s)
	if conf.KubeProgram.Get(s) != "" || err != nil {
		return cmp.Or(err, noFilesInImage(files))
	}
	program, err := child.Executable()
	if err == nil {
		c.order.Files, err = launch.Describe(program, files)
	}
	bind, _, _ := net.SplitHostPort(hub.Address())
	listener, listenErr := net.Listen("tcp", net.JoinHostPort(bind, "0"))
	if listenErr != nil {
		return listenErr
	}
	host, _, _ = net.SplitHostPort(address)
	c.fileServer, c.order.From = hub.Credentials().ServeHTTP(listener, launch.Server(c.order.Files)), net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return err
}

func noFilesInImage(files map[string]string) error {
	if len(files) > 0 {
		return fmt.Errorf("%s cannot go with a program in the image: put the files there too", conf.Files.Name())
	}
	return nil
}

func (c *cluster) launch(ctx context.Context) error {
	running, stop := context.WithCancel(context.Background())
	c.stop, c.stopped = stop, make(chan struct{})
	go func() {
		defer close(c.stopped)
		newAllocator(c).run(running)
	}()
	if c.target.Load() == 0 {
		return nil
	}
	return c.Await(ctx)
}

func (c *cluster) createExecutor(ctx context.Context, id int) error {
	b, a, order := &blueprint{Pod: *c.blueprint.DeepCopy()}, c.assignment, c.order
	a.ID = strconv.Itoa(id)
	// Executors may share a volume.
	a.Dirs = slices.Clone(a.Dirs)
	for i := range a.Dirs {
		a.Dirs[i] += "-" + a.ID
	}
	var err error
	if order.Assignment, err = a.Encode(); err != nil {
		return err
	}
	b.Name, b.Labels[executorLabel] = executorPod(c.config.ID, id), a.ID
	b.run(conf.KubeProgram.Get(c.config.Settings), order)
	return c.request("POST", "pods").Body(&b.Pod).Do(ctx).Error()
}

// SetTarget implements backend.Elastic.
func (c *cluster) SetTarget(executors int) {
	if c.target.Swap(int64(executors)) != int64(executors) {
		c.Touch()
	}
}

// Cores counts the executors of later batches too.
func (c *cluster) Cores() int { return max(c.Fleet.Cores(), int(c.target.Load())*c.assignment.Cores) }

// Log implements backend.Logged.
func (c *cluster) Log(ctx context.Context, executor string, out io.Writer) error {
	pod, err := c.pod(ctx, c.config.ID+"-exec-"+executor)
	if err != nil {
		return err
	}
	return c.copyLog(ctx, pod, out)
}

// Close deletes the pods, and then the secret, which would take along any that it missed.
func (c *cluster) Close() (err error) {
	if c.stop != nil {
		c.stop()
		<-c.stopped
	}
	if c.Fleet != nil {
		c.Hub.Close()
	}
	if c.fileServer != nil {
		c.fileServer.Close()
	}
	if c.hasSecret {
		ctx, cancel := context.WithTimeout(context.Background(), cleanUpTimeout)
		defer cancel()
		err = errors.Join(c.removePods(ctx, appLabel+"="+c.config.ID), c.remove(ctx, "secrets", c.config.ID))
	}
	if err != nil {
		return fmt.Errorf("remove the application's pods, which have the label %s=%s: %w", appLabel, c.config.ID, c.explain(err))
	}
	return nil
}
