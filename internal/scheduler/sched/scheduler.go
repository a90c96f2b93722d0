// Package sched is the task scheduler: it decides which attempt runs in which slot, and when.
//
// It is a pure state machine. The stage scheduler gives it task sets and reads its notices; the
// time comes from the event recorder. Each policy has its own file: pools, locality, retries,
// pauses, exclusion, speculation, commit and liveness.
package sched

import (
	"math/rand/v2"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Scheduler is the task scheduler's state.
type Scheduler struct {
	config Config
	log    *event.Recorder
	random *rand.Rand
	jitter *rand.Rand // apart from random, so that pauses do not change where tasks run

	cluster cluster
	bars    applicationBars
	pools   map[string]*pool

	stages      map[int]*stage
	live        []*taskSet // the sets that may launch tasks, oldest first
	attempts    map[task.ID]*attempt
	nextAttempt task.ID
	retryTimes  retryTimes
	dying       []*attempt // in the order of their kills; some may have ended since
	disputes    []*grant   // in the order of their first denials; some may have been settled since

	offerAll bool // the next round offers every free slot, not only those just freed
	round    round

	nextSilence, nextSpeculation, nextRelaxation time.Time // zero if there is none

	notices   []Notice
	noticed   int // how many of them have been read
	decisions Decisions
}

// New returns a scheduler with no executor and no task.
func New(config Config, log *event.Recorder) *Scheduler {
	config.TaskCPUs = max(1, config.TaskCPUs)
	if config.Local {
		config.HeartbeatTimeout = 0
		config.Exclusion = Exclusion{}
	}
	return &Scheduler{
		config: config, log: log,
		random: rand.New(rand.NewPCG(config.Seed, 0)), jitter: rand.New(rand.NewPCG(config.Seed^config.JitterSeed, 1)),
		cluster: newCluster(), bars: newApplicationBars(), pools: newPools(config),
		stages: map[int]*stage{}, attempts: map[task.ID]*attempt{}, retryTimes: retryTimes{},
	}
}

// NextNotice returns the oldest notice that has not been read.
func (s *Scheduler) NextNotice() (Notice, bool) {
	if s.noticed == len(s.notices) {
		clear(s.notices)
		s.notices, s.noticed = s.notices[:0], 0
		return Notice{}, false
	}
	s.noticed++
	return s.notices[s.noticed-1], true
}

// Decide fills the free slots with attempts of the given epoch, and returns all decisions since its last call.
func (s *Scheduler) Decide(epoch int64) Decisions {
	s.offerSlots(epoch)
	s.fillBacklogs(epoch)
	for s.relaxLocality() {
		s.offerSlots(epoch)
	}
	s.planSpeculation()
	s.explainWaits()
	decisions := s.decisions
	s.decisions = Decisions{}
	return decisions
}

// Tick acts on the deadlines that have passed. Locality waits end in Decide.
func (s *Scheduler) Tick() {
	s.expireSilent()
	s.reap()
	s.expireGrants()
	s.expireBars()
	for _, set := range s.live {
		s.endPauses(set)
		s.endRests(set)
	}
	s.speculate()
}

// Deadline returns when Tick is next needed, or the zero time.
func (s *Scheduler) Deadline() time.Time {
	first := Earliest(s.nextSilence, s.nextSpeculation, s.nextRelaxation, s.nextReaping(), s.nextGrantExpiry(), s.bars.nextExpiry())
	for _, set := range s.live {
		first = Earliest(first, s.nextRetry(set), set.nextRestEnd())
	}
	return first
}

// Earliest returns the first of some deadlines, where the zero time means none.
func Earliest(deadlines ...time.Time) (first time.Time) {
	for _, deadline := range deadlines {
		if !deadline.IsZero() && (first.IsZero() || deadline.Before(first)) {
			first = deadline
		}
	}
	return first
}

func (s *Scheduler) due(deadline time.Time) bool {
	return !deadline.IsZero() && !deadline.After(s.log.Now())
}
