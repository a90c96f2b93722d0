package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/manager"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

const defaultMasterHelp = "the cluster's `MASTER` (default spark://127.0.0.1:7077)"

// clusterSettings is settingsFrom for a command that has no use for a local master.
func clusterSettings(cmd *cobra.Command) (*conf.Settings, error) {
	settings, err := settingsFrom(cmd.Flags())
	if err != nil || settings.Master().OnCluster() || cmd.Flags().Changed("master") {
		return settings, err
	}
	return conf.New(conf.Layer{Values: map[string]string{conf.MasterURL.Name(): "spark://" + loopback}})
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [flags] [ID]",
		Short: "List a standalone cluster's workers and applications",
		Long:  "With the ID of an application or a driver, status lists its processes instead, those that have ended too.",
		Example: `  flint status
  flint status app-20260101120000-abcdefgh
  flint status --master spark://10.0.0.1:7077 --json`,
		Args: cobra.MaximumNArgs(1),
	}
	addMasterFlag(cmd.Flags(), defaultMasterHelp)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := clusterSettings(cmd)
		if err != nil {
			return err
		}
		if settings.Master().Kind != conf.Standalone {
			return fmt.Errorf("flint status needs a standalone master, not %s", conf.MasterURL.Get(settings))
		}
		master, err := api.Connect(cmd.Context(), settings.Master().Address)
		if err != nil {
			return err
		}
		defer master.Close()
		id := append(args, "")[0]
		cluster, err := master.Status(cmd.Context(), &api.ID{Id: id})
		if err != nil {
			return master.Explain(cmd.Context(), err)
		}
		summary := cluster.Summary()
		switch {
		case id != "" && len(cluster.Applications) == 0:
			return fmt.Errorf("the master at %s knows no %.80q; flint status lists the ids", master.Address, id)
		case *asJSON:
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(summary)
		case id != "":
			return printTables(cmd.OutOrStdout(), applicationRows(summary), processRows(summary))
		}
		return printTables(cmd.OutOrStdout(), workerRows(summary), applicationRows(summary))
	}
	return cmd
}

func printTables(out io.Writer, first, second [][]string) error {
	return printTable(out, slices.Concat(first, [][]string{{}}, second))
}

func workerRows(cluster api.Summary) [][]string {
	rows := [][]string{{"WORKER", "STATE", "CORES USED", "MiB USED", "PLATFORM", "NOTE"}}
	for _, w := range cluster.Workers {
		cores := fmt.Sprint(w.UsedCores, "/", w.Cores)
		memory := fmt.Sprint(w.UsedMemory/conf.MiB, "/", w.Memory/conf.MiB)
		note := w.Message
		switch {
		case w.State == api.WorkerLost:
			cores, memory = "-", "-"
			note = "at " + w.Ended.Format(time.DateTime) + ": " + note
		case w.State == api.WorkerUnreachable && !w.LastHeard.IsZero():
			note += "; last heard at " + w.LastHeard.Format(time.DateTime)
		}
		rows = append(rows, []string{w.ID, w.State, cores, memory, w.Platform, note})
	}
	return rows
}

func applicationRows(cluster api.Summary) [][]string {
	rows := [][]string{{"APPLICATION", "NAME", "STATE", "CORES", "SUBMITTED", "NOTE"}}
	for _, a := range slices.Concat(cluster.Drivers, cluster.Applications) {
		cores := strconv.FormatInt(a.Cores, 10)
		rows = append(rows, []string{a.ID, a.Name, a.State, cores, a.Submitted.Format(time.DateTime), a.Note()})
	}
	return rows
}

func processRows(cluster api.Summary) [][]string {
	rows := [][]string{{"PROCESS", "WORKER", "STATE", "CORES", "NOTE"}}
	for _, a := range slices.Concat(cluster.Drivers, cluster.Applications) {
		for _, p := range slices.Concat(a.EndedProcesses, a.Processes) {
			state := strings.ToUpper(string(p.Condition))
			rows = append(rows, []string{strconv.FormatInt(p.ID, 10), p.Worker, state, strconv.FormatInt(p.Cores, 10), p.Message})
		}
	}
	return rows
}

func logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [flags] ID [EXECUTOR]",
		Short: "Print what an executor, or a driver in cluster mode, has printed",
		Long:  "ID is an application's or a driver's. Without EXECUTOR, logs prints the output of each of its processes in turn.",
		Example: `  flint logs app-20260101120000-abcdefgh 0
  flint logs --master spark://10.0.0.1:7077 --follow driver-20260101120000-abcdefgh`,
		Args: cobra.RangeArgs(1, 2),
	}
	addMasterFlag(cmd.Flags(), defaultMasterHelp)
	follow := cmd.Flags().BoolP("follow", "f", false, "go on until the process ends")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := clusterSettings(cmd)
		if err != nil {
			return err
		}
		return withManager(cmd.Context(), settings, func(m manager.Manager) error {
			return m.Logs(cmd.Context(), args[0], append(args, "")[1], *follow, cmd.OutOrStdout())
		})
	}
	return cmd
}
