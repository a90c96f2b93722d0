package engine

import (
	"slices"
	"sync"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/model/task"
)

// A strand's metrics are plain fields, which only it may read. So it copies their counts to its attempt, under the
// attempt's lock, and the executor reads them there. It does so once for a full batch's worth of records, or after fewer
// if the last copy has been read, so that no record pays for a lock and a slow task is still up to date.

// Counts is what a running task has done so far.
type Counts = task.Counts

// meter is a strand's part in that.
type meter struct {
	unpublished int         // records since the last copy
	published   task.Counts // the last copy
	// reading has a func for each read in progress that adds to Metrics only at its end.
	reading []func(*task.Counts)
}

// Advance notes that so many records have passed.
func (t *Task) Advance(records int) {
	t.meter.unpublished += records
	if t.meter.unpublished >= batch.MaxLen || t.countsRead.Load() {
		t.publish()
	}
}

func (t *Task) publish() {
	counts := t.Metrics.Counts()
	for _, addTo := range t.meter.reading {
		addTo(&counts)
	}
	t.mu.Lock()
	t.counts.Add(counts, 1)
	t.counts.Add(t.meter.published, -1)
	t.mu.Unlock()
	t.meter.published, t.meter.unpublished = counts, 0
	if t.countsRead.Load() {
		t.countsRead.Store(false)
	}
}

// BeginRead makes a read's counts part of the task's progress until EndRead. addTo adds what Metrics lacks so far.
// It is called between batches, by whoever passes them on.
func (t *Task) BeginRead(addTo func(*task.Counts)) {
	t.meter.reading = append(t.meter.reading, addTo)
}

// EndRead ends the latest BeginRead. Metrics must have that read's counts by now.
func (t *Task) EndRead() {
	t.meter.reading = t.meter.reading[:len(t.meter.reading)-1]
	t.publish()
}

// Advancing returns a yield that counts its records towards the next copy, for a step that reads the task's input.
func (t *Task) Advancing(yield Yield) Yield {
	return func(b batch.Batch) error {
		t.Advance(b.Len)
		return yield(b)
	}
}

// runningAttempts is those of an engine.
type runningAttempts struct {
	mu  sync.Mutex
	all []*attempt
}

func (r *runningAttempts) add(a *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(r.all, a)
}

func (r *runningAttempts) remove(a *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = slices.DeleteFunc(r.all, func(other *attempt) bool { return other == a })
}

// Progress implements executor.Engine.
func (e *engine) Progress() (changed []task.Progress) {
	e.running.mu.Lock()
	defer e.running.mu.Unlock()
	for _, a := range e.running.all {
		a.mu.Lock()
		if a.counts != a.reported {
			a.reported = a.counts
			changed = append(changed, task.Progress{Attempt: a.ID, Stage: a.Stage, StageAttempt: a.StageAttempt, Counts: a.counts})
		}
		a.mu.Unlock()
		a.countsRead.Store(true)
	}
	return changed
}
