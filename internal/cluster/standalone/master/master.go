// Package master is the standalone cluster's master: it shares the workers among the applications.
package master

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/store"
)

// tick is how often time-outs are looked at.
const tick = 50 * time.Millisecond

// Master is a master's state and its service.
type Master struct {
	api.UnimplementedMasterServer
	files    store.Store
	settings *conf.Settings

	mu       sync.Mutex
	cluster  cluster
	journal  *journal
	sessions int
	news     chan struct{} // closed at the next change
	failure  error         // the state could not be saved, so nothing more may be told of it
}

// Open reads the state in dir, if there is any. Serve must follow.
func Open(dir string, s *conf.Settings) (m *Master, err error) {
	m = &Master{files: store.Store(filepath.Join(dir, "files")), settings: s, news: make(chan struct{}), cluster: cluster{
		spreadOut: conf.SpreadOut.Get(s), defaultCores: int64(conf.DefaultCores.Get(s)), retained: conf.RetainedApplications.Get(s),
		timeout: conf.WorkerTimeout.Get(s), formerFor: conf.FormerWorkerLifetime.Get(s),
		now: time.Now(), workers: map[string]*worker{},
	}}
	if err := checkWebAddresses(s); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	m.journal, err = openJournal(dir, &m.cluster)
	m.cluster.excuse()
	return m, err
}

// Serve serves holders of the secret until ctx ends. Workers and applications go on without it.
func (m *Master) Serve(ctx context.Context, listener net.Listener, credentials *rpc.Credentials) error {
	defer m.journal.db.Close()
	server := credentials.NewServer()
	defer server.Stop()
	api.RegisterMasterServer(server, m)
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	for ticks, pruning := time.Tick(tick), time.Tick(time.Minute); ; {
		select {
		case <-ticks:
			if err := m.change((*cluster).expire); err != nil {
				return err
			}
		case <-pruning:
			m.files.Prune(m.filesInUse())
		case err := <-stopped:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// change applies an input, and saves what follows from it before anyone can learn of that.
func (m *Master) change(input func(*cluster)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure != nil {
		return m.failure
	}
	c, now := &m.cluster, time.Now()
	paused := now.Sub(c.now) > api.Heartbeat
	if c.now = now; paused {
		c.excuse()
	}
	input(c)
	c.schedule()
	var changed bool
	if changed, m.failure = m.journal.save(c); changed {
		m.announce()
	}
	return m.failure
}

func (m *Master) announce() {
	close(m.news)
	m.news = make(chan struct{})
}

func (m *Master) filesInUse() map[string]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	inUse := map[string]bool{}
	for _, a := range m.cluster.running {
		inUse[a.Request.Program.Hash] = true
		for _, file := range a.Request.Files {
			inUse[file.Hash] = true
		}
	}
	return inUse
}
