package sched

import (
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
)

// place is an executor, or a whole host if executor is empty.
type place struct{ executor, host string }

// applicationBars is what is barred for every stage.
type applicationBars struct {
	failures map[place][]time.Time // of tasks, on executors that are not barred
	barred   map[place]bool
	expiries []expiry // soonest first
	evidence evidence
}

type expiry struct {
	place
	at time.Time
}

func newApplicationBars() applicationBars {
	return applicationBars{failures: map[place][]time.Time{}, barred: map[place]bool{}}
}

// chargeApplication counts the failures of a set that succeeded. Those of a set that did not are more likely the job's fault.
// The evidence against an executor may come from this set, or from many that were each too small to tell.
func (s *Scheduler) chargeApplication(set *taskSet) {
	config := &s.config.Exclusion
	if !config.Application {
		return
	}
	var charged []*executor
	for _, failure := range set.bars.distinct {
		e := failure.executor
		if where := (place{e.ID, e.Host}); !s.bars.barred[where] {
			s.bars.failures[where] = append(s.bars.failures[where], failure.at)
			if !slices.Contains(charged, e) {
				charged = append(charged, e)
			}
		}
	}
	for _, e := range charged {
		where := place{e.ID, e.Host}
		recent := slices.DeleteFunc(s.bars.failures[where], func(at time.Time) bool {
			return s.log.Now().Sub(at) > config.Timeout
		})
		s.bars.failures[where] = recent
		atFault := set.bars.atFault[e] || s.bars.evidence.blames(e)
		if atFault && len(recent) >= config.AppTasksPerExecutor {
			s.bars.evidence.forget(e) // it starts afresh when its bar expires
			s.barExecutor(where, len(recent))
		}
	}
}

// BlameSource bars the executor, or else its whole host, from which a map output could not be fetched.
func (s *Scheduler) BlameSource(executor, host string, wholeHost bool) {
	switch config := &s.config.Exclusion; {
	case !config.Application || !config.OnFetchFailure:
	case wholeHost:
		s.bar(place{host: host}, 1)
	default:
		s.barExecutor(place{executor, host}, 1)
	}
}

func (s *Scheduler) barExecutor(where place, failures int) {
	delete(s.bars.failures, where)
	s.bar(where, failures)
	onHost := 0 // dead executors count too
	for _, other := range s.bars.expiries {
		if other.host == where.host && other.executor != "" {
			onHost++
		}
	}
	if onHost >= s.config.Exclusion.AppExecutorsPerNode {
		s.bar(place{host: where.host}, onHost)
	}
}

func (s *Scheduler) bar(where place, failures int) {
	if s.bars.barred[where] {
		return
	}
	until := s.log.Now().Add(s.config.Exclusion.Timeout)
	s.bars.barred[where], s.bars.expiries = true, append(s.bars.expiries, expiry{where, until})
	s.placesChanged()
	s.log.Emit(event.Excluded{At: s.log.At(), Executor: where.executor, Host: where.host, Failures: failures, Until: until})
	if !s.config.Exclusion.KillExecutors {
		return
	}
	for _, e := range slices.Clone(s.cluster.executors) {
		if where == (place{e.ID, e.Host}) || where == (place{host: e.Host}) {
			s.giveUp(Loss{Executor: e.ID, Reason: event.Barred})
		}
	}
}

func (b *applicationBars) nextExpiry() time.Time {
	if len(b.expiries) == 0 {
		return time.Time{}
	}
	return b.expiries[0].at
}

func (s *Scheduler) expireBars() {
	for s.due(s.bars.nextExpiry()) {
		where := s.bars.expiries[0].place
		s.bars.expiries = s.bars.expiries[1:]
		delete(s.bars.barred, where)
		s.placesChanged()
		s.log.Emit(event.Unexcluded{At: s.log.At(), Executor: where.executor, Host: where.host})
	}
}
