package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/zeebo/xxh3"

	"github.com/flint/flint/internal/observe/console"
	"github.com/flint/flint/internal/vet"
)

// statusMistakes is the exit status of a vet that has found mistakes, as it is of other tools on go/analysis.
const statusMistakes = 3

func vetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vet [flags] [PACKAGE...]",
		Short: "Find variables that the driver and its tasks do not share",
		Long: `Vet reports a package-level variable that a task reads and that the driver changes after the hand-over,
and a task's write to a captured or package-level variable that the driver reads afterwards.

It takes packages as the go command does, and checks the one in the working folder if none is named.
The exit status is 3 if it finds a mistake, and 1 if it cannot check. A comment //flint:ignore on
either line of a finding silences it.`,
		Example: `  flint vet ./...
  go vet -vettool=$(which flint) ./...`,
	}
	tests := cmd.Flags().Bool("tests", true, "check the packages' tests too")
	cmd.RunE = func(cmd *cobra.Command, patterns []string) error {
		if len(patterns) == 0 {
			patterns = []string{"."}
		}
		mistakes, err := vet.Check(cmd.Context(), vet.Request{Patterns: patterns, Tests: *tests})
		if err != nil || len(mistakes) == 0 {
			return err
		}
		for _, m := range mistakes {
			fmt.Fprintln(cmd.OutOrStdout(), console.Printable(m.Position.String()+": "+m.Message))
		}
		if len(mistakes) == 1 {
			return exitError{statusMistakes, errors.New("vet found 1 mistake")}
		}
		return exitError{statusMistakes, fmt.Errorf("vet found %d mistakes", len(mistakes))}
	}
	return cmd
}

// isRunByGoVet recognizes the three ways in which go vet starts a -vettool: to ask for its version, to ask for its
// flags, and with flags and a file that describes one package.
func isRunByGoVet(args []string) bool {
	if len(args) == 0 {
		return false
	}
	last := len(args) - 1
	isNoFlag := func(arg string) bool { return !strings.HasPrefix(arg, "-") }
	return args[0] == "-V=full" || args[0] == "-flags" ||
		filepath.Base(args[last]) == "vet.cfg" && !slices.ContainsFunc(args[:last], isNoFlag)
}

// vetPatience is how long flint submit waits for vet.
const vetPatience = 20 * time.Second

// warnOfMistakes vets the package in source, which was built as binary with the environment env.
// Nothing that goes wrong here stops the program. The findings are kept beside the binary until that changes.
func warnOfMistakes(ctx context.Context, out io.Writer, source, binary string, env []string) {
	kept, stamp := binary+".vet", stampOf(binary)
	old, _ := os.ReadFile(kept) // there is none at first
	findings, current := bytes.CutPrefix(old, stamp)
	if !current || stamp == nil {
		var err error
		if findings, err = vetInChild(ctx, source, env); err != nil {
			fmt.Fprintf(out, "flint: warning: the program runs unchecked, because flint vet failed: %v\n", err)
			return
		}
		keep(kept, append(stamp, findings...))
	}
	for line := range bytes.Lines(findings) {
		fmt.Fprintf(out, "flint: warning: %s", line)
	}
}

// stampOf returns a line that changes with a binary's content and with the version of vet, or nil.
func stampOf(binary string) []byte {
	file, err := os.Open(binary)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := xxh3.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return fmt.Appendf(nil, "%x %s\n", hash.Sum64(), version())
}

// keep writes a file whole or not at all, since another submit may be reading it. Without the file, vet runs again.
func keep(path string, content []byte) {
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	if os.WriteFile(draft, content, 0o600) != nil || os.Rename(draft, path) != nil {
		_ = os.Remove(draft)
	}
}

// vetInChild runs vet in a process of its own, so that not even a crash of it keeps the program from running.
func vetInChild(ctx context.Context, source string, env []string) (findings []byte, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, vetPatience)
	defer cancel()
	child := exec.CommandContext(ctx, self, "vet", "--tests=false")
	child.Args[0], child.Dir, child.Env, child.WaitDelay = "flint", source, env, time.Second
	findings, err = child.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
		return findings, err
	case exit.ExitCode() == statusMistakes:
		return findings, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("it took more than %v", vetPatience)
	}
	reason, _, _ := strings.Cut(string(exit.Stderr), "\n")
	return nil, fmt.Errorf("%w: %s", err, console.Printable(strings.TrimPrefix(reason, "flint: ")))
}
