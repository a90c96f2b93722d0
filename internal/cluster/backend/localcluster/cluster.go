// Package localcluster is the backend that runs executors as child processes of the driver.
package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/backend/agent"
	"github.com/flint/flint/internal/cluster/backend/remote"
	"github.com/flint/flint/internal/cluster/rpc"
)

const (
	loopback = "127.0.0.1"
	// maxExecutors keeps a slip of the finger from filling the machine with processes.
	maxExecutors = 256
)

type cluster struct {
	*remote.Hub
	config   backend.Config
	program  program
	template agent.Assignment // whose Dirs are the parents of the executors' own
	lastID   atomic.Int64
	logs     logs

	closing chan struct{}
	seats   sync.WaitGroup // their goroutines, and the removal of dead executors' files

	mu      sync.Mutex
	outputs map[*output]struct{}
}

// Start starts the executors, and waits until they have joined or ctx ends.
func Start(ctx context.Context, config backend.Config) (backend.Backend, error) {
	c := &cluster{config: config, closing: make(chan struct{}), outputs: map[*output]struct{}{}}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	count := config.Settings.Master().Executors
	started := make(chan error, count)
	for range count {
		c.seats.Go((&seat{cluster: c, started: started}).run)
	}
	for range count {
		var err error
		select {
		case err = <-started:
		case <-ctx.Done():
			err = fmt.Errorf("wait for the executors: %w", context.Cause(ctx))
		}
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

func (c *cluster) prepare() (err error) {
	settings := c.config.Settings
	master := settings.Master()
	if master.Executors > maxExecutors {
		return fmt.Errorf("the master %s asks for more than the %d executors that local-cluster allows", conf.MasterURL.Get(settings), maxExecutors)
	}
	c.template = agent.Assignment{Host: "localhost", Bind: loopback, Cores: master.Cores, Memory: master.Memory, Zone: agent.LocalZone()}
	if conf.ExecutorMemory.IsSet(settings) {
		if c.template.Memory = conf.ExecutorMemory.Get(settings); c.template.Memory > master.Memory {
			return fmt.Errorf("%s is %d MiB, but the master %s gives an executor only %d MiB",
				conf.ExecutorMemory.Name(), c.template.Memory/conf.MiB, conf.MasterURL.Get(settings), master.Memory/conf.MiB)
		}
	}
	if c.template.WorkDir, err = os.Getwd(); err != nil {
		return fmt.Errorf("find the working folder for the executors: %w", err)
	}
	if c.template.Dirs, err = c.config.Janitor.Dirs(conf.LocalDirs.Get(settings))(); err != nil {
		return err
	}
	c.program = program{environment: os.Environ(), secret: rpc.NewSecret(), janitor: c.config.Janitor}
	if c.Hub, err = remote.Listen(c.config, loopback+":0", c.program.secret); err != nil {
		return err
	}
	c.template.Driver = c.Address()
	return nil
}

func (c *cluster) nextID() string { return strconv.FormatInt(c.lastID.Add(1)-1, 10) }

func (c *cluster) startTimeout() time.Duration {
	return conf.ExecutorStartTimeout.Get(c.config.Settings)
}

// follow includes an output in FlushOutput until the returned func is called.
func (c *cluster) follow(o *output) (unfollow func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outputs[o] = struct{}{}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.outputs, o)
	}
}

func (c *cluster) FlushOutput() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for o := range c.outputs {
		o.flush()
	}
}

// Close leaves the scratch folders to the janitor.
func (c *cluster) Close() error {
	close(c.closing)
	c.Hub.Close()
	c.seats.Wait()
	return nil
}
