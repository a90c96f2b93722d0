package sched

import (
	"slices"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
)

// TaskSet is one attempt of a stage.
type TaskSet struct {
	Stage, Attempt int
	Job            int // the lower goes first under FIFO
	Pool           string
	Partitions     []int
	// Locations is nil, or gives for each of Partitions where it would rather run.
	Locations [][]lineage.Location
}

// stage is what a stage's task sets share. It lasts until the last of its attempts has ended.
type stage struct {
	id       int
	live     *taskSet   // nil if no attempt of the stage may launch tasks
	sets     []*taskSet // the live one, and the zombies that still run something
	attempts int        // killed ones included
	grants   map[int]*grant
}

// taskSet is Spark's TaskSetManager. A zombie launches nothing, but its running tasks may still succeed.
type taskSet struct {
	TaskSet
	stage *stage
	pool  *pool

	tasks       []taskState
	byPartition map[int]int32 // built when first needed
	done        int
	parked      int
	paused      int
	running     []*attempt // not those that were killed

	pending, copies queue
	delay           delay
	bars            setBars
	durations       median
	turn            turn
	streak          int // of quick tasks
	alarms          alarms
	explained       wait // what was last reported
}

type taskState struct {
	running  [2]*attempt // an original and its copy, in either order; not those that were killed
	index    int32
	launches int32
	failures int32
	status   status
	reach    levelSet // while it is queued: the levels at which a live executor could run it
}

type status uint8

const (
	unqueued   status = iota // it is running
	queued                   // in taskSet.pending
	copyQueued               // it is running, and in taskSet.copies
	parked                   // it waits for another attempt's commit
	paused                   // it waits for the time of its retry
	done
)

// other returns one of the task's running attempts, or nil.
func (t *taskState) other() *attempt {
	if t.running[0] != nil {
		return t.running[0]
	}
	return t.running[1]
}

func (set *taskSet) isZombie() bool { return set.stage.live != set }

func (set *taskSet) hasQueued() bool { return set.pending.size+set.copies.size > 0 }

func (set *taskSet) taskOf(partition int) *taskState {
	if set.byPartition == nil {
		set.byPartition = make(map[int]int32, len(set.Partitions))
		for i, p := range set.Partitions {
			set.byPartition[p] = int32(i)
		}
	}
	if i, ok := set.byPartition[partition]; ok {
		return &set.tasks[i]
	}
	return nil
}

// Submit queues a stage attempt's tasks, and returns the name of their pool. Earlier attempts become zombies.
func (s *Scheduler) Submit(tasks TaskSet) string {
	s.suspend(s.stages[tasks.Stage])
	st := s.stages[tasks.Stage]
	if st == nil {
		st = &stage{id: tasks.Stage}
		s.stages[st.id] = st
	}
	set := &taskSet{TaskSet: tasks, stage: st, pool: s.pool(tasks.Pool), tasks: make([]taskState, len(tasks.Partitions))}
	st.live, st.sets, s.live = set, append(st.sets, set), append(s.live, set)
	for i := range slices.Backward(set.tasks) {
		set.tasks[i].index = int32(i)
		s.queueWhenDue(set, &set.tasks[i])
	}
	set.delay.restart(event.ProcessLocal, s.log.Now())
	return set.pool.Name
}

// Unfinished returns how many tasks of a stage's live attempt have yet to succeed.
func (s *Scheduler) Unfinished(stageID int) int {
	if st := s.stages[stageID]; st != nil && st.live != nil {
		return len(st.live.tasks) - st.live.done
	}
	return 0
}

// Occupies reports whether a stage has tasks to launch, or attempts in slots, even killed ones.
func (s *Scheduler) Occupies(stageID int) bool { return s.stages[stageID] != nil }

// Redo queues a partition again whose output was lost, if the stage's live attempt has finished it.
func (s *Scheduler) Redo(stageID, partition int) {
	st := s.stages[stageID]
	if st == nil || st.live == nil {
		return
	}
	if t := st.live.taskOf(partition); t != nil && t.status == done {
		s.setStatus(st.live, t, queued)
		s.log.Emit(event.TaskResubmitted{At: s.log.At(), Stage: stageID, StageAttempt: st.live.Attempt, Partition: partition})
	}
}

// Complete ends a stage's live attempt, all of whose tasks have succeeded. Zombies run on.
func (s *Scheduler) Complete(stageID int) {
	if st := s.stages[stageID]; st != nil && st.live != nil {
		set := st.live
		s.suspend(st)
		s.chargeApplication(set)
	}
}

// Cancel kills all of a stage's attempts. Nothing more is heard of them.
func (s *Scheduler) Cancel(stageID int, reason string) {
	st := s.stages[stageID]
	if st == nil {
		return
	}
	s.suspend(st)
	for _, set := range slices.Clone(st.sets) {
		for _, a := range slices.Clone(set.running) {
			s.kill(a, reason)
		}
	}
	s.tidy(st)
}

// suspend makes a stage's live set a zombie.
func (s *Scheduler) suspend(st *stage) {
	if st == nil || st.live == nil {
		return
	}
	s.live = slices.DeleteFunc(s.live, func(set *taskSet) bool { return set == st.live })
	st.live = nil
	s.tidy(st)
}

// tidy drops the zombies that run nothing, and the stage if nothing is left of it.
func (s *Scheduler) tidy(st *stage) {
	st.sets = slices.DeleteFunc(st.sets, func(set *taskSet) bool { return set.isZombie() && len(set.running) == 0 })
	if len(st.sets) == 0 && st.attempts == 0 {
		delete(s.stages, st.id)
	}
}
