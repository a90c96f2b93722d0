package faultproxy

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/flint/flint/internal/testing/proctest"
)

func echoServer(t *testing.T) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	proctest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn) // until the proxy ends it
			}()
		}
	}()
	return listener.Addr().String()
}

func echo(conn net.Conn, text string) error {
	_, writeErr := conn.Write([]byte(text))
	_, readErr := io.ReadFull(conn, make([]byte, len(text)))
	return errors.Join(writeErr, readErr)
}

func TestOutagesOfTCP(t *testing.T) {
	p := NewTCP(t, echoServer(t))
	connect := func() (net.Conn, error) {
		conn, err := net.Dial("tcp", p.Addr())
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { conn.Close() })
		return conn, echo(conn, "hello")
	}
	working := func() net.Conn {
		conn, err := connect()
		proctest.Must(t, err)
		return conn
	}

	conn := working()
	p.Cut()
	if echo(conn, "x") == nil {
		t.Error("a connection outlived Cut")
	}

	conn = working()
	p.Refuse()
	if _, err := connect(); err == nil || echo(conn, "x") == nil || p.Refused() != 1 {
		t.Errorf("a connection worked during Refuse, or %d were counted", p.Refused())
	}
	p.Restore()

	conn = working()
	p.Freeze()
	proctest.Must(t, conn.SetReadDeadline(time.Now().Add(20*time.Millisecond)))
	if err := echo(conn, "x"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a frozen connection gave %v", err)
	}
	p.Restore()
	proctest.Must(t, conn.SetReadDeadline(time.Time{}))
	_, err := conn.Read(make([]byte, 1)) // what was held back
	proctest.Must(t, err)

	answered := make(chan bool, 1)
	p.LoseAnswerTo("commit", func() { answered <- true })
	proctest.Must(t, echo(conn, "other"))
	if echo(conn, "commit") == nil || len(answered) == 0 {
		t.Error("the answer arrived, or the server never gave one")
	}
}
