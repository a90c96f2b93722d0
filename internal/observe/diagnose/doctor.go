// Package diagnose says why stages are slow, or were, from the application's events alone.
package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/status"
)

const (
	// keptFindings bounds the memory of a long application. The cheapest go first.
	keptFindings = 100
	// A running stage with more than manyTasks is examined at most once in lookAgainAfter, however often a page asks.
	manyTasks      = 5000
	lookAgainAfter = 2 * time.Second
)

// Doctor examines stages when they end, and running ones when it is asked.
type Doctor struct {
	app      *status.Application
	minCost  time.Duration
	findings []Finding // of the stages that have ended
	running  map[attempt]*watch
	shuffles shuffles
	computed map[int]*computations // by RDD
	samples  map[int]*sortSample   // by the RDD that is sorted
}

type attempt struct{ stage, number int }

// watch is what the doctor notes of a running stage attempt, beyond its status.
type watch struct {
	retries  retries
	lookedAt time.Time
	findings []Finding // at that look
}

// New returns a doctor for app. It reports no fault of a finished stage that cost less than minCost.
func New(app *status.Application, minCost time.Duration) *Doctor {
	return &Doctor{
		app: app, minCost: minCost, running: map[attempt]*watch{}, shuffles: newShuffles(),
		computed: map[int]*computations{}, samples: map[int]*sortSample{},
	}
}

// Observe takes each event after the application has.
func (d *Doctor) Observe(e event.Event) {
	switch e := e.(type) {
	case event.StageSubmitted:
		d.running[attempt{e.Stage.ID, e.Attempt}] = new(watch)
	case event.TaskEnded:
		if s := d.app.Stage(e.Attempt.Stage, e.Attempt.StageAttempt); s != nil {
			d.shuffles.taskEnded(s.Shuffle, &e)
		}
		if w := d.running[attempt{e.Attempt.Stage, e.Attempt.StageAttempt}]; w != nil {
			w.retries.taskEnded(&e)
		}
	case event.TasksWaiting:
		if w := d.running[attempt{e.Stage, e.StageAttempt}]; w != nil {
			w.retries.tasksWaiting(e)
		}
	case event.StageCompleted:
		d.stageEnded(e)
	case event.Unpersisted:
		delete(d.shuffles.behindCache, e.RDD)
	}
}

func (d *Doctor) stageEnded(e event.StageCompleted) {
	key := attempt{e.Stage.ID, e.Attempt}
	s, w := d.app.Stage(key.stage, key.number), d.running[key]
	delete(d.running, key)
	if len(d.running) > len(d.app.Stages) { // their ends were lost
		maps.DeleteFunc(d.running, func(key attempt, _ *watch) bool { return d.app.Stage(key.stage, key.number) == nil })
	}
	if s == nil || w == nil {
		return
	}
	for _, f := range d.examine(s, w, e.Time) {
		d.findings = merge(d.findings, f)
	}
	if e.Failure == "" {
		d.shuffles.stageSucceeded(d.app, s, e.Output)
	}
}

// examine applies the rules to a stage attempt as it is at a moment.
func (d *Doctor) examine(s *status.Stage, w *watch, now time.Time) (found []Finding) {
	wall, finished := status.Elapsed(s.Started, s.Ended, now), s.State == status.Complete
	// Small losses add up over an iterative job, but not those of the smallest stages.
	if finished && wall < d.minCost/10 || s.Slots == 0 {
		return nil
	}
	c := newChart(d.app, s, now)
	rules := []func(*chart) *Finding{d.skew, slowExecutor, spilling, w.retries.finding}
	if finished { // these compare the stage's time with that of all its tasks
		rules = append(rules, wastedSpeculation, tooFewPartitions, tooManyPartitions, localityWait, d.recomputing, d.sampledTwice)
	}
	for _, rule := range rules {
		if f := rule(c); f != nil && (f.Foreseen || f.Cost > 0 && f.Cost >= wall/10) {
			f.Where = cmp.Or(f.Where, human.Call(s.Name, s.Site))
			f.Stage, f.Attempt, f.Stages, f.worst = s.ID, s.Attempt, 1, f.Cost
			f.Running = s.Ended.IsZero()
			found = append(found, *f)
		}
	}
	return found
}

// merge adds the finding of one stage to those of others, and keeps the costliest first.
func merge(findings []Finding, f Finding) []Finding {
	same := func(old Finding) bool { return old.Kind == f.Kind && old.Where == f.Where && old.Running == f.Running }
	if i := slices.IndexFunc(findings, same); i < 0 {
		findings = append(findings, f)
	} else {
		old := &findings[i]
		cost, stages, foreseen := old.Cost+f.Cost, old.Stages+1, old.Foreseen || f.Foreseen
		if f.worst > old.worst || f.Kind == Recomputing {
			*old = f
		}
		old.Cost, old.Stages, old.Foreseen = cost, stages, foreseen
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Cost, a.Cost) })
	return findings[:min(len(findings), keptFindings)]
}

// Findings returns those that matter: first those of running stages, and then the others, each the costliest first.
func (d *Doctor) Findings(now time.Time) []Finding {
	var findings []Finding
	for key, w := range d.running {
		s := d.app.Stage(key.stage, key.number)
		if s == nil {
			continue
		}
		if len(s.Attempts) <= manyTasks || now.Sub(w.lookedAt) >= lookAgainAfter {
			w.findings, w.lookedAt = d.examine(s, w, now), now
		}
		findings = append(findings, w.findings...)
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Stage, b.Stage), cmp.Compare(a.Kind, b.Kind))
	})
	findings = append(findings, d.findings...)
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Cost < d.minCost && !f.Foreseen })
}
