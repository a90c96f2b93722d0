package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/child"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

// driverGrace is how long a driver has to clean up after SIGTERM.
const driverGrace = 5 * time.Second

// executorGrace is how long an executor has to see its driver hang up, and to close the values that its tasks shared.
const executorGrace = time.Second

// process is an executor or a run of a driver.
type process struct {
	*api.Process // guarded by worker.mu, but for its id and cores
	app          *application
	stop         context.CancelFunc
}

// run returns when the process has gone. The end of ctx ends it.
func (p *process) run(ctx context.Context) *api.End {
	a, w := p.app, p.app.worker
	log := &rotatingLog{path: w.Folder.log(a.request.Id, p.Id), limit: conf.LogSize.Get(w.Settings)}
	log.open()
	defer log.close()
	failed := func(err error) *api.End {
		slog.Warn("a process could not be started", "application", a.request.Id, "error", err)
		fmt.Fprintln(log, "[flint: the process could not be started]", err)
		return &api.End{Reason: strings.ToValidUTF8("its process could not be started: "+err.Error(), "?"), Status: 1}
	}
	if err := a.prepare(ctx); err != nil {
		return failed(err)
	}
	var dirs []string
	for _, dir := range a.dirs {
		dirs = append(dirs, filepath.Join(dir, fmt.Sprint("executor-", p.Id)))
		defer os.RemoveAll(dirs[len(dirs)-1])
	}
	cmd, running, err := p.start(dirs, log)
	if err != nil {
		return failed(err)
	}
	slog.Info("process started", "application", a.request.Id, "process", p.Id, "pid", cmd.Process.Pid)
	w.update(func() { p.Running = true })
	select {
	case <-running.Exited():
	case <-ctx.Done():
		if !a.request.Submission {
			running.AwaitExit(executorGrace)
		} else if cmd.Process.Signal(syscall.SIGTERM) == nil {
			running.AwaitExit(driverGrace)
		}
	}
	reason := running.End()
	reason = conf.RedactText(reason + log.last.String())
	return &api.End{Reason: strings.ToValidUTF8(reason, "?"), Status: int64(running.Status())}
}

func (p *process) start(dirs []string, log *rotatingLog) (*exec.Cmd, *child.Process, error) {
	a, r := p.app, p.app.request
	environment, lease, err := p.environment(dirs)
	if err != nil {
		return nil, nil, err
	}
	// As under a local master, relative paths mean what they do to the submitter, if they can.
	dir := a.filesDir()
	if info, err := os.Stat(string(r.WorkDir)); err == nil && info.IsDir() && len(r.Files) == 0 {
		dir = string(r.WorkDir)
	}
	for tries := 1; ; tries++ {
		cmd := &exec.Cmd{
			Path: a.program(), Args: wire.Strings(r.Args), Dir: dir, Stdout: log, Stderr: log, ExtraFiles: lease,
			Env:       slices.Concat(os.Environ(), wire.Strings(r.Environment), environment, []string{"PWD=" + dir, appfiles.FolderVariable + "=" + a.filesDir()}),
			WaitDelay: 100 * time.Millisecond, // a daemon that it started may keep its output open
		}
		running, err := child.Start(cmd, &a.worker.janitor)
		// A process that was forked during the download holds the file open until it has started.
		if !errors.Is(err, syscall.ETXTBSY) || tries == 100 {
			return cmd, running, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (p *process) environment(dirs []string) (variables []string, lease []*os.File, err error) {
	a, w, r := p.app, p.app.worker, p.app.request
	if r.Submission {
		secret, err := api.SecretPath()
		return []string{api.ParentVariable + "=" + r.Id, api.SecretVariable + "=" + secret}, nil, err
	}
	assignment, encodeErr := agent.Assignment{
		ID: strconv.FormatInt(p.Id, 10), Driver: r.Driver, Host: w.Host, Bind: w.ip(), Cores: int(p.Cores), Memory: r.Memory,
		Dirs: dirs, Service: a.service, Zone: agent.Zone{Name: string(r.ZoneName), Rules: r.ZoneRules, Offset: int(r.ZoneOffset)},
	}.Encode()
	held, err := w.janitor.Lease()
	return []string{agent.AssignmentVariable + "=" + assignment, agent.SecretVariable + "=" + a.secret().Reveal(), agent.LeaseVariable + "=1"},
		[]*os.File{held}, errors.Join(encodeErr, err)
}
