package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/kube/launch"
	"github.com/flint/flint/internal/cluster/manager"
)

const pollInterval = 250 * time.Millisecond

// submitter names a driver's pod, service and secret by its id.
type submitter struct {
	*client
	settings *conf.Settings
}

// Manager connects to the cluster that the settings name.
func Manager(_ context.Context, s *conf.Settings) (manager.Manager, error) {
	c, err := connect(s, func(news string) { fmt.Fprintf(os.Stderr, "flint: %q\n", news) })
	return submitter{c, s}, err
}

func (submitter) Close() {}

// Platform goes by the node selector, since listing nodes would need rights beyond the namespace.
func (m submitter) Platform(context.Context) (string, error) {
	return "linux/" + cmp.Or(merged(conf.KubeNodes.Get(m.settings), conf.KubeDriver.Nodes.Get(m.settings))[core.LabelArchStable], "amd64"), nil
}

func (m submitter) Submit(ctx context.Context, d manager.Driver) (err error) {
	s, order := m.settings, launch.Order{Args: d.Args}
	if conf.DriverSupervise.Get(s) {
		return errors.New("--supervise is for a standalone cluster; on Kubernetes, run flint submit in a Job")
	}
	b, err := newBlueprint(s, conf.KubeDriver, conf.DriverCores.Get(s), conf.DriverMemory.Get(s), d.Platform)
	if err != nil {
		return err
	}
	var inImage string
	if d.Program == "" {
		inImage, err = d.Args[0], noFilesInImage(d.Files)
	} else {
		order.Files, err = launch.Describe(d.Program, d.Files)
	}
	settings, settingsErr := m.driverSettings(d, inImage, b.localDirs)
	if err = cmp.Or(err, settingsErr); err != nil {
		return err
	}
	secret := &core.Secret{StringData: map[string]string{}}
	for name, value := range merged(conf.KubeDriverEnv.Get(s), map[string]string{conf.SubmitVariable: settings}) {
		secret.StringData[name] = value
		b.setSecretEnv(name, d.ID, name)
	}
	b.Name, b.Labels[driverLabel] = d.ID, d.ID
	b.run(inImage, order)
	// The pod comes first, so that nothing is ever without an owner. Its container waits for the secret.
	pod := &b.Pod
	err = m.create(ctx, "pods", pod)
	if apierrors.IsAlreadyExists(err) {
		pod, err = m.pod(ctx, d.ID)
	}
	if err != nil {
		return m.explain(err)
	}
	secret.ObjectMeta = meta.ObjectMeta{Name: d.ID, Labels: map[string]string{driverLabel: d.ID}, OwnerReferences: ownedBy("Pod", pod.ObjectMeta)}
	service := &core.Service{ObjectMeta: secret.ObjectMeta, Spec: core.ServiceSpec{
		ClusterIP: core.ClusterIPNone, Selector: map[string]string{driverLabel: d.ID, roleLabel: "driver"},
		Ports: []core.ServicePort{{Name: "pages", Port: int32(cmp.Or(conf.UIPort.Get(s), 4040))}},
	}}
	// The secret comes last, since a program in the image starts as soon as it is there.
	err = m.ensure(ctx, "services", service)
	if err == nil {
		err = m.ensure(ctx, "secrets", secret)
	}
	if err == nil {
		err = m.start(ctx, d.ID, order.Files)
	}
	if err != nil {
		return errors.Join(m.explain(err), m.cleanUp(ctx, d.ID))
	}
	return nil
}

// ensure is create for an object whose stored form is of no interest.
func (m submitter) ensure(ctx context.Context, resource string, object runtime.Object) error {
	if err := m.create(ctx, resource, object); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// cleanUp deletes a driver's pod, and so all that it owns, even if ctx has ended.
func (m submitter) cleanUp(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return m.remove(ctx, "pods", id)
}

// driverSettings returns the settings as they apply inside the cluster.
func (m submitter) driverSettings(d manager.Driver, inImage string, localDirs []string) (string, error) {
	template, err := templateOf(m.settings, conf.KubeExecutor)
	if err != nil {
		return "", fmt.Errorf("%s: %w", conf.KubeExecutor.TemplateFile.Name(), err)
	}
	given := conf.Layer{Values: m.settings.All(), Origins: map[string]string{}}
	for _, shown := range m.settings.Show(false) {
		given.Origins[shown.Key] = shown.Origin
	}
	inside, err := conf.New(given, conf.Layer{Origin: "flint submit", Values: map[string]string{
		conf.MasterURL.Name(): "k8s://", conf.KubeContext.Name(): "", conf.KubeNamespace.Name(): m.namespace, conf.KubeDriverPod.Name(): d.ID,
		conf.KubeProgram.Name(): inImage, conf.KubeExecutor.Inlined.Name(): template, conf.LocalDirs.Name(): strings.Join(localDirs, ","),
	}})
	if err == nil { // a mistake is better found here than in the driver's log
		_, err = newBlueprint(inside, conf.KubeExecutor, 1, 0, d.Platform)
	}
	if err != nil {
		return "", err
	}
	return conf.EncodeEnvironment(inside), nil
}

// start waits for the driver's container, and sends it its files through the API server.
func (m submitter) start(ctx context.Context, id string, files map[string]launch.File) error {
	wait := endurance{limit: conf.KubePendingTimeout.Get(m.settings)}
	program := newUpload(m.client, id, files)
	for {
		pod, err := m.pod(ctx, id)
		var h health
		if err == nil {
			h = healthOf(pod, conf.KubeDriver)
		}
		if h.running {
			err = program.send(ctx)
		}
		switch {
		case h.running && err == nil, h.ended && program.mayHaveArrived():
			return nil
		case h.ended:
			return errors.New(h.reason)
		case m.refused(err) && !apierrors.IsBadRequest(err): // which the proxy answers until the pod has an address
			return err
		case err != nil:
			h.reason = err.Error()
		}
		if tell, giveUp := wait.endure(time.Now(), h, false); giveUp != nil {
			return fmt.Errorf("the driver cannot start: %w", giveUp)
		} else if tell {
			fmt.Fprintf(os.Stderr, "flint: the driver waits: %q\n", h.reason)
		}
		if err := sleep(ctx, max(pollInterval, retryAfter(err))); err != nil {
			return err
		}
	}
}

func stateOf(pod *core.Pod) manager.State {
	h := healthOf(pod, conf.KubeDriver)
	state := manager.State{Name: "WAITING", Ended: h.ended, ExitStatus: h.status}
	state.Message, _, _ = strings.Cut(h.reason, "\n")
	switch {
	case h.running:
		state.Name = "RUNNING"
	case h.ended && !h.ownFault:
		state.Name = "KILLED"
	case h.ended && h.status != 0:
		state.Name = "FAILED"
	case h.ended:
		state.Name, state.Message = "FINISHED", ""
	}
	return state
}

// driver refuses any pod that is not a driver of Flint's.
func (m submitter) driver(ctx context.Context, id string) (*core.Pod, error) {
	pod, err := m.pod(ctx, id)
	if apierrors.IsNotFound(err) || err == nil && pod.Labels[roleLabel] != "driver" {
		return nil, fmt.Errorf("the namespace %s has no driver %.80q; kubectl get pods -l %s=driver lists them", m.namespace, id, roleLabel)
	}
	return pod, m.explain(err)
}

func (m submitter) State(ctx context.Context, id string) (manager.State, error) {
	pod, err := m.driver(ctx, id)
	if err != nil {
		return manager.State{}, err
	}
	return stateOf(pod), nil
}

func (m submitter) Kill(ctx context.Context, id string) error {
	if _, err := m.driver(ctx, id); err != nil {
		return err
	}
	return m.explain(m.remove(ctx, "pods", id))
}
