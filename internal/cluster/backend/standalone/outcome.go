package standalone

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/model/event"
)

const (
	// newsWait is how long an action's return waits for the master to hear that it failed.
	newsWait = 500 * time.Millisecond
	// longestReason bounds what the master stores of an error.
	longestReason = 4 << 10
)

var _ backend.Informed = (*cluster)(nil)

var states = map[event.Outcome]api.State{
	event.Succeeded: api.State_FINISHED,
	event.Failed:    api.State_FAILED,
	event.Killed:    api.State_KILLED,
	event.Unknown:   api.State_UNKNOWN,
}

// SetOutcome implements backend.Informed.
func (c *cluster) SetOutcome(outcome event.Outcome, reason string) {
	var ending *api.Ending
	if outcome != event.Unknown || reason != "" {
		ending = &api.Ending{
			Application: c.config.ID, State: states[outcome], Reason: api.Shorten(reason, longestReason), Time: time.Now().UnixNano(),
		}
	}
	c.mu.Lock()
	c.ending = ending
	c.mu.Unlock()
	if outcome == event.Succeeded {
		return // Close follows, and tells the master
	}
	// The program may well exit on the error, as log.Fatal does, and not close its context.
	c.Touch()
	for deadline := time.Now().Add(newsWait); c.hasNews() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// hasNews reports whether the master is within reach and has yet to hear the ending.
func (c *cluster) hasNews() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.linked && c.Failure() == nil && !proto.Equal(c.heard, c.ending)
}

// relayEnding leaves the ending with the application's workers, for a master that does not answer.
func (c *cluster) relayEnding() {
	c.mu.Lock()
	ending, workers := c.ending, c.workers
	c.mu.Unlock()
	if ending == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), api.Heartbeat)
	defer cancel()
	var calls sync.WaitGroup
	for _, address := range workers {
		calls.Go(func() {
			if conn, err := c.master.Credentials.Dial(address); err == nil {
				defer conn.Close()
				_, _ = api.NewRelayClient(conn).Keep(ctx, ending) // if none hears, the master says that it does not know
			}
		})
	}
	calls.Wait()
}

// endedByMaster is the error of an application that the master has ended.
func endedByMaster(app *api.Application) error {
	reason := "the master ended the application: " + app.Message
	if app.State == api.State_KILLED {
		return backend.KilledError{Reason: reason}
	}
	return errors.New(reason)
}
