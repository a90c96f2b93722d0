package master

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

// maxRunning keeps a runaway script from filling the master's memory with a queue.
const maxRunning = 1000

// party is a worker or a driver, as its stream sees it. The master is locked during each call.
type party[State, View any] interface {
	// hear takes a state that has changed. The stream ends unless it reports true.
	hear(c *cluster, state *State, session int) (more bool, err error)
	// contact returns nil if the master has forgotten the party.
	contact(c *cluster) *contact
	view(c *cluster) *View
}

type message[T any] interface {
	*T
	proto.Message
}

// converse is the master's end of an api.Link.
func converse[State, View any, S message[State], V message[View]](m *Master, stream grpc.BidiStreamingServer[State, View], p party[State, View]) error {
	m.mu.Lock()
	m.sessions++
	session := m.sessions
	m.mu.Unlock()
	defer m.change(func(c *cluster) { //nolint:errcheck // Serve reports it
		if contact := p.contact(c); contact != nil && contact.session == session {
			contact.session = 0
			m.announce()
		}
	})
	heard, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- listen[State, View, S](m, stream, p, session, heard) }()
	select {
	case <-heard:
	case err := <-ended:
		return err
	}
	var last *View
	for beats := time.Tick(api.Heartbeat); ; {
		m.mu.Lock()
		view, news, err := p.view(&m.cluster), m.news, m.failure
		m.mu.Unlock()
		if err == nil && (last == nil || !proto.Equal(V(view), V(last))) {
			last, err = view, stream.Send(view)
		}
		if err != nil {
			return err
		}
		select {
		case <-news:
		case <-beats:
			last = nil
		case err := <-ended:
			return err
		}
	}
}

func listen[State, View any, S message[State]](m *Master, stream grpc.BidiStreamingServer[State, View], p party[State, View], session int, heard chan<- struct{}) error {
	var last *State
	for {
		state, err := stream.Recv()
		if err != nil {
			return err
		}
		m.mu.Lock()
		contact := p.contact(&m.cluster)
		superseded, same := contact != nil && contact.session > session, contact != nil && proto.Equal(S(state), S(last))
		if same {
			contact.heard = time.Now()
		}
		m.mu.Unlock()
		if superseded {
			return status.Error(codes.Aborted, "a later connection has taken this one's place")
		} else if same {
			continue
		}
		more := false
		if failure := m.change(func(c *cluster) {
			if err = stream.Context().Err(); err == nil {
				more, err = p.hear(c, state, session)
			}
		}); failure != nil {
			return failure
		}
		if !more {
			return err
		}
		if last == nil {
			close(heard)
		}
		last = state
	}
}

var (
	_ party[api.WorkerState, api.Plan]  = (*workerParty)(nil)
	_ party[api.DriverState, api.Grant] = (*driverParty)(nil)
)

type workerParty struct{ id string }

func (p *workerParty) hear(c *cluster, state *api.WorkerState, session int) (bool, error) {
	if p.id = state.GetWorker().GetId(); p.id == "" {
		return false, status.Error(codes.InvalidArgument, "the worker has no id")
	}
	return c.hearWorker(state, session), nil
}

func (p *workerParty) contact(c *cluster) *contact {
	if w := c.workers[p.id]; w != nil {
		return &w.contact
	}
	return nil
}

func (p *workerParty) view(c *cluster) *api.Plan { return c.plan(p.id) }

// Work implements api.MasterServer.
func (m *Master) Work(stream api.Master_WorkServer) error {
	return converse[api.WorkerState, api.Plan](m, stream, new(workerParty))
}

type driverParty struct{ app *application }

func (p *driverParty) hear(c *cluster, state *api.DriverState, session int) (more bool, err error) {
	if p.app == nil {
		p.app = c.find(state.GetRequest().GetId())
	}
	if p.app == nil && state.Seen > 0 {
		return false, status.Error(codes.NotFound, "it no longer knows the application: its state was removed")
	} else if p.app == nil {
		if p.app, err = c.admit(state.Request); err != nil {
			return false, err
		}
	}
	c.hearDriver(p.app, state, session)
	return !state.Leaving, nil
}

func (p *driverParty) contact(*cluster) *contact {
	if p.app == nil {
		return nil
	}
	return &p.app.contact
}

func (p *driverParty) view(c *cluster) *api.Grant { return c.grant(p.app) }

// Drive implements api.MasterServer.
func (m *Master) Drive(stream api.Master_DriveServer) error {
	return converse[api.DriverState, api.Grant](m, stream, new(driverParty))
}

func (c *cluster) admit(request *api.Request) (*application, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	if len(c.running) >= maxRunning {
		return nil, status.Errorf(codes.ResourceExhausted, "it has %d applications that run or wait, which is its limit: try again later", maxRunning)
	}
	return c.add(request), nil
}

// Submit implements api.MasterServer.
func (m *Master) Submit(_ context.Context, request *api.Request) (_ *api.Nothing, err error) {
	failure := m.change(func(c *cluster) {
		request.Submission = true
		if obstacle := c.obstacle(request); obstacle != "" {
			err = status.Error(codes.FailedPrecondition, obstacle)
		} else if c.find(request.Id) == nil {
			_, err = c.admit(request)
		}
	})
	return new(api.Nothing), cmp.Or(failure, err)
}

// Kill implements api.MasterServer.
func (m *Master) Kill(_ context.Context, id *api.ID) (*api.Nothing, error) {
	return new(api.Nothing), m.kill(id.Id, "with flint submit --kill")
}

func (m *Master) kill(id, how string) (err error) {
	failure := m.change(func(c *cluster) {
		if a := c.find(id); a != nil {
			c.kill(a, how)
		} else {
			err = status.Errorf(codes.NotFound, "it knows no %.80q; flint status lists the ids", id)
		}
	})
	return cmp.Or(failure, err)
}

// Status implements api.MasterServer.
func (m *Master) Status(_ context.Context, id *api.ID) (*api.Cluster, error) {
	return m.snapshot(id.Id), nil
}

// snapshot returns the workers, and one application or, if id is empty, all.
func (m *Master) snapshot(id string) *api.Cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.cluster.status(id)
}

// Upload implements api.MasterServer.
func (m *Master) Upload(stream api.Master_UploadServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if _, found := m.files.Find(first.Hash); found {
		return nil
	}
	if err := stream.Send(new(api.Nothing)); err != nil {
		return err
	}
	return m.files.Put(first.Hash, func(w io.Writer) error { return api.ReceiveChunks(w, stream.Recv) })
}

// Download implements api.MasterServer.
func (m *Master) Download(file *api.File, stream api.Master_DownloadServer) error {
	path, found := m.files.Find(file.Hash)
	if !found {
		return status.Errorf(codes.NotFound, "it does not have the file %.80q", file.Name)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return api.SendChunks(f, stream.Send)
}
