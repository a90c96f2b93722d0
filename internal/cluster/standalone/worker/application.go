package worker

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/exec/executor"
)

// application is the worker's part of one. It lasts until the application ends, since its shuffle files do.
type application struct {
	worker    *Worker
	request   *api.Request
	folder    string // its own, since an application can come back while its earlier files are being removed
	ctx       context.Context
	cancel    context.CancelFunc
	running   sync.WaitGroup
	processes []*process  // guarded by worker.mu
	ending    *api.Ending // guarded by worker.mu; what its driver could not tell the master

	preparing sync.Mutex
	prepared  bool
	dirs      []string // one on each disk
	service   *executor.ShuffleService
	server    *http.Server
}

func (w *Worker) newApplication(request *api.Request) *application {
	a := &application{worker: w, request: request, folder: request.Id + "-" + rand.Text()[:6]}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	return a
}

func (a *application) follow(planned []*api.Process) {
	a.processes = slices.DeleteFunc(a.processes, func(p *process) bool {
		unwanted := !slices.ContainsFunc(planned, func(other *api.Process) bool { return other.Id == p.Id })
		if unwanted {
			p.stop()
		}
		return unwanted
	})
	for _, wanted := range planned {
		if !slices.ContainsFunc(a.processes, func(p *process) bool { return p.Id == wanted.Id }) {
			ctx, stop := context.WithCancel(a.ctx)
			p := &process{Process: wanted, app: a, stop: stop}
			p.Started = time.Now().UnixNano()
			a.processes = append(a.processes, p)
			shown := &api.Request{Name: a.request.Name, Submission: a.request.Submission, Memory: a.request.Memory}
			a.worker.records[processKey{a.request.Id, p.Id}] = &record{Process: p.Process, request: shown}
			a.running.Go(func() { a.supervise(ctx, p) })
		}
	}
}

// supervise runs a process, and notes its end.
func (a *application) supervise(ctx context.Context, p *process) {
	end := p.run(ctx)
	end.Time = time.Now().UnixNano()
	// The master has already dropped a process that the worker was told to stop, so this is for the worker's page.
	if ctx.Err() != nil && end.Status != 0 {
		end.State, end.Reason = api.State_FINISHED, "the worker stopped it: its application had ended, given it back or given up on it"
		if a.request.Submission {
			end.State, end.Reason = api.State_KILLED, "it was killed, or the master had given up on it"
		}
	}
	a.worker.update(func() { p.Running, p.End = false, end })
}

func (a *application) close() {
	a.cancel()
	a.running.Wait()
	if a.server != nil {
		a.server.Close()
	}
	for _, dir := range a.dirs {
		_ = os.RemoveAll(dir) // the janitor tries again in the end
	}
	now := time.Now()
	_ = os.Chtimes(filepath.Dir(a.worker.Folder.log(a.request.Id, 0)), now, now) // its logs age from now on
}

func (a *application) filesDir() string { return filepath.Join(a.dirs[0], "files") }
func (a *application) program() string {
	return filepath.Join(a.dirs[0], "program", string(a.request.Program.Name))
}

// prepare makes what the application's processes share. After a failure the next process tries again.
func (a *application) prepare(ctx context.Context) error {
	a.preparing.Lock()
	defer a.preparing.Unlock()
	if a.prepared {
		return nil
	}
	disks, err := a.worker.disks()
	if err != nil {
		return err
	}
	a.dirs = nil
	for _, disk := range disks {
		a.dirs = append(a.dirs, filepath.Join(disk, a.folder))
	}
	for _, dir := range append([]string{a.filesDir(), filepath.Dir(a.program())}, a.dirs...) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	err = a.worker.fetch(ctx, a.request.Program, a.program())
	for i := 0; i < len(a.request.Files) && err == nil; i++ {
		err = a.worker.fetch(ctx, a.request.Files[i], filepath.Join(a.filesDir(), string(a.request.Files[i].Name)))
	}
	if err == nil && a.request.ShuffleService {
		err = a.serveShuffles()
	}
	a.prepared = err == nil
	return err
}

// serveShuffles opens a port that admits this application's secret only, and reaches its files only.
func (a *application) serveShuffles() error {
	credentials, err := rpc.NewCredentials(a.secret())
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(a.worker.ip(), "0"))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	shuffle.Serve(mux, shuffle.SharedResolver(a.dirs))
	a.server, a.service = credentials.ServeHTTP(listener, mux), &executor.ShuffleService{Address: listener.Addr().String(), Dirs: a.dirs}
	return nil
}

func (a *application) secret() rpc.Secret { return a.worker.Master.Secret.For(a.request.Id) }

func (w *Worker) ip() string { return w.Listener.Addr().(*net.TCPAddr).IP.String() }

// fetch makes a file appear at path. It downloads it once, however many applications use it.
func (w *Worker) fetch(ctx context.Context, file *api.File, path string) error {
	const patience = 10 * time.Minute
	files := w.Folder.files()
	cached, found := files.Find(file.Hash)
	if !found {
		done := w.downloads.DoChan(file.Hash, func() (any, error) {
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			return nil, files.Put(file.Hash, func(out io.Writer) error {
				stream, err := w.Master.Download(ctx, file, grpc.WaitForReady(true))
				if err == nil {
					err = api.ReceiveChunks(out, stream.Recv)
				}
				return err
			})
		})
		select {
		case result := <-done:
			if result.Err != nil {
				return rpc.Plain(ctx, result.Err)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_ = os.Remove(path) // from an earlier try
	return os.Symlink(cached, path)
}
