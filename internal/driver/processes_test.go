package driver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestExecutorsAreProcessesThatEndWithClose(t *testing.T) {
	a := start(t, cluster)
	pids := a.run("pid", 2)
	if pids[0] == pids[1] || slices.Contains(pids, strconv.Itoa(os.Getpid())) {
		t.Fatalf("the tasks ran in the processes %v", pids)
	}
	a.Close()
	for _, text := range pids {
		if pid, _ := strconv.Atoi(text); !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			t.Errorf("process %d outlived Close", pid)
		}
	}
}

func TestExecutorsGetTheDriversSurroundings(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	a := start(t, oneExecutor, "spark.executor.memory=48m")
	a.expect("surroundings", fmt.Sprint(os.Args, " ", dir, " ", time.Unix(0, 0), " ", 48<<20, " false"))
	a.expect("nested", "an application cannot be started inside a task")
}

func TestWhatTasksPrintArrivesBeforeTheJobReturns(t *testing.T) {
	a := start(t, oneExecutor)
	a.run("print", 3)
	const labelled = "[executor 0] err 0\n[executor 0] err 1\n[executor 0] err 2\n"
	if out, err := a.stdout.String(), a.stderr.String(); out != "out 0\nout 1\nout 2\n" || err != labelled {
		t.Errorf("got %q and %q", out, err)
	}
}

func TestBlocksAreServedToExecutorsOnly(t *testing.T) {
	a := start(t, cluster)
	a.expect("fetch", "map[0:block of 0 1:block of 1]")
	stranger := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	if got := get(stranger, a.run("address", 1)[0]); strings.Contains(got, "block of") {
		t.Errorf("a client without the secret got %q", got)
	}
}

func TestAKilledExecutorIsReplacedAndItsFilesGo(t *testing.T) {
	a := start(t, oneExecutor, "spark.network.timeout=1h")
	a.expect("scratch", "<nil>")
	a.expect(fmt.Sprint("signal ", int(syscall.SIGKILL)), "1")
	if log := a.stderr.String(); !strings.Contains(log, "executor lost") || !strings.Contains(log, "signal: killed") {
		t.Errorf("the log is %q", log)
	}
	eventually(t, "its folder is removed", func() bool {
		left, _ := filepath.Glob(filepath.Join(a.scratch, "*", "executor-0"))
		return len(left) == 0
	})
}

func TestAStoppedExecutorIsCaughtByHeartbeats(t *testing.T) {
	a := start(t, oneExecutor, "spark.network.timeout=1s")
	if got := a.run(fmt.Sprint("signal ", int(syscall.SIGSTOP)), 1)[0]; got == "0" {
		t.Error("the stopped executor answered")
	}
	if log := a.stderr.String(); !strings.Contains(log, "heartbeat") {
		t.Errorf("the log is %q", log)
	}
}

func TestATaskThatCrashesItsProcessFailsOnlyItsJob(t *testing.T) {
	a := start(t, oneExecutor, "spark.task.maxFailures=2", "spark.deploy.maxExecutorRetries=1")
	_, err := a.try(t.Context(), jobOf("crash in a goroutine", 1))
	wantError(t, err, "exit status 2", "panic: in a goroutine")
	a.expect("echo", "0")
}

func TestACrashLoopFailsTheStartWithTheLastOutput(t *testing.T) {
	t.Setenv(prologue, "exit")
	_, err := tryStart(t.Context(), t, cluster, "spark.deploy.maxExecutorRetries=3")
	wantError(t, err, "3 executors in a row", "exit status 3", "no licence file?[2J")
}

func TestACrashLoopLaterOnFailsTheJobs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "work")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	a := start(t, oneExecutor, "spark.deploy.maxExecutorRetries=2")
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	for _, program := range []string{fmt.Sprint("signal ", int(syscall.SIGKILL)), "echo"} {
		_, err := a.try(t.Context(), jobOf(program, 1))
		wantError(t, err, "2 executors in a row", "enter the driver's working folder")
	}
}

func TestAProgramThatNeverHandsOver(t *testing.T) {
	t.Setenv(prologue, "hang")
	_, err := tryStart(t.Context(), t, cluster, "flint.executor.startTimeout=100ms")
	wantError(t, err, "call flint.Init early", "flint.executor.startTimeout")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err = tryStart(ctx, t, cluster); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestWhatIsTooLargeToSendIsRefusedByName(t *testing.T) {
	a := start(t, oneExecutor, "spark.rpc.message.maxSize=2")
	const tooMuch = 2<<20 + 1
	input := jobOf("echo", 1)
	input.RDD.Split = func(int) []byte { return pattern(tooMuch) }
	for what, job := range map[string]Job{
		"the stage's functions": jobOf("arg "+string(pattern(tooMuch)), 1),
		"the task's input":      input,
		"accumulator updates":   jobOf(fmt.Sprint("update ", tooMuch), 1),
	} {
		_, err := a.try(t.Context(), job)
		wantError(t, err, what, "spark.rpc.message.maxSize")
	}
	a.expect("echo", "0")
}
