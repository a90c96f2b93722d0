package localcluster

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/flint/flint/internal/backend/agent"
	"github.com/flint/flint/internal/rpc"
	"github.com/flint/flint/internal/scratch"
)

// An executor repeats the program from its start, so it begins as the driver did, whatever main has changed since.
var (
	firstArgs       = slices.Clone(os.Args)
	firstWorkDir, _ = syscall.Getwd()
)

// program is how this binary is started again.
type program struct {
	environment []string
	secret      rpc.Secret
	janitor     *scratch.Janitor
}

// process is a running executor, and the process group that it leads.
type process struct {
	cmd     *exec.Cmd
	untrack func()
	exited  chan struct{}
}

func (p program) start(assignment agent.Assignment, out *output) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	encoded, err := assignment.Encode()
	if err != nil {
		return nil, err
	}
	lease, err := p.janitor.Lease()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: path, Args: firstArgs, Stdout: out.stdout.writeEnd, Stderr: out.stderr.writeEnd,
		Env: slices.Concat(p.environment, []string{
			agent.AssignmentVariable + "=" + encoded,
			agent.SecretVariable + "=" + p.secret.Reveal(),
			agent.LeaseVariable + "=1",
		}),
		ExtraFiles: []*os.File{lease},
		// In a group of its own, Ctrl-C reaches only the driver, and what tasks start can be killed with the executor.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if _, err := os.Stat(firstWorkDir); err == nil {
		cmd.Dir = firstWorkDir
		cmd.Env = append(cmd.Env, "PWD="+firstWorkDir)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	child := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(child.exited)
		_ = cmd.Wait() // end reads the status
	}()
	if child.untrack, err = p.janitor.TrackGroup(cmd.Process.Pid); err != nil {
		child.kill()
		return nil, err
	}
	return child, nil
}

// executable returns a path to the running binary, on Linux even if a new build has replaced its file.
func executable() (string, error) {
	const self = "/proc/self/exe"
	path, err := os.Executable()
	if running, noProc := os.Stat(self); noProc == nil {
		// The real path is preferred because it names the process in ps and top.
		if onDisk, gone := os.Stat(path); gone != nil || !os.SameFile(running, onDisk) {
			return self, nil //nolint:nilerr // the link serves without the path
		}
	}
	return path, err
}

func (p *process) awaitExit(limit time.Duration) {
	select {
	case <-p.exited:
	case <-time.After(limit):
	}
}

func (p *process) kill() {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // fails if none is left
	_ = p.cmd.Process.Kill()                              // in case it has left its group
	<-p.exited
}

// end kills what is left of the group, and says how the process ended.
func (p *process) end() string {
	p.kill()
	p.untrack()
	return fmt.Sprintf("its process ended (%v)", p.cmd.ProcessState)
}
