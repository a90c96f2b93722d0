//go:build integration

package sqlsink_test

import (
	"bytes"
	"net"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/sqlsink"
)

// lostAnswers has the server commit each partition, and cuts the connection before the task hears of it.
func lostAnswers(d database) {
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(d.Source)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	proctest.Must(d, err)
	defer proxy.Close()
	var cut atomic.Int32
	go func() {
		for {
			client, err := proxy.Accept()
			if err != nil {
				return
			}
			go relayUntilCommit(client, address, &cut)
		}
	}()
	proxied := sqlsink.Database{Driver: d.Driver, Source: strings.Replace(d.Source, address, proxy.Addr().String(), 1)}
	sc := d.context("local[2]", map[string]string{"spark.task.maxFailures": "1"})
	d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(sc, rowCount, nil), proxied, "numbers", "load"))
	if cut.Load() != partitions {
		d.Errorf("%d answers were lost; want one for each partition", cut.Load())
	}
}

// relayUntilCommit drops the answer to a commit that follows a marker.
func relayUntilCommit(client net.Conn, address string, cut *atomic.Int32) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var committing atomic.Bool
	go func() {
		defer server.Close()
		marked := false
		relay(server, client, func(request []byte) bool {
			marked = marked || bytes.Contains(request, []byte("INSERT INTO flint_transactions"))
			if marked && bytes.Contains(bytes.ToUpper(request), []byte("COMMIT")) && !bytes.Contains(request, []byte("committed_at")) {
				committing.Store(true)
			}
			return true
		})
	}()
	relay(client, server, func([]byte) bool {
		if committing.Load() {
			cut.Add(1)
			return false
		}
		return true
	})
}

// relay passes on what it reads, for as long as allow agrees.
func relay(to, from net.Conn, allow func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !allow(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
