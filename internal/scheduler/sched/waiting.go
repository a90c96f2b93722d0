package sched

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
)

// wait is why a set's tasks are not running.
type wait struct {
	reason    event.WaitReason
	paused    int
	nextRetry time.Time
}

// explainWaits reports each set whose reason for waiting has changed, or whose pauses have.
func (s *Scheduler) explainWaits() {
	unrivalled := s.unrivalled()
	for _, set := range s.live {
		before := set.explained
		now := wait{reason: s.waitReason(set, unrivalled), paused: set.paused, nextRetry: s.nextRetry(set)}
		set.explained = now
		// The launch of the last task shows that none waits, but only an event shows that a pause is over.
		if now != before && (now.reason != 0 || before.paused > 0) {
			s.log.Emit(event.TasksWaiting{
				At: s.log.At(), Stage: set.Stage, StageAttempt: set.Attempt,
				Pending: set.pending.size + set.parked + set.paused, Reason: now.reason,
				Paused: now.paused, NextRetry: now.nextRetry,
			})
		}
	}
}

// unrivalled returns the set that gets every slot that comes free, or nil if slots are being shared.
// Which of the sharers is first changes with each launch, and is not worth an event.
func (s *Scheduler) unrivalled() (leader *taskSet) {
	for _, set := range s.live {
		switch {
		case set.pending.size == 0:
		case leader == nil:
			leader = set
		case set.pool != leader.pool || set.pool.Mode == Fair:
			return nil
		case compareSets(set, leader) < 0:
			leader = set
		}
	}
	return leader
}

func (s *Scheduler) waitReason(set, unrivalled *taskSet) event.WaitReason {
	free := s.cluster.free
	switch {
	case set.pending.size == 0 && set.parked > 0:
		return event.ForCommit
	case set.pending.size == 0 && set.paused > 0:
		return event.ForRetry
	case set.pending.size == 0:
		return 0
	case len(free) == 0 && (set == unrivalled || len(s.attempts) == 0):
		return event.NoFreeSlot
	case len(free) == 0:
		return event.ForPoolShare
	case set.delay.level < event.Anywhere && slices.ContainsFunc(free, func(e *executor) bool { return s.isOpen(set, e) }):
		return event.ForLocality
	default:
		return event.ForExclusion
	}
}
