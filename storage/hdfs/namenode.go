package hdfs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/flint/flint/internal/files/retry"
)

// idleConnections is how many are kept for later calls.
const idleConnections = 4

var errLastBlockPending = errors.New("the NameNode has not heard of the file's last block from enough DataNodes")

// nameService sends calls to whichever of a file system's NameNodes is active, and repeats them through an outage.
//
// A repeat is the very same packet, with the same ids of the client and the call. NameNodes remember by those ids
// which changes they have made, even over a restart or a failover, and give the first outcome again. So a create,
// a rename or a delete whose answer was lost takes effect once, as with Hadoop's own client.
type nameService struct {
	addresses []string
	user      string
	settings  *settings
	dial      func(ctx context.Context, network, address string) (net.Conn, error)

	clientID   []byte
	lastCallID atomic.Int32
	answered   atomic.Bool // ever

	mu     sync.Mutex
	active int        // an index of addresses
	idle   []net.Conn // to the active NameNode
}

func newNameService(addresses []string, user string, s *settings) *nameService {
	const idLength = 16
	return &nameService{addresses: addresses, user: user, settings: s, dial: s.nameNodes.DialContext, clientID: []byte(rand.Text()[:idLength])}
}

// call makes a call of Flint's own, and returns its result.
func (n *nameService) call(ctx context.Context, method string, arguments message) (message, error) {
	reply, err := n.send(ctx, newRequest(n.clientID, n.lastCallID.Add(1), method, arguments))
	if err != nil {
		return nil, err
	}
	return reply.result(), nil
}

// send returns the reply to a request if that is a success. What the NameNode threw for good is an *exception.
func (n *nameService) send(ctx context.Context, request packet) (reply packet, err error) {
	caller := retry.Caller{PolicyFor: n.policyFor, LogLevel: n.settings.logLevel}
	err = caller.Do(ctx, func() (err error) {
		reply, err = n.try(ctx, request)
		if err == nil && request.method() == "complete" && reply.result().number(1) == 0 {
			return errLastBlockPending
		}
		return err
	})
	return reply, err
}

func (n *nameService) policyFor(err error) *retry.Policy {
	if errors.Is(err, errLastBlockPending) {
		return &closing
	}
	if thrown, ok := errors.AsType[*exception](err); ok {
		switch thrown.name() {
		case "StandbyException", "ObserverRetryOnActiveException":
			return &n.settings.failover
		case "RetriableException", "SafeModeException":
			return &n.settings.notReady
		case "NotReplicatedYetException":
			return &n.settings.replicating
		}
		return nil
	}
	// One name among several may be gone with its machine. A lone one that has never answered is more likely misspelt.
	lookup, ok := errors.AsType[*net.DNSError](err)
	if errors.Is(err, errNotRPC) || ok && lookup.IsNotFound && len(n.addresses) == 1 && !n.answered.Load() {
		return nil
	}
	return &n.settings.failover
}

// try sends a request once. If the NameNode is away or is not the active one, the next try goes to another.
func (n *nameService) try(ctx context.Context, request packet) (packet, error) {
	index, conn := n.take()
	var reply packet
	var err error
	if conn != nil {
		reply, err = n.exchange(ctx, index, conn, request)
	}
	// A NameNode closes connections that are idle, which says nothing of its health.
	if conn == nil || err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		reply, err = n.exchangeAnew(ctx, index, request)
	}
	if err == nil {
		n.answered.Store(true)
	}
	if err != nil {
		err = fmt.Errorf("cannot reach the NameNode at %s: %w", n.addresses[index], err)
	} else if thrown := reply.exception(); thrown != nil {
		err = thrown
	}
	if err != nil && ctx.Err() == nil && n.policyFor(err) == &n.settings.failover {
		n.failOver(index)
	}
	return reply, err
}

func (n *nameService) exchangeAnew(ctx context.Context, index int, request packet) (packet, error) {
	conn, err := n.dial(ctx, "tcp", n.addresses[index])
	if err != nil {
		return nil, err
	}
	return n.exchange(ctx, index, conn, append(handshake(n.clientID, n.user), request...))
}

// exchange takes over the connection.
func (n *nameService) exchange(ctx context.Context, index int, conn net.Conn, request []byte) (reply packet, err error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if _, err = conn.Write(request); err == nil {
		reply, err = readPacket(conn)
	}
	if reusable := stop() && err == nil && !reply.isFatal(); !reusable || !n.keep(index, conn) {
		conn.Close()
	}
	return reply, err
}

// take returns the NameNode that is thought to be active, and an idle connection to it if there is one.
func (n *nameService) take() (index int, conn net.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := len(n.idle) - 1; last >= 0 {
		conn = n.idle[last]
		n.idle = n.idle[:last]
	}
	return n.active, conn
}

func (n *nameService) keep(index int, conn net.Conn) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if index != n.active || len(n.idle) == idleConnections {
		return false
	}
	n.idle = append(n.idle, conn)
	return true
}

// failOver moves on from a NameNode, unless another call has done so already.
func (n *nameService) failOver(from int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if from != n.active {
		return
	}
	n.active = (from + 1) % len(n.addresses)
	for _, conn := range n.idle {
		conn.Close()
	}
	n.idle = nil
}
