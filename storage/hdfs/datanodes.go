package hdfs

import (
	"context"
	"maps"
	"net"
	"strconv"
	"sync"
	"time"
)

const (
	// exclusionTime is Hadoop's, and about as long as a NameNode takes to notice a DataNode's death.
	exclusionTime = 10 * time.Minute
	probeTimeout  = 2 * time.Second
)

// deadNodes keeps new blocks away from DataNodes that a write has found dead. The NameNode would go on choosing them,
// and so fail one attempt of a task after another.
type deadNodes struct {
	mu    sync.Mutex
	nodes map[string]deadNode // by address
}

type deadNode struct {
	info  message // a DatanodeInfoProto
	since time.Time
}

func (d *deadNodes) add(address string, info message) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.nodes == nil {
		d.nodes = map[string]deadNode{}
	}
	d.nodes[address] = deadNode{info: info, since: time.Now()}
}

func (d *deadNodes) list() (infos []message) {
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.nodes, func(_ string, node deadNode) bool { return time.Since(node.since) > exclusionTime })
	for _, node := range d.nodes {
		infos = append(infos, node.info)
	}
	return infos
}

// findDead tries each DataNode of a pipeline that has failed, since the library does not say which one it was.
func (s *system) findDead(ctx context.Context, pipeline []message) {
	const id, ipAddress, hostName, transferPort = 1, 1, 2, 4
	for _, info := range pipeline {
		node := info.nested(id)
		host := node.text(ipAddress)
		if s.options.UseDatanodeHostname {
			host = node.text(hostName)
		}
		address := net.JoinHostPort(host, strconv.FormatUint(node.number(transferPort), 10))
		conn, err := (&net.Dialer{Timeout: probeTimeout}).DialContext(ctx, "tcp", address)
		if err == nil {
			conn.Close()
		} else if ctx.Err() == nil {
			s.dead.add(address, info)
		}
	}
}
