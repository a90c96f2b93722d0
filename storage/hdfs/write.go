package hdfs

import (
	"cmp"
	"context"
	"io/fs"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/flint/flint/connector"
)

// abortTimeout keeps an outage from holding up a task that has failed. Its file goes with its folder then.
const abortTimeout = 10 * time.Second

// writer may stay idle for any time: the library sends heartbeats to the DataNodes, and its session renews the lease.
type writer struct {
	file    *gohdfs.FileWriter
	session *session
	path    string
	err     error // the first, after which the file cannot be whole
	ended   bool  // the session is closed
	settled bool  // the file is whole, or has been removed
}

func (s *system) Create(ctx context.Context, path string) (connector.FileWriter, error) {
	se, err := s.newSession(ctx)
	if err != nil {
		return nil, err
	}
	file, err := create(se, path)
	if err != nil {
		err = se.explain(err)
		se.close()
		return nil, err
	}
	return &writer{file: file, session: se, path: path}, nil
}

func create(se *session, path string) (*gohdfs.FileWriter, error) {
	defaults, err := se.ServerDefaults()
	if err != nil {
		return nil, err
	}
	chosen := se.system.settings
	return se.CreateFile(path, cmp.Or(chosen.replication, defaults.Replication), cmp.Or(chosen.blockSize, defaults.BlockSize), 0o644)
}

func (w *writer) Write(p []byte) (int, error) {
	// For no bytes the library would start a block, and an empty one can never be closed.
	if w.err != nil || len(p) == 0 {
		return 0, w.err
	}
	n, err := w.file.Write(p)
	return n, w.check(err)
}

// Flush sends on what is buffered, for others to read.
func (w *writer) Flush() error {
	if w.err != nil {
		return w.err
	}
	return w.check(w.file.Flush())
}

func (w *writer) Close() error {
	if w.settled && w.err == nil {
		return nil
	}
	if w.err == nil {
		w.settled = w.check(w.file.Close()) == nil
	}
	w.end()
	return w.err
}

// check ends a file at its first error, since some of its callers never abort it.
func (w *writer) check(err error) error {
	if err == nil {
		return nil
	}
	w.err = w.session.explain(err)
	if gohdfs.IsErrWritePipelineFailed(err) {
		w.session.system.findDead(w.session.ctx, w.session.relay.pipeline)
	}
	w.end()
	return w.err
}

func (w *writer) end() {
	if w.ended {
		return
	}
	w.ended = true
	w.session.cancel()
	_ = w.file.Abandon() // only to stop the library's goroutines; its call fails, now that the session is cancelled
	w.session.close()
}

func (w *writer) Abort() {
	if w.settled {
		return
	}
	w.settled = true
	w.err = cmp.Or(w.err, fs.ErrClosed)
	w.end()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.session.ctx), abortTimeout)
	defer cancel()
	_ = w.session.system.Remove(ctx, w.path) // see abortTimeout
}
