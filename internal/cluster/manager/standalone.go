package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/flint/flint/internal/base/child"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

const pollInterval = 50 * time.Millisecond

type standalone struct {
	master   *api.Client
	settings *conf.Settings
}

// Standalone connects to the master that the settings name.
func Standalone(ctx context.Context, s *conf.Settings) (Manager, error) {
	master, err := api.Connect(ctx, s.Master().Address)
	return standalone{master, s}, err
}

func (s standalone) Close() { s.master.Close() }

// Platform gives workers that were just started a moment to register.
func (s standalone) Platform(ctx context.Context) (string, error) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(pollInterval) {
		cluster, err := s.master.Status(ctx, &api.ID{Id: "none"})
		if err != nil {
			return "", s.master.Explain(ctx, err)
		}
		var most string
		cores := map[string]int64{}
		for _, w := range cluster.Workers {
			if cores[w.Worker.Platform] += w.Worker.Cores; w.Connected && cores[w.Worker.Platform] > cores[most] {
				most = w.Worker.Platform
			}
		}
		if most != "" {
			return most, nil
		}
	}
	return api.Platform, nil
}

func (s standalone) Submit(ctx context.Context, d Driver) error {
	name := filepath.Base(d.Args[0])
	if conf.AppName.IsSet(s.settings) {
		name = conf.RedactText(conf.AppName.Get(s.settings))
	}
	request := &api.Request{
		Id: d.ID, Name: strings.ToValidUTF8(name, "?"), Platform: d.Platform, Args: wire.Bytes(d.Args), WorkDir: []byte(child.FirstWorkDir),
		Environment: [][]byte{[]byte(conf.SubmitVariable + "=" + conf.EncodeEnvironment(s.settings))},
		Cores:       int64(conf.DriverCores.Get(s.settings)), MinCores: 1, Memory: conf.DriverMemory.Get(s.settings), Supervise: conf.DriverSupervise.Get(s.settings),
	}
	request.MaxCores = request.Cores
	if err := s.master.Share(ctx, request, d.Program, d.Files); err != nil {
		return err
	}
	_, err := s.master.Submit(ctx, request)
	return s.master.Explain(ctx, err)
}

// find returns the workers and one application. It waits for a master that is being restarted.
func (s standalone) find(ctx context.Context, id string) (*api.Cluster, *api.Application, error) {
	limited, cancel := context.WithTimeout(ctx, conf.WorkerTimeout.Get(s.settings))
	defer cancel()
	for {
		cluster, err := s.master.Status(limited, &api.ID{Id: cmp.Or(id, "none")}, grpc.WaitForReady(true))
		switch {
		case err == nil && len(cluster.Applications) == 0:
			return nil, nil, fmt.Errorf("the master at %s knows no %.80q; flint status lists the ids", s.master.Address, id)
		case err == nil:
			return cluster, cluster.Applications[0], nil
		case limited.Err() != nil || !api.Passing(err):
			return nil, nil, s.master.Explain(ctx, err)
		}
		time.Sleep(pollInterval)
	}
}

func stateOf(a *api.Application) State {
	state := State{Name: a.State.String(), Message: a.Summary("").Note(), Ended: a.State.HasEnded()}
	if state.Ended && a.State != api.State_FINISHED {
		state.ExitStatus = max(int(a.Status), 1)
	}
	return state
}

func (s standalone) State(ctx context.Context, id string) (State, error) {
	_, a, err := s.find(ctx, id)
	if err != nil {
		return State{}, err
	}
	return stateOf(a), nil
}

func (s standalone) Kill(ctx context.Context, id string) error {
	_, err := s.master.Kill(ctx, &api.ID{Id: id})
	return s.master.Explain(ctx, err)
}

func (s standalone) Follow(ctx context.Context, id string, out io.Writer, tell func(string)) (State, error) {
	var copying sync.WaitGroup
	defer copying.Wait()
	reading, stopReading := context.WithCancel(ctx)
	// A worker that is cut off would keep its stream open.
	defer func() { time.AfterFunc(2*time.Second, stopReading) }()
	var told string
	for next := int64(0); ; time.Sleep(pollInterval) {
		cluster, a, err := s.find(ctx, id)
		if err != nil {
			return State{}, err
		}
		for ; a.Logs[next] != "" && !isStarting(a, next); next++ {
			run := next
			copying.Go(func() {
				if err := s.copyLog(reading, cluster, run, true, out); err != nil {
					tell(err.Error())
				}
			})
		}
		state := stateOf(a)
		if state.Ended {
			return state, nil
		}
		if state.Message != told && a.State == api.State_WAITING && a.Message != "" {
			tell("the driver waits: " + api.Headline(a.Message))
		}
		told = state.Message
	}
}

func (s standalone) Logs(ctx context.Context, id, process string, follow bool, out io.Writer) error {
	cluster, a, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	ids := slices.Sorted(maps.Keys(a.Logs))
	if process != "" {
		n, err := strconv.ParseInt(process, 10, 64)
		if err != nil || a.Logs[n] == "" {
			return fmt.Errorf("%w: %s has no executor %q; it has %v", backend.ErrNoLog, id, process, ids)
		}
		ids = []int64{n}
	}
	for i, n := range ids {
		if len(ids) > 1 {
			fmt.Fprintf(out, "==> %s %d <==\n", id, n)
		}
		err = errors.Join(err, s.copyLog(ctx, cluster, n, follow && i == len(ids)-1, out))
	}
	return err
}

// copyLog copies that of a process of the cluster's one application.
func (s standalone) copyLog(ctx context.Context, cluster *api.Cluster, process int64, follow bool, out io.Writer) error {
	a := cluster.Applications[0]
	request := &api.LogRequest{Application: a.Request.Id, Process: process, Follow: follow}
	err := api.CopyLog(ctx, s.master.Credentials, cluster.LogKeepers(a.Logs[process]), request, out)
	if errors.Is(err, backend.ErrNoLog) && isStarting(a, process) {
		return nil // it has printed nothing so far
	}
	return err
}

func isStarting(a *api.Application, process int64) bool {
	return slices.ContainsFunc(a.Processes, func(p *api.Process) bool { return p.Id == process && !p.Running })
}
