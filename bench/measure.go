package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const samplePeriod = 50 * time.Millisecond

// usage is what one run took.
type usage struct {
	wall, cpu time.Duration
	peakRSS   int64 // bytes
}

// measure runs a program, and returns its usage and standard output. CPU time includes the descendants that
// were waited for. Memory is the sum of each process's peak; without /proc it is the largest process's.
func measure(ctx context.Context, program string, args ...string) (usage, string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it clears up
	cmd.WaitDelay = 10 * time.Second

	start := time.Now()
	if err := cmd.Start(); err != nil {
		return usage{}, "", err
	}
	ended, sampled := make(chan struct{}), make(chan int64)
	go func() { sampled <- watchMemory(strconv.Itoa(cmd.Process.Pid), ended) }()
	err := cmd.Wait()
	wall := time.Since(start)
	close(ended)
	peak := <-sampled
	if err != nil {
		return usage{}, "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	state := cmd.ProcessState
	return usage{wall, state.UserTime() + state.SystemTime(), max(peak, largestRSS(state))}, stdout.String(), nil
}

// watchMemory samples a process and its descendants until ended closes, and returns the sum of their peaks.
func watchMemory(root string, ended <-chan struct{}) int64 {
	peaks := map[string]int64{}
	for pause := time.Millisecond; ; pause = min(2*pause, samplePeriod) { // often at first, for short runs
		select {
		case <-time.After(pause):
			sampleTree(root, peaks)
		case <-ended:
			var sum int64
			for _, peak := range peaks {
				sum += peak
			}
			return sum
		}
	}
}

// sampleTree ignores errors, since a process may end at any moment.
func sampleTree(pid string, peaks map[string]int64) {
	status, _ := os.ReadFile(filepath.Join("/proc", pid, "status"))
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(field, &kib); err == nil {
		// A child that has yet to start its program shows its parent's memory, so one sample does not count.
		if _, seen := peaks[pid]; !seen {
			kib = 0
		}
		peaks[pid] = kib << 10
	}
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task/*/children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			sampleTree(child, peaks)
		}
	}
}

// largestRSS returns the kernel's figure for an ended process, which sees what came after the last sample.
func largestRSS(state *os.ProcessState) int64 {
	child := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return child
	}
	// Linux starts a child's figure at its parent's, so one that is no higher says nothing.
	var self syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &self) != nil || child <= self.Maxrss {
		return 0
	}
	return child << 10
}
