package ship

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
)

type noDatabase struct{ driver.Connector }

type store struct{ shards map[string]*shard }

type shard struct{ db *sql.DB }

func (s *store) size() int { return len(s.shards) }

type dataset struct{ node *datasetNode }

type datasetNode struct {
	_  DriverOnly
	id int
}

// here pairs f with the line that it is written on.
func here(f func() int) placed {
	_, _, line, _ := runtime.Caller(1)
	return placed{f, line}
}

type placed struct {
	f    func() int
	line int
}

func TestRefusalsSayWhereAndWhatToDo(t *testing.T) {
	db := sql.OpenDB(noDatabase{})
	defer db.Close()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, other := &store{map[string]*shard{"eu": {db: db}}}, dataset{&datasetNode{id: 1}}
	for _, c := range []struct {
		placed
		want string
	}{
		{here(func() int { return db.Stats().Idle }), "a *sql.DB: " + string(causeDatabase)},
		{here(func() int { return s.size() }), `a *sql.DB in (*ship.store).shards["eu"].db: ` + string(causeDatabase)},
		{here(s.size), `a *sql.DB in (*ship.store).shards["eu"].db: ` + string(causeDatabase)},
		{here(func() int { return len(listener.Addr().String()) }), "a *net.TCPListener in (net.Listener).(*net.TCPListener): " + string(causeFile)},
		{here(func() int { return len(ctx.Done()) }), "a *context.cancelCtx in (context.Context).(*context.cancelCtx): " + string(causeContext)},
		{here(func() int { return other.node.id }), "a ship.dataset: " + string(causeDriverOnly)},
	} {
		_, err := Pack[any](c.placed)
		want := fmt.Sprintf("func at refusal_test.go:%d captures %s", c.line, c.want)
		if _, ok := errors.AsType[*Refusal](err); !ok || err.Error() != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestRefusalOfAValueThatNoFuncHolds(t *testing.T) {
	_, err := Pack[any]([]chain{{}, {done: make(chan int)}})
	if want := "the value holds a chan int in ([]ship.chain)[1].done: "; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s…", err, want)
	}
}

func TestCopiedBuilderIsRefused(t *testing.T) {
	original := new(strings.Builder)
	original.WriteString("text")
	if _, err := Pack([]strings.Builder{*original}); err == nil || !strings.Contains(err.Error(), string(causeCopiedBuilder)) {
		t.Errorf("got %v", err)
	}
}
