// Package remote is the driver's side of executor processes, wherever they run.
//
// A launcher opens a Hub and, for each executor, calls Expect, starts a process with the
// assignment and the secret, ends that process when the Peer is unwanted, and reports with Lost.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/profile"
	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/ship"
)

// Hub is the server that executors join. It carries the driver's orders to them.
type Hub struct {
	driver      backend.Driver
	settings    *conf.Settings
	warn        func(message string)
	maxMessage  int64
	address     string
	server      *grpc.Server
	credentials *rpc.Credentials
	closing     chan struct{}
	running     sync.WaitGroup
	// verdictWait is how long a launcher has to say why a connection closed, before the loss is reported without it.
	verdictWait time.Duration

	mu      sync.Mutex
	peers   map[string]*Peer // from Expect until Lost
	logURLs string           // what comes before an executor's id in the address of its log, if it has one
}

// Service registers one more that the hub's port offers.
type Service func(grpc.ServiceRegistrar)

// Listen opens a hub at host:port for the holders of secret.
func Listen(config backend.Config, address string, secret rpc.Secret, others ...Service) (*Hub, error) {
	credentials, err := rpc.NewCredentials(secret)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("open the driver's port for executors: %w", err)
	}
	h := &Hub{
		driver: config.Driver, settings: config.Settings, warn: config.Warn, maxMessage: conf.MaxMessageSize.Get(config.Settings),
		address: listener.Addr().String(), server: credentials.NewServer(), credentials: credentials,
		closing: make(chan struct{}), peers: map[string]*Peer{}, verdictWait: 200 * time.Millisecond,
	}
	wire.RegisterDriverServer(h.server, service{hub: h})
	for _, register := range others {
		register(h.server)
	}
	h.running.Go(func() { _, _ = ship.BinaryHash() }) // while executors start; Register reports an error
	h.running.Go(func() {
		if err := h.server.Serve(listener); err != nil {
			h.driver.Abort(fmt.Errorf("the driver's port for executors failed: %w", err))
		}
	})
	return h, nil
}

// ListenAsSet is Listen at the driver's address of the settings, or else at host. It also returns where executors reach the hub.
func ListenAsSet(config backend.Config, host string, secret rpc.Secret, others ...Service) (*Hub, string, error) {
	s := config.Settings
	h, err := Listen(config, net.JoinHostPort(cmp.Or(conf.DriverBind.Get(s), host), strconv.Itoa(conf.DriverPort.Get(s))), secret, others...)
	if err != nil {
		return nil, "", fmt.Errorf("%w; see %s and %s", err, conf.DriverBind.Name(), conf.DriverPort.Name())
	}
	_, port, _ := net.SplitHostPort(h.address) // the listener gave it
	return h, net.JoinHostPort(cmp.Or(conf.DriverHost.Get(s), host), port), nil
}

// Address returns the host:port on which the hub listens.
func (h *Hub) Address() string { return h.address }

// SetLogURLs has each executor that joins from now on announced with the LogURL that is prefix and its id.
func (h *Hub) SetLogURLs(prefix string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.logURLs = prefix
}

// Launch implements backend.Orders.
func (h *Hub) Launch(executor string, attempt task.Attempt, stage *backend.Stage) {
	if p := h.peer(executor); p != nil {
		p.used.Store(true)
		p.orders.Put(func(s *sender) { s.launch(attempt, stage) })
	}
}

// Kill implements backend.Orders.
func (h *Hub) Kill(executor string, attempt task.ID, reason string) {
	if p := h.peer(executor); p != nil {
		p.orders.Put(func(s *sender) { s.kill(attempt, reason) })
	}
}

// DropStage implements backend.Orders.
func (h *Hub) DropStage(stage int) { h.tellAll(func(s *sender) { s.dropStage(stage) }) }

// Release implements backend.Orders.
func (h *Hub) Release(release task.Release) { h.tellAll(func(s *sender) { s.release(release) }) }

// GiveUp hangs up on an executor that the driver counts as lost, and makes its Peer unwanted.
func (h *Hub) GiveUp(executor string) {
	if p := h.peer(executor); p != nil {
		p.dismiss()
	}
}

// Credentials returns those of the application.
func (h *Hub) Credentials() *rpc.Credentials { return h.credentials }

// Profile implements backend.Profiled.
func (h *Hub) Profile(ctx context.Context, address, kind string, out io.Writer) error {
	client := h.credentials.HTTPClient()
	defer client.CloseIdleConnections()
	return profile.Fetch(ctx, client, address, kind, out)
}

// Close hangs up on the executors, which makes them exit.
func (h *Hub) Close() {
	close(h.closing)
	h.server.Stop()
	h.running.Wait()
}

func (h *Hub) peer(executor string) *Peer {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.peers[executor]
}

func (h *Hub) tellAll(o order) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.peers {
		if p.joined {
			p.orders.Put(o)
		}
	}
}
