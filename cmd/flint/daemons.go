package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/pbnjay/memory"
	"github.com/spf13/cobra"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/machine"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/master"
	"github.com/flint/flint/internal/cluster/standalone/worker"
	"github.com/flint/flint/internal/observe/web"
)

const loopback = "127.0.0.1"

// daemon is what a master and a worker share.
type daemon struct {
	host            string
	port, webUIPort uint16

	settings *conf.Settings
	listener net.Listener
	site     *web.Site
}

func newDaemon(cmd *cobra.Command, port, webUIPort uint16) *daemon {
	d, flags := new(daemon), cmd.Flags()
	addSettingFlags(flags)
	flags.StringVar(&d.host, "host", loopback, "the `ADDRESS` or name to listen on, as other machines reach it")
	flags.Uint16VarP(&d.port, "port", "p", port, "the `PORT` to listen on; 0 picks a free one")
	flags.Uint16Var(&d.webUIPort, "webui-port", webUIPort, "the `PORT` of the web pages; 0 picks a free one")
	return d
}

// open reads the settings and takes the ports.
func (d *daemon) open(cmd *cobra.Command) (err error) {
	if d.settings, err = settingsWithWarnings(cmd); err != nil {
		return err
	}
	if d.listener, err = net.Listen("tcp", net.JoinHostPort(d.host, strconv.Itoa(int(d.port)))); err != nil {
		return fmt.Errorf("%w; choose another --port, or 0 for a free one, and a --host of this machine's", err)
	}
	token, webHost, next := conf.UIToken.Get(d.settings), loopback, 0
	if token != "" {
		webHost = d.host
	}
	if !cmd.Flags().Changed("webui-port") {
		next = 16 // as in Spark
	}
	if d.site, err = web.Listen(webHost, int(d.webUIPort), next, token); err != nil {
		return fmt.Errorf("%w; choose another --webui-port, or 0 for a free one", err)
	}
	return nil
}

func (d *daemon) address() *net.TCPAddr { return d.listener.Addr().(*net.TCPAddr) }

// webURL returns where other machines find the pages. If these listen on every address, that is by this machine's name.
func (d *daemon) webURL() string {
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(d.site.URL(), "http://")) // a listener gave it
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		return "http://" + net.JoinHostPort(name, port)
	}
	return d.site.URL()
}

func cacheFolder(name string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "flint", name), err
}

func masterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "master [flags]",
		Short: "Run a standalone cluster's master",
		Long: `Master shares workers among applications. On its first start it makes the cluster's secret,
which every other machine needs a copy of. After a restart it goes on from its state on disk.`,
		Example: `  flint master
  flint master --host 10.0.0.1 --port 7077 --webui-port 8080 --state-dir /var/lib/flint`,
		Args: cobra.NoArgs,
	}
	d := newDaemon(cmd, conf.DefaultMasterPort, 8080)
	settingFlag(cmd.Flags(), "state-dir", conf.RecoveryDirectory.Name(), "the `FOLDER` for its state (default flint/master-PORT in the user's cache folder)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := d.open(cmd); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return d.runMaster(ctx)
	}
	return cmd
}

func (d *daemon) runMaster(ctx context.Context) error {
	secret, err := api.LoadSecret(true)
	if err != nil {
		return err
	}
	credentials, err := rpc.NewCredentials(secret)
	if err != nil {
		return err
	}
	port, dir := strconv.Itoa(d.address().Port), conf.RecoveryDirectory.Get(d.settings)
	if dir == "" {
		if dir, err = cacheFolder("master-" + port); err != nil {
			return fmt.Errorf("%w; give --state-dir", err)
		}
		if d.port == 0 {
			defer os.RemoveAll(dir) // the next master will have another port
		}
	}
	m, err := master.Open(dir, d.settings)
	if err != nil {
		return err
	}
	url := "spark://" + net.JoinHostPort(d.host, port)
	d.site.Serve(m.Pages(url, d.webURL(), secret))
	path, _ := api.SecretPath() // it was just read
	slog.Info("master started", "url", url, "pages", d.site.URL(), "state", dir, "secret_file", path)
	return m.Serve(ctx, d.listener, credentials)
}

func workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker [flags] spark://HOST:PORT",
		Short: "Run a standalone cluster's worker",
		Long: `Worker offers this machine's cores and memory to a master, and runs executors for it.
After SIGTERM or Ctrl-C it takes no new work, and waits for its applications to end.`,
		Example: `  flint worker spark://127.0.0.1:7077
  flint worker --host 10.0.0.2 --cores 16 --memory 56g --work-dir /var/lib/flint spark://10.0.0.1:7077`,
		Args: cobra.ExactArgs(1),
	}
	d, flags := newDaemon(cmd, 0, 8081), cmd.Flags()
	cores := flags.Int("cores", machine.Cores(), "the `CORES` to offer")
	size := flags.StringP("memory", "m", "", "the memory to offer, as a `SIZE` (default all but 1g of the machine's or the container's)")
	dir := flags.StringP("work-dir", "d", "", "the `FOLDER` for programs, logs and shuffle files (default flint/work-N in the user's cache folder)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		config := worker.Config{Cores: *cores, Memory: defaultOffer(int64(memory.TotalMemory()), machine.MemoryLimit())}
		if *size != "" {
			if config.Memory, err = conf.ExecutorMemory.Parse(*size); err != nil {
				return fmt.Errorf("bad value %q for --memory: %w", *size, err)
			}
		}
		if limit := machine.MemoryLimit(); config.Memory > limit {
			slog.Warn("--memory is more than this worker's cgroup allows, so its executors may be killed", "limit_mib", limit/conf.MiB)
		}
		if config.Cores < 1 || config.Cores > 1<<16 {
			return fmt.Errorf("bad value %d for --cores: it must be from 1 to 65536", config.Cores)
		}
		url, err := conf.ParseMaster(args[0])
		if err != nil || url.Kind != conf.Standalone {
			return fmt.Errorf("%q is not a master's URL: give it as spark://HOST:PORT", args[0])
		}
		if err := d.open(cmd); err != nil {
			return err
		}
		if config.Folder, err = openWorkFolder(*dir); err != nil {
			return err
		}
		defer config.Folder.Close()
		if config.Master, err = api.NewClient(url.Address); err != nil {
			return err
		}
		return d.runWorker(config)
	}
	return cmd
}

// defaultOffer is Spark's rule for a worker's memory, which keeps 1 GiB back and offers at least as much, within a cgroup's limit.
func defaultOffer(installed, limit int64) int64 {
	offer := max(min(installed, limit)-conf.GiB, conf.GiB)
	return min(offer, limit)
}

func openWorkFolder(dir string) (*worker.Folder, error) {
	if dir != "" {
		return worker.OpenFolder(dir)
	}
	for n := 1; ; n++ {
		dir, err := cacheFolder(fmt.Sprint("work-", n))
		if err != nil {
			return nil, fmt.Errorf("%w; give --work-dir", err)
		}
		if folder, err := worker.OpenFolder(dir); !errors.Is(err, worker.ErrFolderTaken) {
			return folder, err
		}
	}
}

func (d *daemon) runWorker(config worker.Config) error {
	if ip := d.address().IP; ip.IsUnspecified() || ip.IsLoopback() && !config.Master.Local.IsLoopback() {
		return fmt.Errorf("other executors could not reach this worker at %s: give it an address of its own, as in --host %s", ip, config.Master.Local)
	}
	config.Listener, config.Host, config.WebURL, config.Settings = d.listener, d.host, d.site.URL(), d.settings
	drain, beginDrain := context.WithCancel(context.Background())
	stop, stopNow := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		beginDrain()
		<-signals
		stopNow()
	}()
	w := worker.New(config)
	d.site.Serve(w.Pages())
	slog.Info("worker started", "address", d.address(), "cores", config.Cores, "memory_mib", config.Memory/conf.MiB, "pages", d.site.URL())
	return w.Run(drain, stop)
}
