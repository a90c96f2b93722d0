package retry

import (
	"context"
	"net"
	"time"
)

// writeStep is the most that has to get through within one time-out, so that a slow link does not pass for a dead one.
const writeStep = 256 << 10

// Dialer makes connections that cannot hang. A time-out of zero is none.
type Dialer struct {
	Connect time.Duration
	// Silence is how long a read or a write may wait without progress. The time between them does not count,
	// so a connection may lie idle for any time.
	Silence time.Duration
}

// DialContext is net.Dialer's.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: d.Connect}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return d.Watch(conn), nil
}

// Watch puts the time-out for silence on a connection.
func (d Dialer) Watch(conn net.Conn) net.Conn {
	if d.Silence <= 0 {
		return conn
	}
	return watchedConn{Conn: conn, silence: d.Silence}
}

type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.silence)) // the read reports a connection that has closed
	return c.Conn.Read(p)
}

// Write also gives more time to a read that waits, since the answer to a long request comes only after it.
func (c watchedConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		_ = c.SetDeadline(time.Now().Add(c.silence)) // the write reports a connection that has closed
		var n int
		n, err = c.Conn.Write(p[written:min(written+writeStep, len(p))])
		written += n
	}
	return written, err
}
