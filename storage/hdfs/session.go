package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
)

// session is a client of the library, for one call or one open file.
//
// The library has no retries, no contexts, and only one call at a time. So it never reaches a NameNode itself:
// its connection is a relay, which passes its requests to the nameService. A session thus costs no connection.
type session struct {
	*gohdfs.Client
	ctx    context.Context
	cancel context.CancelFunc
	system *system
	relay  *relay
}

func (s *system) newSession(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithCancel(ctx)
	se := &session{ctx: ctx, cancel: cancel, system: s, relay: &relay{ctx: ctx, system: s, renewed: time.Now()}}
	options := s.options
	options.NamenodeDialFunc = func(context.Context, string, string) (net.Conn, error) { return se.relay, nil }
	options.DatanodeDialFunc = se.dialDataNode
	var err error
	if se.Client, err = gohdfs.NewClient(options); err != nil {
		cancel()
		return nil, err
	}
	return se, nil
}

// inSession runs one call of the library.
func inSession[T any](ctx context.Context, s *system, call func(*session) (T, error)) (result T, err error) {
	se, err := s.newSession(ctx)
	if err != nil {
		return result, err
	}
	defer se.close()
	result, err = call(se)
	return result, se.explain(err)
}

// close also ends the session's connections to DataNodes, some of which the library forgets.
func (se *session) close() {
	se.cancel()
	se.Close()
}

func (se *session) dialDataNode(_ context.Context, network, address string) (net.Conn, error) {
	conn, err := se.system.settings.dataNodes.DialContext(se.ctx, network, address)
	if err != nil {
		return nil, err
	}
	return boundConn{Conn: conn, unbind: context.AfterFunc(se.ctx, func() { conn.Close() })}, nil
}

// boundConn is closed when a context ends.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// remoteError is an exception as the library reports it.
type remoteError interface {
	error
	gohdfs.Error
}

// explain gives an error of the library its cause again. The library's text leaves out the NameNode's reason.
func (se *session) explain(err error) error {
	if err == nil {
		return nil
	}
	cause := se.ctx.Err()
	if remote, ok := errors.AsType[remoteError](err); ok && cause == nil {
		cause = &exception{class: remote.Exception(), trace: remote.Message()}
	}
	if cause == nil {
		return err
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: named.Op, Path: named.Path, Err: cause}
	}
	return cause
}
