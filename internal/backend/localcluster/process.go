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
	lease       *os.File
}

// process is a running executor, and the process group that it leads.
type process struct {
	cmd      *exec.Cmd
	lifeline *os.File
	exited   chan struct{}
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
	theirEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirEnd.Close()
	cmd := &exec.Cmd{
		Path: path, Args: firstArgs, Stdout: out.stdout.writeEnd, Stderr: out.stderr.writeEnd,
		Env: slices.Concat(p.environment, []string{
			agent.AssignmentVariable + "=" + encoded,
			agent.SecretVariable + "=" + p.secret.Reveal(),
			agent.TetherVariable + "=1",
		}),
		ExtraFiles: []*os.File{theirEnd, p.lease},
		// In a group of its own, Ctrl-C reaches only the driver, what tasks have started can be killed
		// with the executor, and the system hangs up on a stopped executor whose driver dies.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if _, err := os.Stat(firstWorkDir); err == nil {
		cmd.Dir = firstWorkDir
		cmd.Env = append(cmd.Env, "PWD="+firstWorkDir)
	}
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, err
	}
	child := &process{cmd: cmd, lifeline: lifeline, exited: make(chan struct{})}
	go func() {
		defer close(child.exited)
		_ = cmd.Wait() // end reads the status
	}()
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

// end kills what is left of the group, and says how the process ended.
func (p *process) end() string {
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // fails if none is left
	_ = p.cmd.Process.Kill()                              // in case it has left its group
	<-p.exited
	p.lifeline.Close()
	return fmt.Sprintf("its process ended (%v)", p.cmd.ProcessState)
}
