package agent

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/scratch"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/ship"
)

// Main serves the process's assignment and exits.
func Main(newEngine executor.NewEngine) {
	status := 0
	if err := serveInherited(newEngine); err != nil {
		fmt.Fprintln(os.Stderr, "flint executor:", err)
		status = 1
	}
	// Unlike os.Exit, this runs no hook of a test, of -cover or of -race, which would add a second.
	syscall.Exit(status)
}

func serveInherited(newEngine executor.NewEngine) error {
	assignment, secret, err := inherited.decode()
	if err != nil {
		return err
	}
	if assignment.WorkDir != "" {
		if err := os.Chdir(assignment.WorkDir); err != nil {
			return fmt.Errorf("enter the driver's working folder: %w", err)
		}
	}
	assignment.Zone.adopt()
	return Serve(context.Background(), assignment, secret, func(env executor.Env) (executor.Engine, error) {
		engine, err := newEngine(env)
		return processEngine{engine}, err
	})
}

// processEngine is the engine of a process that ends with it.
type processEngine struct{ executor.Engine }

// Close is not cut short by SIGTERM, which Kubernetes sends as soon as the driver has hung up and deleted its pods.
func (e processEngine) Close() error {
	signal.Ignore(syscall.SIGTERM)
	return e.Engine.Close()
}

// Serve joins the driver and runs its tasks, until the connection or ctx ends.
func Serve(ctx context.Context, a Assignment, secret rpc.Secret, newEngine executor.NewEngine) error {
	credentials, err := rpc.NewCredentials(secret)
	if err != nil {
		return err
	}
	conn, err := credentials.Dial(a.Driver)
	if err != nil {
		return err
	}
	defer conn.Close()
	driver := wire.NewDriverClient(conn)
	settings, err := register(ctx, driver, a.ID)
	if err != nil {
		return fmt.Errorf("join the driver at %s: %w", a.Driver, err)
	}

	if os.Getenv(appfiles.FolderVariable) == "" {
		if _, err := appfiles.List(settings); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(a.Bind, "0"))
	if err != nil {
		return fmt.Errorf("open a port for blocks: %w", err)
	}
	defer listener.Close()
	env := executor.Env{
		Self:     task.Executor{ID: a.ID, Host: a.Host, Address: listener.Addr().String(), Cores: a.Cores},
		Settings: settings, Memory: a.Memory, Disks: scratch.NewDisks(a.Dirs), Service: a.Service,
		Driver: questions{driver, a.ID}, Peers: credentials.HTTPClient(),
	}
	defer env.Peers.CloseIdleConnections()
	engine, err := newEngine(env)
	if err != nil {
		return fmt.Errorf("start the engine: %w", err)
	}
	defer credentials.ServeHTTP(listener, engine.Blocks()).Close()
	return attach(ctx, driver, engine, env)
}

func register(ctx context.Context, driver wire.DriverClient, id string) (*conf.Settings, error) {
	hash, err := ship.BinaryHash()
	if err != nil {
		return nil, err
	}
	welcome, err := driver.Register(ctx, &wire.Hello{Executor: id, BinaryHash: hash})
	if err != nil {
		return nil, rpc.Plain(ctx, err)
	}
	layer := conf.Layer{Origin: "the driver", Values: map[string]string{}}
	for key, value := range welcome.Settings {
		layer.Values[key] = string(value)
	}
	return conf.New(layer)
}
