package sched

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

const (
	// shortestStreak is the fewest failures in a row that can show an executor to be bad. A task that fails
	// frees its slot early, so a few passing errors often fall on one executor.
	shortestStreak = 4
	// coincidence is how unlikely a streak must be, if errors strike all executors alike, to be laid to its executor.
	coincidence = 0.01
)

// evidence tells a bad executor from errors that strike every executor alike. Each stage attempt gathers its own,
// and so does the application.
//
// Spark counts an executor's failures and looks no further, so a short outage bars every executor that it touches.
// Here an executor is at fault only if its tasks fail one after another, and neither of these explains that:
//
//   - An outage. It is ruled out when a task starts and succeeds elsewhere between two of the failures.
//   - Errors that are scattered at random. They are ruled out when the streak is too long for the rate
//     at which tasks fail on the other executors.
type evidence struct {
	streaks   map[*executor]*streak
	successes int

	// A passing failure is one that a success on the same executor has followed.
	passing   int
	passingOn map[*executor]int
}

// streak is the failures on an executor since its last success.
//
// Its moments are given as the ID of the next attempt to be launched. Attempts with that ID or more began afterwards.
type streak struct {
	length int // in distinct tasks

	stage       int     // whose tasks can be witnesses: another stage may not use what is down
	began       task.ID // the first failure in that stage
	lastFailure task.ID
	witnessed   bool    // an attempt began after that first failure, and succeeded elsewhere
	witnessedAt task.ID // the end of the first such attempt
	confirmed   bool    // an attempt began after that, and failed here

	// Only a stage attempt's streaks make their executors rest.
	rests     int
	restUntil time.Time // zero unless it is resting
}

// noteFailure adds a failure to its executor's streak. A task that fails there again, and so is not new, does not lengthen it.
func (v *evidence) noteFailure(a *attempt, isNew bool, now task.ID) *streak {
	if v.streaks == nil {
		v.streaks = map[*executor]*streak{}
		v.passingOn = map[*executor]int{}
	}
	run := v.streaks[a.executor]
	if run == nil {
		run = &streak{stage: a.Stage, began: now}
		v.streaks[a.executor] = run
	}
	if isNew {
		run.length++
	}
	run.lastFailure = now
	switch {
	case run.witnessed:
		run.confirmed = run.confirmed || a.ID >= run.witnessedAt
	case run.stage != a.Stage:
		run.stage, run.began = a.Stage, now
	}
	return run
}

// noteSuccess ends the streak of the attempt's executor, and makes the attempt a witness against the others.
func (v *evidence) noteSuccess(a *attempt, now task.ID) {
	v.successes++
	for e, run := range v.streaks {
		switch {
		case e == a.executor:
			v.passing += run.length
			v.passingOn[e] += run.length
			delete(v.streaks, e)
		case !run.witnessed && run.stage == a.Stage && a.ID >= run.began:
			run.witnessed, run.witnessedAt = true, now
		}
	}
}

// forget drops what is known against an executor.
func (v *evidence) forget(e *executor) {
	delete(v.streaks, e)
	delete(v.passingOn, e)
}

// blames reports whether an executor's failures are its own fault.
func (v *evidence) blames(e *executor) bool {
	run := v.streaks[e]
	if run == nil || !run.confirmed || run.length < shortestStreak {
		return false
	}
	// Laplace's rule of succession gives the chance of each further failure, from the failures and attempts so far.
	failures := float64(v.passing-v.passingOn[e]) + 1
	attempts := failures + float64(v.successes) + 1
	// Any of the failures might have begun such a streak, and the question comes up again with each of them.
	chance := failures * failures
	for i := 1; i < run.length && chance > coincidence; i++ {
		chance *= (failures + float64(i)) / (attempts + float64(i))
	}
	return chance <= coincidence
}
