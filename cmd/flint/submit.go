package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/kube"
	"github.com/flint/flint/internal/cluster/manager"
	"github.com/flint/flint/internal/observe/console"
)

// foreignFlags are those of spark-submit for the JVM, Python and YARN.
var foreignFlags = []string{
	"class", "jars", "packages", "exclude-packages", "repositories", "py-files", "driver-java-options",
	"driver-library-path", "driver-class-path", "queue", "proxy-user", "principal", "keytab",
}

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] PROGRAM [ARGUMENT...]",
		Short: "Run a program with a master and settings",
		Long: `Submit runs PROGRAM, a binary built with Flint or the folder of its main package.
Everything after PROGRAM is passed to it, and the exit status is its own.
For a folder, submit also prints the findings of flint vet as warnings.

A setting in the program's code wins over flags, which win over --conf, which wins over
spark-defaults.conf, which wins over Spark's environment variables.

Masters:
  local, local[N], local[*]   one, N or all cores, in the program's own process
  local[N,F], local[*,F]      the same, and a task's F-th failure fails its job
  local-cluster[W,C,M]        W executor processes with C cores and M MiB each
  spark://HOST:PORT           a standalone cluster; flint:// is the same
  k8s://https://HOST:PORT     Kubernetes; k8s:// alone is the kubeconfig's cluster`,
		Example: `  flint submit ./wordcount 'logs/*.txt' counts
  flint submit --master 'local-cluster[2,1,1024]' ./examples/wordcount IN OUT
  flint submit --master spark://10.0.0.1:7077 --deploy-mode cluster --supervise ./sort /data/in /data/out
  flint submit --master spark://10.0.0.1:7077 --kill driver-20260101120000-abcdefgh`,
		Version: version(),
		RunE:    submit,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	addApplicationFlags(flags)
	flags.String("status", "", "print the state of the driver or application with this `ID`")
	flags.String("kill", "", "end the driver or application with this `ID`")
	flags.BoolP("verbose", "v", false, "print the settings first")
	flags.String("archives", "", "")
	for _, name := range foreignFlags {
		flags.String(name, "", "")
	}
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Usage == "" })
	return cmd
}

func submit(cmd *cobra.Command, args []string) error {
	ctx, flags := cmd.Context(), cmd.Flags()
	if flags.Changed("archives") {
		return errors.New("--archives is not supported: pass the archive in --files and unpack it in the program, or embed its files with go:embed")
	}
	warnOfForeignFlags(cmd)
	settings, err := settingsFrom(flags)
	if err != nil {
		return err
	}
	if verbose, _ := flags.GetBool("verbose"); verbose {
		_ = printSettings(cmd.ErrOrStderr(), settings.Show(false)) // the program matters more
	}
	switch status, kill := flags.Lookup("status"), flags.Lookup("kill"); {
	case status.Changed:
		return withManager(ctx, settings, func(m manager.Manager) error { return printState(ctx, cmd.OutOrStdout(), m, status.Value.String()) })
	case kill.Changed:
		return withManager(ctx, settings, func(m manager.Manager) error { return m.Kill(ctx, kill.Value.String()) })
	case len(args) == 0:
		return errors.New("name a program to run, as in: flint submit ./wordcount IN OUT")
	case conf.DeployMode.Get(settings) == "cluster":
		return withManager(ctx, settings, func(m manager.Manager) error { return submitToCluster(cmd, m, args, settings) })
	case conf.DriverSupervise.Get(settings) && flags.Changed("supervise"):
		return errors.New("--supervise needs --deploy-mode cluster")
	}
	// Unknown keys are left for the program to warn about.
	return become(ctx, args, settings)
}

func warnOfForeignFlags(cmd *cobra.Command) {
	var given []string
	for _, name := range foreignFlags {
		if cmd.Flags().Changed(name) {
			given = append(given, "--"+name)
		}
	}
	if len(given) > 0 {
		cmd.PrintErrln("flint: warning: these flags are for the JVM or for other parts of Spark, and have no effect:", strings.Join(given, ", "))
	}
}

func withManager(ctx context.Context, settings *conf.Settings, use func(manager.Manager) error) error {
	open, ok := managers[settings.Master().Kind]
	if !ok {
		return fmt.Errorf("this needs a cluster, and the master is %s: give --master spark://HOST:PORT or k8s://https://HOST:PORT", conf.MasterURL.Get(settings))
	}
	m, err := open(ctx, settings)
	if err != nil {
		return err
	}
	defer m.Close()
	return use(m)
}

var managers = map[conf.MasterKind]func(context.Context, *conf.Settings) (manager.Manager, error){conf.Standalone: manager.Standalone, conf.Kubernetes: kube.Manager}

func printState(ctx context.Context, out io.Writer, m manager.Manager, id string) error {
	state, err := m.State(ctx, id)
	if err != nil {
		return err
	}
	return printTable(out, [][]string{{id, state.Name, state.Message}})
}

func submitToCluster(cmd *cobra.Command, m manager.Manager, args []string, settings *conf.Settings) (err error) {
	ctx, driver := cmd.Context(), manager.Driver{ID: backend.NewID("driver"), Args: args}
	if driver.Files, err = appfiles.List(settings); err != nil {
		return err
	}
	if driver.Platform, err = m.Platform(ctx); err != nil {
		return err
	}
	if path, inImage := strings.CutPrefix(args[0], "local://"); inImage && settings.Master().Kind == conf.Kubernetes {
		driver.Args[0] = path
	} else if driver.Program, driver.Args[0], err = findOrBuild(ctx, args[0], driver.Platform, settings); err != nil {
		return err
	} else if driver.Platform, err = platformOf(driver.Program); err != nil {
		return err
	}
	if err := m.Submit(ctx, driver); err != nil {
		return err
	}
	if !conf.WaitForCompletion.Get(settings) {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), driver.ID)
		return err
	}
	cmd.PrintErrf("flint: submitted %s; it goes on if this command is stopped\n", driver.ID)
	state, err := m.Follow(ctx, driver.ID, cmd.OutOrStdout(), func(news string) { cmd.PrintErrln("flint:", console.Printable(news)) })
	if err != nil || state.ExitStatus == 0 {
		return err
	}
	return exitError{state.ExitStatus, fmt.Errorf("%s ended as %s: %s", driver.ID, state.Name, console.Printable(state.Message))}
}
