// Command flint submits Flint programs, and runs and inspects the clusters that they run on.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/flint/flint/internal/vet"
)

func main() {
	if isRunByGoVet(os.Args[1:]) {
		unitchecker.Main(vet.Analyzer)
	}
	if err := rootCommand().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "flint:", err)
		exit, _ := errors.AsType[exitError](err)
		os.Exit(max(exit.status, 1))
	}
}

// exitError passes on the exit status of a program that ran elsewhere.
type exitError struct {
	status int
	error
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "flint",
		Short: "Flint runs Spark-style jobs written in Go",
		Example: `  go build ./examples/wordcount
  flint submit --master 'local-cluster[2,1,1024]' ./wordcount IN OUT`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("flint {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		submitCommand(), confCommand(), masterCommand(), workerCommand(), statusCommand(), logsCommand(),
		historyCommand(), diagnoseCommand(), schemaCommand(), headCommand(), podCommand(), versionCommand(),
	)
	root.AddCommand(vetCommand())
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of Flint and of the Go that built it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "flint", version())
			return err
		},
	}
}

func version() string {
	module := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		module = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
