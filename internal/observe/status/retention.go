package status

import (
	"cmp"
	"slices"
	"time"
)

const (
	// keptExtremes is how many of its slowest tasks, and of those with the most rows, a stage keeps in any case.
	keptExtremes = 50
	// keptFailures is how many of a stage's failed tasks keep their texts, and failureBudget is the memory for
	// those of all stages.
	keptFailures  = 1000
	failureBudget = 32 << 20
)

// keep adds a task to its stage's Attempts. Room is made by dropping the tasks of the oldest stages that have ended.
// A stage that finds no room keeps its first tasks, and of the later ones those that a person looks for: the running,
// the failed, the slowest and the largest.
func (a *Application) keep(s *Stage, t *Task) {
	if s.overflow > 0 || !a.makeRoom(s) {
		if s.overflow > 4*keptExtremes+2*(len(s.running)+len(s.Failures)) {
			a.thinOverflow(s)
		}
		s.overflow++
	}
	s.Attempts = append(s.Attempts, t)
	a.keptTasks++
}

func (a *Application) makeRoom(s *Stage) bool {
	for i := 0; a.keptTasks >= a.limits.Tasks && i < len(a.Stages); i++ {
		if old := a.Stages[i]; old != s && old.State != Active {
			a.dropTasks(old)
		}
	}
	return a.keptTasks < a.limits.Tasks
}

func (a *Application) dropTasks(s *Stage) {
	a.keptTasks -= len(s.Attempts)
	s.Dropped += len(s.Attempts)
	s.Attempts, s.overflow = nil, 0
}

func (a *Application) thinOverflow(s *Stage) {
	first := len(s.Attempts) - s.overflow
	overflow := s.Attempts[first:]
	notable := map[*Task]bool{}
	for _, t := range s.Failures {
		notable[t] = true
	}
	ended := slices.DeleteFunc(slices.Clone(overflow), func(t *Task) bool { return t.Ended.IsZero() })
	duration := func(t *Task) int64 { return int64(t.Duration(time.Time{})) }
	for _, measure := range []func(*Task) int64{duration, (*Task).Rows} {
		slices.SortFunc(ended, func(x, y *Task) int { return cmp.Compare(measure(y), measure(x)) })
		for _, t := range ended[:min(keptExtremes, len(ended))] {
			notable[t] = true
		}
	}
	kept := slices.DeleteFunc(overflow, func(t *Task) bool { return !t.Ended.IsZero() && !notable[t] })
	dropped := s.overflow - len(kept)
	s.Attempts, s.overflow = s.Attempts[:first+len(kept)], len(kept)
	s.Dropped += dropped
	a.keptTasks -= dropped
}

// takeBack removes a task that never ran. It is among the latest, since it did not wait for long.
func (a *Application) takeBack(s *Stage, t *Task) {
	for i, kept := range slices.Backward(s.Attempts) {
		if kept == t {
			if i >= len(s.Attempts)-s.overflow {
				s.overflow--
			}
			s.Attempts = slices.Delete(s.Attempts, i, i+1)
			a.keptTasks--
			return
		}
	}
	s.Dropped--
}

// keepFailure adds a task to its stage's Failures. Older stages give way first, and then the middle of this stage's
// list: the first failures show how the trouble began, and the last are those that ended the job.
func (a *Application) keepFailure(s *Stage, t *Task) {
	s.Failures = append(s.Failures, t)
	a.failureBytes += t.failureSize()
	for i := 0; a.failureBytes > failureBudget && i < len(a.Stages); i++ {
		if old := a.Stages[i]; old != s {
			a.dropFailures(old)
		}
	}
	for len(s.Failures) > keptFailures || a.failureBytes > failureBudget && len(s.Failures) > 2 {
		middle := len(s.Failures) / 2
		a.dropTexts(s.Failures[middle])
		s.Failures = slices.Delete(s.Failures, middle, middle+1)
	}
}

func (a *Application) dropFailures(s *Stage) {
	for _, t := range s.Failures {
		a.dropTexts(t)
	}
	s.Failures = nil
}

func (a *Application) dropTexts(t *Task) {
	a.failureBytes -= t.failureSize()
	t.Reason, t.Stack = "", ""
}

func (t *Task) failureSize() int {
	const taskSize = 400 // roughly
	return taskSize + len(t.Reason) + len(t.Stack)
}
