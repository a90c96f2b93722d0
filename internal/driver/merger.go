package driver

import (
	"fmt"
	"time"

	"github.com/flint/flint/internal/mailbox"
)

// merger runs the user's merge functions in order and off the loop. Jobs' ends queue behind them.
type merger struct {
	apply func(updates []byte)
	warn  func(string)
	queue *mailbox.Box[func()]
	done  chan struct{}
}

func newMerger(apply func([]byte), warn func(string)) *merger {
	return &merger{apply: apply, warn: warn, queue: mailbox.New[func()](), done: make(chan struct{})}
}

func (m *merger) run() {
	defer close(m.done)
	for step := range m.queue.All() {
		step()
	}
}

func (m *merger) merge(updates []byte) {
	m.queue.Put(func() {
		defer func() {
			if r := recover(); r != nil {
				m.warn(fmt.Sprint("an accumulator's merge function panicked, so a task's updates are missing: ", r))
			}
		}()
		m.apply(updates)
	})
}

// then calls step once the updates so far are merged.
func (m *merger) then(step func()) { m.queue.Put(step) }

func (m *merger) stop() {
	m.queue.Close()
	select {
	case <-m.done:
	case <-time.After(patience):
	}
}
