// Package faultproxy has proxies on loopback that stand before a real server, and give its clients the faults
// that the server itself gives too rarely to test. Each ends with its test.
package faultproxy

import (
	"bytes"
	"net"
	"sync"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// TCP is a proxy for any protocol, which can make its server seem away. Any goroutine may call its methods.
type TCP struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond
	links    map[*link]bool
	refusing bool
	frozen   bool
	refused  int
	trap     *trap
	watcher  func()
}

// link is a client's connection, with the proxy's own to the server.
type link struct {
	client, server net.Conn
	doomed         *trap // ends the link in place of its next answer
}

type trap struct {
	request []byte
	then    func()
}

// NewTCP starts a proxy for the server at an address.
func NewTCP(t testing.TB, target string) *TCP { return NewTCPAt(t, "127.0.0.1:0", target) }

// NewTCPAt is NewTCP with a given address to listen at.
func NewTCPAt(t testing.TB, address, target string) *TCP {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	proctest.Must(t, err)
	p := &TCP{listener: listener, target: target, links: map[*link]bool{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(p.accept)
	t.Cleanup(func() {
		listener.Close()
		p.Refuse()
		p.running.Wait()
	})
	return p
}

// Addr returns the host and port for clients.
func (p *TCP) Addr() string { return p.listener.Addr().String() }

// Cut resets the open connections. New ones work.
func (p *TCP) Cut() { p.change(p.cutAll) }

// Refuse resets the open connections and all new ones, until Restore. The proxy keeps its port meanwhile.
func (p *TCP) Refuse() {
	p.change(func() {
		p.refusing = true
		p.cutAll()
	})
}

// Freeze holds back all bytes until Restore, while connections stay open and new ones are accepted.
// As with a server that was paused, what was sent meanwhile arrives afterwards.
func (p *TCP) Freeze() { p.change(func() { p.frozen = true }) }

// Restore ends Refuse and Freeze.
func (p *TCP) Restore() { p.change(func() { p.refusing, p.frozen = false, false }) }

// Reset ends all faults, those that are still to come too. Bytes that Freeze has held back never arrive.
func (p *TCP) Reset() {
	p.change(func() {
		for l := range p.links {
			if p.frozen || l.doomed != nil {
				p.cut(l)
			}
		}
		p.refusing, p.frozen, p.trap = false, false, nil
	})
}

// OnRequest has watch called whenever bytes come from a client. A fault that it starts strikes those very bytes.
func (p *TCP) OnRequest(watch func()) { p.change(func() { p.watcher = watch }) }

// LoseAnswerTo lets the next request that holds some text reach the server. When its answer comes,
// the proxy calls then, and resets the connection. The text must arrive in one read, as a small request does.
func (p *TCP) LoseAnswerTo(text string, then func()) {
	p.change(func() { p.trap = &trap{request: []byte(text), then: then} })
}

// Refused returns how many connections have been refused.
func (p *TCP) Refused() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused
}

func (p *TCP) change(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	p.changed.Broadcast()
}

func (p *TCP) cutAll() {
	for l := range p.links {
		p.cut(l)
	}
}

func (p *TCP) cut(l *link) {
	delete(p.links, l)
	reset(l.client)
	l.server.Close()
}

func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0) // it may be closed already
	conn.Close()
}

func (p *TCP) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(client) })
	}
}

func (p *TCP) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		reset(client)
		return
	}
	l := &link{client: client, server: server}
	p.change(func() {
		p.links[l] = true
		if p.refusing {
			p.refused++
			p.cut(l)
		}
	})
	var directions sync.WaitGroup
	directions.Go(func() { p.forward(l, client, server) })
	p.forward(l, server, client)
	directions.Wait()
	p.change(func() { delete(p.links, l) })
	client.Close()
	server.Close()
}

// forward copies one direction, and then passes on its end.
func (p *TCP) forward(l *link, from, to net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if from == l.client && n > 0 {
			p.announce()
		}
		if sprung := p.admit(l, from, buffer[:n]); sprung != nil {
			sprung.then()
			p.change(func() { p.cut(l) })
			return
		}
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			_ = to.(*net.TCPConn).CloseWrite() // it may be closed already
			return
		}
	}
}

func (p *TCP) announce() {
	p.mu.Lock()
	watch := p.watcher
	p.mu.Unlock()
	if watch != nil {
		watch()
	}
}

// admit waits while the proxy is frozen. It returns a trap if the bytes are an answer that is to be lost.
func (p *TCP) admit(l *link, from net.Conn, data []byte) *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.frozen && p.links[l] {
		p.changed.Wait()
	}
	if from == l.server {
		return l.doomed
	}
	if p.trap != nil && len(data) > 0 && bytes.Contains(data, p.trap.request) {
		l.doomed = p.trap
		p.trap = nil
	}
	return nil
}
