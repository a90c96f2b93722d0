package sched

import (
	"fmt"
	"time"

	"github.com/flint/flint/internal/model/task"
)

// grant is the right to commit a partition. It lasts until its holder ends, through stage retries and kills.
type grant struct {
	holder   *attempt
	disputed time.Time // when another attempt was first denied, or zero
}

// LiveAttempt returns an attempt that is running and has not been killed.
func (s *Scheduler) LiveAttempt(id task.ID) (task.Attempt, bool) {
	a := s.attempts[id]
	if a == nil || a.killed {
		return task.Attempt{}, false
	}
	return a.Attempt, true
}

// CanCommit grants the right to commit to the first attempt that asks. Once the partition is done
// its other attempts have been killed, and so are denied.
func (s *Scheduler) CanCommit(id task.ID) bool {
	a := s.attempts[id]
	if a == nil || a.killed {
		return false
	}
	st := a.set.stage
	g := st.grants[a.Partition]
	if g == nil {
		if st.grants == nil {
			st.grants = map[int]*grant{}
		}
		st.grants[a.Partition] = &grant{holder: a}
		return true
	}
	if g.holder != a && g.disputed.IsZero() {
		g.disputed = s.log.Now()
		if s.config.CommitTimeout > 0 {
			s.disputes = append(s.disputes, g)
		}
	}
	return g.holder == a
}

func (st *stage) isDisputed(partition int) bool {
	g := st.grants[partition]
	return g != nil && !g.disputed.IsZero()
}

// releaseGrant passes on the right of an attempt that has ended, and wakes the task that waits for it.
func (s *Scheduler) releaseGrant(a *attempt) {
	st := a.set.stage
	if g := st.grants[a.Partition]; g == nil || g.holder != a {
		return
	}
	delete(st.grants, a.Partition)
	if set := st.live; set != nil && set.parked > 0 {
		if t := set.taskOf(a.Partition); t != nil && t.status == parked {
			s.queueWhenDue(set, t)
		}
	}
}

func (s *Scheduler) nextGrantExpiry() time.Time {
	for len(s.disputes) > 0 && (s.disputes[0].holder.ended || s.disputes[0].holder.killed) {
		s.disputes[0], s.disputes = nil, s.disputes[1:]
	}
	if len(s.disputes) == 0 {
		return time.Time{}
	}
	return s.disputes[0].disputed.Add(s.config.CommitTimeout)
}

// expireGrants kills the holders that keep others waiting for too long.
func (s *Scheduler) expireGrants() {
	for s.due(s.nextGrantExpiry()) {
		holder := s.disputes[0].holder
		s.kill(holder, fmt.Sprintf("it kept the right to commit for over %v", s.config.CommitTimeout))
		s.retry(holder.set, holder.task)
	}
}
