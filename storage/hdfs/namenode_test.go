package hdfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/testing/proctest"
)

// fakeNameNode lets tests wait out Hadoop's default pauses on a fake clock. Those that wait call the nameService
// without the library, whose lock would stop that clock.
type fakeNameNode struct {
	awayUntil time.Time
	// answer returns the class of an exception, "freeze", or "" for a success.
	answer func(address string, request packet) string

	mu    sync.Mutex
	calls map[string][]packet // by method
}

func quietSettings(values map[string]string) *conf.Settings {
	values["spark.log.level"] = "OFF"
	return conf.Trust(values)
}

func (f *fakeNameNode) system(t *testing.T, addresses ...string) *system {
	s, err := newSystem("unused", quietSettings(map[string]string{}))
	proctest.Must(t, err)
	f.calls = map[string][]packet{}
	s.names.addresses = addresses
	s.names.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		if time.Now().Before(f.awayUntil) {
			return nil, syscall.ECONNREFUSED
		}
		near, far := net.Pipe()
		go f.serve(address, far)
		t.Cleanup(func() { near.Close() })
		return s.settings.nameNodes.Watch(near), nil
	}
	return s
}

func (f *fakeNameNode) serve(address string, conn net.Conn) {
	_, _ = io.CopyN(io.Discard, conn, int64(len(preamble))) // the next read reports a failure
	for {
		request, err := readPacket(conn)
		if err != nil {
			return
		}
		if request.callID() == handshakeCallID {
			continue
		}
		f.mu.Lock()
		f.calls[request.method()] = append(f.calls[request.method()], request)
		var class string
		if f.answer != nil {
			class = f.answer(address, request)
		}
		f.mu.Unlock()
		switch class {
		case "freeze":
		case "":
			_, _ = conn.Write(newReply(request.callID(), fakeResults[request.method()], nil)) // the same
		default:
			_, _ = conn.Write(newReply(request.callID(), nil, &exception{class: "org.apache." + class, trace: "the reason\n\tat Java"})) // the same
		}
	}
}

func (f *fakeNameNode) callsOf(method string) []packet {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[method]
}

// fakeResults have only the fields that the protocol requires.
var fakeResults = map[string]message{
	"getServerDefaults": message{}.withBytes(1, message{}.withNumber(1, 1<<20).withNumber(2, 512).withNumber(3, 1).withNumber(4, 1).withNumber(5, 1)),
	"create": message{}.withBytes(1, message{}.withNumber(1, 2).withString(2, "").withNumber(3, 0).withBytes(4, message{}.withNumber(1, 0)).
		withString(5, "").withString(6, "").withNumber(7, 0).withNumber(8, 0)),
	"complete": message{}.withBool(1, true),
}

func TestByDefaultACallOutlastsAMinuteWithoutANameNode(t *testing.T) {
	for range 20 { // the pauses are random
		synctest.Test(t, func(t *testing.T) {
			fake := &fakeNameNode{awayUntil: time.Now().Add(time.Minute)}
			proctest.Must(t, fake.system(t, "a").Rename(t.Context(), "/from", "/to"))
			if calls := len(fake.callsOf("rename2")); calls != 1 {
				t.Errorf("the NameNode got %d renames", calls)
			}
		})
	}
}

func TestALongerOutageNamesItsSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeNameNode{awayUntil: time.Now().Add(time.Hour)}
		err := fake.system(t, "a:1").Remove(t.Context(), "/file")
		for _, mention := range []string{"/file", "NameNode at a:1", "refused", "16 tries", "spark.hadoop.dfs.client.failover.max.attempts"} {
			if err == nil || !strings.Contains(err.Error(), mention) {
				t.Errorf("got %v; want an error that mentions %q", err, mention)
			}
		}
	})
}

func TestTheSameRequestGoesFromAFrozenNameNodeToTheActiveOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		states := map[string]string{"frozen": "freeze", "standby": "StandbyException"}
		fake := &fakeNameNode{answer: func(address string, _ packet) string { return states[address] }}
		s := fake.system(t, "frozen", "standby", "active")
		proctest.Must(t, s.Rename(t.Context(), "/from", "/to"))
		proctest.Must(t, s.Rename(t.Context(), "/from", "/to"))
		calls := fake.callsOf("rename2")
		if len(calls) != 4 || !bytes.Equal(calls[0], calls[2]) || calls[2].callID() == calls[3].callID() {
			t.Errorf("got the requests %q", calls)
		}
	})
}

func TestACallToAFrozenNameNodeEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeNameNode{answer: func(string, packet) string { return "freeze" }}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		start := time.Now()
		if _, err := fake.system(t, "a").ReadDir(ctx, "/"); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestExceptionsThatAskForARetryGetOne(t *testing.T) {
	for class, wantCalls := range map[string]int{
		"NotReplicatedYetException": 6, "RetriableException": 11, "SafeModeException": 11, "DSQuotaExceededException": 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			fake := &fakeNameNode{answer: func(string, packet) string { return class }}
			_, err := fake.system(t, "a").names.call(t.Context(), "addBlock", nil)
			if calls := len(fake.callsOf("addBlock")); calls != wantCalls || err == nil || !strings.Contains(err.Error(), "the reason ("+class+")") {
				t.Errorf("%s: got %v after %d calls", class, err, calls)
			}
		})
	}
}

func TestAWriteGoesOnAfterNotReplicatedYet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		classes := []string{"NotReplicatedYetException", "DSQuotaExceededException"}
		fake := &fakeNameNode{}
		fake.answer = func(_ string, request packet) string {
			if request.method() != "addBlock" {
				return ""
			}
			return classes[len(fake.calls["addBlock"])-1]
		}
		w, err := fake.system(t, "a").Create(t.Context(), "/file")
		proctest.Must(t, err)
		_, err = w.Write([]byte("x"))
		if w.Abort(); err == nil || !strings.Contains(err.Error(), "/file: the reason (DSQuota") || len(fake.callsOf("delete")) != 1 {
			t.Errorf("got %v, and %d deletes", err, len(fake.callsOf("delete")))
		}
	})
}

func TestAnIdleFileKeepsItsLeaseForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := &fakeNameNode{}
		w, err := fake.system(t, "a").Create(t.Context(), "/file")
		proctest.Must(t, err)
		time.Sleep(time.Hour + time.Second)
		proctest.Must(t, w.Close())
		time.Sleep(time.Hour)
		if renewals := len(fake.callsOf("renewLease")); renewals != 120 {
			t.Errorf("the lease was renewed %d times", renewals)
		}
	})
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for key, value := range map[string]string{
		"dfs.replication": "0", "dfs.blocksize": "1000", "dfs.client.socket-timeout": "soon", "ipc.client.rpc-timeout.ms": "-1",
	} {
		_, err := newSystem("unused", quietSettings(map[string]string{"spark.hadoop." + key: value}))
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
