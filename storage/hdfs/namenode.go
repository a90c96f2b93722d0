package hdfs

import (
	"context"
	"crypto/rand"
	"net"
	"sync/atomic"
	"time"
)

// nameService makes the calls that the library lacks, to whichever NameNode is active.
type nameService struct {
	addresses  []string
	user       string
	clientID   []byte
	lastCallID atomic.Int32
}

func newNameService(addresses []string, user string) *nameService {
	return &nameService{addresses: addresses, user: user, clientID: []byte(rand.Text()[:16])}
}

func (n *nameService) call(ctx context.Context, method string, arguments message) (err error) {
	request := newRequest(n.clientID, n.lastCallID.Add(1), method, arguments)
	for _, address := range n.addresses {
		var reply packet
		if reply, err = n.exchange(ctx, address, request); err != nil {
			continue
		}
		thrown := reply.exception()
		if thrown == nil {
			return nil
		}
		if err = thrown; thrown.name() != "StandbyException" {
			break
		}
	}
	return err
}

func (n *nameService) exchange(ctx context.Context, address string, request packet) (packet, error) {
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience)) // the write reports a connection that has closed
	if _, err := conn.Write(append(handshake(n.clientID, n.user), request...)); err != nil {
		return nil, err
	}
	return readPacket(conn)
}
