package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/observe/console"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/observe/web"
	_ "github.com/flint/flint/storage/hdfs" // logs may lie there
	_ "github.com/flint/flint/storage/s3"
)

// logPath resolves a command's argument, or else the folder of the settings.
func logPath(cmd *cobra.Command, args []string) (files vfs.Files, path string, err error) {
	files.Context = cmd.Context()
	if files.Settings, err = settingsWithWarnings(cmd); err == nil {
		path, err = files.Resolve(append(args, conf.EventLogDir.Get(files.Settings))[0])
	}
	return files, path, err
}

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [flags] [FOLDER]",
		Short: "Serve the web pages of past applications, from Flint's or Spark's event logs",
		Long:  "FOLDER is local, or on HDFS or S3. Without it, history serves spark.eventLog.dir.",
		Example: `  flint submit --conf spark.eventLog.enabled=true --conf spark.eventLog.dir=logs ./wordcount IN OUT
  flint history logs`,
		Args: cobra.MaximumNArgs(1),
	}
	addSettingFlags(cmd.Flags())
	host := cmd.Flags().String("host", loopback, "the `ADDRESS` to listen on; any other needs "+conf.UIToken.Name())
	port := cmd.Flags().Uint16P("port", "p", 18080, "the `PORT` to listen on; 0 picks a free one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		files, folder, err := logPath(cmd, args)
		if err != nil {
			return err
		}
		pages, err := monitor.History(files, folder)
		if err != nil {
			return fmt.Errorf("%w; name a folder of event logs", err)
		}
		site, err := web.Listen(*host, int(*port), 0, conf.UIToken.Get(files.Settings))
		if err != nil {
			return err
		}
		defer site.Close()
		site.Serve(pages)
		slog.Info("history started", "pages", site.URL(), "folder", folder)
		<-ctx.Done()
		return nil
	}
	return cmd
}

func diagnoseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diagnose [flags] LOG",
		Short:   "Say why an application was slow, from its event log",
		Example: "  flint diagnose logs/app-20260101120000-abcdefgh\n  flint diagnose --min-cost 100ms logs/app-20260101120000-abcdefgh",
		Args:    cobra.ExactArgs(1),
	}
	addSettingFlags(cmd.Flags())
	settingFlag(cmd.Flags(), "min-cost", conf.DiagnosisMinCost.Name(), "report no loss below this `TIME` (default 1s)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, log, err := logPath(cmd, args)
		if err != nil {
			return err
		}
		m, damage := monitor.Load(files, log)
		if errors.Is(damage, fs.ErrNotExist) || errors.Is(damage, eventlog.ErrNewer) {
			return damage
		}
		findings := m.Findings()
		diagnose.Print(cmd.OutOrStdout(), "", findings)
		for _, gap := range m.LogGaps() {
			fmt.Fprintln(cmd.ErrOrStderr(), "flint:", gap)
		}
		if damage != nil {
			return fmt.Errorf("the log is damaged, so findings may be missing: %s", console.Printable(damage.Error()))
		} else if len(findings) == 0 {
			fmt.Fprintln(cmd.OutOrStdout(), "Nothing stands out.")
		}
		return nil
	}
	return cmd
}
