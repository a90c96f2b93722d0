package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flint/flint/internal/conf"
)

// settingFlags are the flags that stand for one setting each.
var settingFlags = []struct{ name, key, help string }{
	{"master", conf.MasterURL.Name(), "where tasks run, as a `MASTER` of the forms above (default local[*])"},
	{"name", conf.AppName.Name(), "the application's `NAME` (default the program's file name)"},
}

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] PROGRAM [ARGUMENT...]",
		Short: "Run a program with a master and settings",
		Long: `Submit checks the settings and then becomes PROGRAM, a binary built with Flint.
Everything after PROGRAM is passed to it. Signals and the exit status are its own.

A setting in the program's code wins over --master and --name, which win over --conf.

Masters:
  local, local[N], local[*]   one, N or all cores, in the program's own process
  local[N,F], local[*,F]      the same, and a task's F-th failure fails its job
  local-cluster[W,C,M]        W executor processes with C cores and M MiB each`,
		Example: `  flint submit ./wordcount 'logs/*.txt' counts
  flint submit --master 'local-cluster[2,1,1024]' ./wordcount IN OUT
  flint submit --name nightly -c spark.default.parallelism=64 -c spark.local.dir=/scratch ./sort IN OUT`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a program to run, as in: flint submit ./wordcount IN OUT")
			}
			settings, err := settingsFrom(cmd.Flags())
			if err != nil {
				return err
			}
			// Unknown keys are left for the program to warn about, since it may declare keys of its own.
			return become(args, settings)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	for _, f := range settingFlags {
		flags.String(f.name, "", f.help)
	}
	flags.StringArrayP("conf", "c", nil, "a setting, as `KEY=VALUE`; repeat it for more")
	return cmd
}

func settingsFrom(flags *pflag.FlagSet) (*conf.Settings, error) {
	var layers []conf.Layer
	for _, setting := range flags.Lookup("conf").Value.(pflag.SliceValue).GetSlice() {
		key, value, ok := strings.Cut(setting, "=")
		if trimmed := strings.TrimSpace(key); trimmed != key { // typed as "key = value"
			key, value = trimmed, strings.TrimSpace(value)
		}
		if !ok || key == "" {
			return nil, fmt.Errorf("--conf %q is not of the form KEY=VALUE", setting)
		}
		layers = append(layers, conf.Layer{Origin: "--conf", Values: map[string]string{key: value}})
	}
	for _, f := range settingFlags {
		if flag := flags.Lookup(f.name); flag.Changed {
			layers = append(layers, conf.Layer{Origin: "--" + f.name, Values: map[string]string{f.key: flag.Value.String()}})
		}
	}
	return conf.New(layers...)
}

// become replaces this process with the program args[0]. It returns only if that fails.
func become(args []string, settings *conf.Settings) error {
	if err := os.Setenv(conf.SubmitVariable, conf.EncodeEnvironment(settings)); err != nil {
		return err
	}
	path, err := findProgram(args[0])
	if err == nil {
		err = syscall.Exec(path, args, os.Environ())
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("no such file here or on $PATH")
	case errors.Is(err, syscall.ENOEXEC):
		err = errors.New("it is not a program for this system; build it with go build, minding GOOS and GOARCH")
	case errors.Is(err, fs.ErrPermission):
		err = fmt.Errorf("%w; give an executable file, such as go build makes", err)
	}
	return fmt.Errorf("cannot run %q: %w", args[0], err)
}

// findProgram prefers a file in the working folder, as spark-submit does, to a command on $PATH such as sort.
func findProgram(name string) (string, error) {
	if _, err := os.Lstat(name); err == nil || strings.Contains(name, "/") {
		return name, nil
	}
	return exec.LookPath(name)
}
