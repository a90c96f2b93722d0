package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/manager"
)

const (
	// reconnectPause follows a broken connection to a log. Each new one reads the node's whole file again.
	reconnectPause = time.Second
	// lastReadTries is how often the end of a log is asked for, in case its kubelet is restarting.
	lastReadTries = 4
)

func (m submitter) Follow(ctx context.Context, id string, out io.Writer, tell func(string)) (manager.State, error) {
	cursor := &logCursor{out: out}
	pod, err := m.followToEnd(ctx, id, cursor)
	if apierrors.IsNotFound(err) {
		return manager.State{Name: "KILLED", Message: "its pod was deleted", Ended: true, ExitStatus: 1}, nil
	}
	if err != nil {
		return manager.State{}, err
	}
	state := stateOf(pod)
	if err := m.finishLog(ctx, pod, cursor); err != nil {
		tell("the driver's output is not whole, so its pod stays: " + m.explain(err).Error())
		return state, nil
	}
	if conf.KubeDeleteDriver.Get(m.settings) {
		// The driver's status must stand, or whoever runs a failed submission again would run a finished job twice.
		if err := m.cleanUp(ctx, id); err != nil {
			tell("the driver's pod could not be deleted: " + m.explain(err).Error())
		}
	}
	return state, nil
}

// followToEnd copies a pod's log until Flint's container has ended, and returns the pod as it is then.
func (m submitter) followToEnd(ctx context.Context, name string, cursor *logCursor) (*core.Pod, error) {
	var exited time.Time
	for {
		pod, err := m.keepSightOf(ctx, name)
		if err != nil {
			return nil, err
		}
		pause := pollInterval
		switch h := healthOf(pod, conf.KubeDriver); {
		case h.ended:
			exited = cmp.Or(exited, time.Now())
			if !h.provisional || time.Since(exited) >= settleWait {
				return pod, nil
			}
		case h.running:
			if err := m.resumeLog(ctx, pod, true, cursor); err != nil {
				pause = max(reconnectPause, retryAfter(err))
			}
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// keepSightOf gets a pod that has been seen before. It outlasts refusals too, since credentials expire and are renewed.
func (m submitter) keepSightOf(ctx context.Context, name string) (*core.Pod, error) {
	for start := time.Now(); ; {
		pod, err := m.pod(ctx, name)
		if err == nil || apierrors.IsNotFound(err) {
			return pod, err
		}
		if time.Since(start) > conf.KubePendingTimeout.Get(m.settings) || sleep(ctx, max(reconnectPause, retryAfter(err))) != nil {
			return nil, fmt.Errorf("lost sight of %s, which may still be running: %w", name, m.explain(err))
		}
	}
}

// finishLog copies the rest of an ended container's log. It returns an error if the cursor may have missed any of it.
func (m submitter) finishLog(ctx context.Context, pod *core.Pod, cursor *logCursor) error {
	err := m.resumeLog(ctx, pod, false, cursor)
	for try := 1; err != nil && !m.refused(err) && try < lastReadTries && sleep(ctx, reconnectPause) == nil; try++ {
		err = m.resumeLog(ctx, pod, false, cursor)
	}
	if cursor.writeErr != nil {
		return cursor.writeErr
	}
	if err == nil && !cursor.isWhole() {
		return errRotated
	}
	return err
}

// Logs takes the id of a driver, or that of an application in client mode.
func (m submitter) Logs(ctx context.Context, id, process string, follow bool, out io.Writer) error {
	selector := appLabel + "=" + id
	if strings.HasPrefix(id, "driver") {
		selector = driverLabel + "=" + id
	}
	if process != "" {
		selector += "," + executorLabel + "=" + process
	} else if strings.HasPrefix(id, "driver") {
		selector += "," + roleLabel + "=driver"
	}
	pods, err := m.pods(ctx, selector)
	if err == nil && len(pods) == 0 {
		return fmt.Errorf("the namespace %s has no pod with the labels %s; a pod's log goes when it does", m.namespace, selector)
	}
	for i := range pods {
		if len(pods) > 1 {
			fmt.Fprintf(out, "==> %s <==\n", pods[i].Name)
		}
		if follow && i == len(pods)-1 {
			err = errors.Join(err, m.followLog(ctx, pods[i].Name, out))
		} else {
			err = errors.Join(err, m.copyLog(ctx, &pods[i], out))
		}
	}
	return m.explain(err)
}

// followLog is content with a pod that goes, as each executor's does when its application ends.
func (m submitter) followLog(ctx context.Context, name string, out io.Writer) error {
	cursor := &logCursor{out: out}
	pod, err := m.followToEnd(ctx, name, cursor)
	if err == nil {
		err = m.finishLog(ctx, pod, cursor)
	}
	switch {
	case cursor.skipped:
		return fmt.Errorf("%s: %w", name, errRotated)
	case apierrors.IsNotFound(err), pod != nil && pod.DeletionTimestamp != nil:
		return nil
	}
	return err
}
