package sched

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

// Load is how much work there is, and where.
type Load struct {
	Pending       int // tasks that wait for a slot, speculative copies included; not those that pause before a retry
	PendingCopies int // the speculative ones among them
	Running       int // attempts that hold a slot, speculative and killed ones included
	Executors     []ExecutorLoad
}

// ExecutorLoad is what a live executor is used for.
type ExecutorLoad struct {
	Executor  task.Executor
	Running   int
	IdleSince time.Time // zero while it runs something

	// The stage scheduler fills these in.
	CachedBlocks int
	MapOutputs   int // those that are still registered
}

// Load lists the executors oldest first. Its cost does not depend on the number of tasks.
func (s *Scheduler) Load() Load {
	load := Load{Running: len(s.attempts), Executors: make([]ExecutorLoad, len(s.cluster.executors))}
	for _, set := range s.live {
		load.Pending += set.pending.size + set.copies.size
		load.PendingCopies += set.copies.size
	}
	for i, e := range s.cluster.executors {
		load.Executors[i] = ExecutorLoad{Executor: e.Executor, Running: len(e.attempts)}
		if len(e.attempts) == 0 {
			load.Executors[i].IdleSince = e.idleSince
		}
	}
	return load
}
