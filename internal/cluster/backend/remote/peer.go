package remote

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/flint/flint/internal/base/mailbox"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/sched"
)

// settledAfter is the age from which the death of an executor that had no task is no sign of a crash loop.
const settledAfter = 10 * time.Second

// Peer is one executor, from before its start until it is lost.
type Peer struct {
	hub      *Hub
	id       string
	onJoin   func()
	orders   *mailbox.Box[order]
	used     atomic.Bool
	unwanted <-chan struct{}
	dismiss  func()
	lost     chan struct{}

	claimed, joined bool // guarded by hub.mu
	joinedAt        time.Time
}

// Expect admits one executor with an id that has not been used. onJoin is called when it is
// ready: after the driver is told, and before it can get a task.
func (h *Hub) Expect(id string, onJoin func()) *Peer {
	wanted, dismiss := context.WithCancel(context.Background())
	p := &Peer{
		hub: h, id: id, onJoin: onJoin, orders: mailbox.New[order](),
		unwanted: wanted.Done(), dismiss: dismiss, lost: make(chan struct{}),
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.peers[id] = p
	return p
}

// Unwanted is closed when the executor's connection has ended or the driver has given up on it,
// unless the hub is closing. The launcher should then end the process.
func (p *Peer) Unwanted() <-chan struct{} { return p.unwanted }

// DiedEarly reports whether the executor's end, if it came now, would count towards a crash loop.
func (p *Peer) DiedEarly() bool {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	return !p.joined || !p.used.Load() && time.Since(p.joinedAt) < settledAfter
}

// Lost tells the driver that the executor is gone, and fills in loss.Executor. Only the first call counts.
func (p *Peer) Lost(loss sched.Loss) {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	if p.hub.peers[p.id] != p {
		return
	}
	delete(p.hub.peers, p.id)
	p.dismiss()
	close(p.lost)
	if p.joined {
		loss.Executor = p.id
		p.hub.driver.ExecutorLost(loss)
	}
}

// claim returns the peer that expects an executor, to one caller only.
func (h *Hub) claim(id string) *Peer {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.peers[id]
	if p == nil || p.claimed {
		return nil
	}
	p.claimed = true
	return p
}

func (p *Peer) announce(self task.Executor) {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	if p.hub.peers[p.id] == p {
		p.joined, p.joinedAt = true, time.Now()
		if p.hub.logURLs != "" {
			self.LogURL = p.hub.logURLs + p.id
		}
		p.hub.driver.ExecutorAdded(self)
	}
}

// serve lasts as long as the executor is of use. Its return ends the stream.
func (p *Peer) serve(stream wire.Driver_AttachServer, self task.Executor) {
	p.announce(self)
	p.onJoin()
	defer p.orders.Close()
	broken := make(chan error, 2)
	p.hub.running.Go(func() { broken <- p.receive(stream) })
	// Close does not wait for the sender, which may be inside a source's slow code.
	go func() { broken <- newSender(p, stream).run() }()
	select {
	case <-p.unwanted:
	case err := <-broken:
		p.disconnected(err)
	}
}

func (p *Peer) disconnected(cause error) {
	select {
	case <-p.hub.closing:
		return
	default:
	}
	p.dismiss()
	select {
	case <-p.lost:
	case <-p.hub.closing:
	case <-time.After(p.hub.verdictWait):
		p.Lost(sched.Loss{Reason: "its connection to the driver ended: " + cause.Error(), TasksAtFault: true})
	}
}

// receive returns why the stream ended.
func (p *Peer) receive(stream wire.Driver_AttachServer) error {
	var parts wire.Assembler
	for {
		batch, err := stream.Recv()
		if err != nil {
			return err
		}
		parts.Add(batch.Part)
		ended := make([]executor.Report, len(batch.Reports))
		for i, report := range batch.Reports {
			ended[i].Attempt, ended[i].Outcome = report.Task(parts.Open)
		}
		if err := parts.Err(); err != nil {
			return err
		}
		p.hub.driver.Heard(p.id, ended...)
		if len(batch.Progress) > 0 {
			p.hub.driver.Progressed(wire.Each(batch.Progress, (*wire.Progress).Task))
		}
	}
}
