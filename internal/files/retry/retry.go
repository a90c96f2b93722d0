// Package retry is how every store outlasts an outage. A call that fails for a reason that may pass is repeated
// after a pause that doubles, with jitter, as Hadoop's clients do it. No call waits for ever on a silent server.
//
// A store says which of its errors may pass, and takes the numbers from Hadoop's settings for that store.
package retry

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// warnAfter is how long a call may keep failing before the user is told why the job stands still.
const warnAfter = 5 * time.Second

// Policy says how often, and after what pauses, one kind of failure is retried.
type Policy struct {
	Retries int
	Base    time.Duration // the first pause
	Cap     time.Duration // at which pauses stop growing
	// FirstAtOnce puts a retry without a pause before the others, for when it goes to another server or connection.
	FirstAtOnce bool
	// Setting is the key that raises Retries, if there is one.
	Setting string
}

// Pause returns the wait before a retry, counted from 0. It is between a half and one and a half of its nominal length,
// so that clients which failed together do not return together.
func (p *Policy) Pause(retry int) time.Duration {
	if p.FirstAtOnce {
		if retry == 0 {
			return 0
		}
		retry--
	}
	nominal := p.Base
	for ; retry > 0 && nominal < p.Cap; retry-- {
		nominal *= 2
	}
	return time.Duration(float64(min(nominal, p.Cap)) * (0.5 + rand.Float64()))
}

// Caller repeats the calls to one store.
type Caller struct {
	// HasWorked, unless it is nil, is set by the first call that succeeds.
	HasWorked *atomic.Bool

	// PolicyFor returns nil for an error that will not pass. Each policy counts its own retries.
	PolicyFor func(error) *Policy
	LogLevel  slog.Level
}

// Do calls try until it succeeds, fails for good, has used up a policy's retries, or ctx ends.
// try must be safe to repeat after a try that took effect and whose answer was lost.
func (c Caller) Do(ctx context.Context, try func() error) error {
	retries := map[*Policy]int{}
	start := time.Now()
	quiet := c.LogLevel > slog.LevelWarn
	for tries := 1; ctx.Err() == nil; tries++ {
		err := try()
		if err == nil {
			if c.HasWorked != nil {
				c.HasWorked.Store(true)
			}
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		policy := c.PolicyFor(err)
		if policy == nil {
			return err
		}
		if retries[policy] >= policy.Retries {
			return &ExhaustedError{last: err, tries: tries, spent: time.Since(start), setting: policy.Setting}
		}
		if !quiet && time.Since(start) >= warnAfter {
			slog.Warn("flint: a call to storage keeps failing, and is being retried", "error", err)
			quiet = true
		}
		select {
		case <-time.After(policy.Pause(retries[policy])):
			retries[policy]++
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// ExhaustedError says that an outage has lasted longer than the retries. It does not wrap the last error,
// since a connection's EOF or errno would pass for a file's.
type ExhaustedError struct {
	last    error
	tries   int
	spent   time.Duration
	setting string
}

func (e *ExhaustedError) Error() string {
	text := fmt.Sprintf("%v; gave up after %d tries in %v", e.last, e.tries, e.spent.Round(time.Millisecond))
	if e.setting == "" {
		return text
	}
	return fmt.Sprintf("%s (to wait longer, raise %s)", text, e.setting)
}
