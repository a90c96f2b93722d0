package sched

import (
	"math"

	"github.com/flint/flint/internal/model/task"
)

// rareShare is how unlikely an executor's share of the failures must be to be laid to it. It is far below
// coincidence, because the question comes up for every executor at each of its failures.
const rareShare = 1e-6

// shares finds a flaky executor: one that succeeds too often to have a long streak, but has far more of a stage
// attempt's failures than of its work. It counts from the first failure on.
type shares struct {
	all        share
	byExecutor map[*executor]*share
}

type share struct {
	successes, failures int
	// occasions counts the failures that no one outage can have caused together: between any two of them,
	// a task began and succeeded.
	occasions    int
	lastOccasion task.ID // the next attempt to be launched at that time
}

func (h *shares) of(e *executor) *share {
	if h.byExecutor == nil {
		h.byExecutor = map[*executor]*share{}
	}
	if h.byExecutor[e] == nil {
		h.byExecutor[e] = &share{}
	}
	return h.byExecutor[e]
}

func (h *shares) noteSuccess(a *attempt) {
	if h.all.failures > 0 {
		h.all.successes++
		h.of(a.executor).successes++
	}
}

func (h *shares) noteFailure(a *attempt, now task.ID) {
	own := h.of(a.executor)
	h.all.failures++
	own.failures++
	if own.occasions == 0 || a.newestWinner >= own.lastOccasion {
		own.occasions++
		own.lastOccasion = now
	}
}

// blames reports whether an executor's failures are its own fault. To be safe, it sets only that executor's
// occasions against all the failures of the others.
func (h *shares) blames(e *executor) bool {
	own := h.of(e)
	here, elsewhere := float64(own.occasions), float64(h.all.failures-own.failures)
	ofFailures := here / (here + elsewhere)
	ofWork := (float64(own.successes) + here) / (float64(h.all.successes) + here + elsewhere)
	if own.occasions < shortestStreak || ofFailures <= ofWork {
		return false
	}
	// This is the logarithm of Chernoff's bound on the tail of a binomial distribution.
	logChance := here * math.Log(ofWork/ofFailures)
	if elsewhere > 0 {
		logChance += elsewhere * math.Log((1-ofWork)/(1-ofFailures))
	}
	return logChance <= math.Log(rareShare)
}
