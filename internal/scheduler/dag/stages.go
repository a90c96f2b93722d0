package dag

import (
	"fmt"
	"slices"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/scheduler/sched"
)

// stage lasts while some job may need it.
type stage struct {
	*Stage
	info     *event.Stage
	pipeline []*lineage.RDD // parents first
	shuffle  *shuffle       // nil in a result stage
	// placeholder says that the stage only stands for a shuffle that is written. It has no pipeline and no parents.
	placeholder bool
	provenances map[*lineage.RDD]*provenance

	parents, children []*stage
	jobs              []*job // oldest first

	state       state
	awaits      map[*stage]bool // while waiting
	nextAttempt int
	launches    int
	ranForJobs  int // jobs with a lower id than this saw it run

	failures  int          // attempts in a row that failed
	unfetched map[int]bool // shuffles that its tasks tried to read, whatever the cache seems to hold
}

type state uint8

const (
	idle    state = iota // finished, or not asked for
	waiting              // for its parents
	running
	failed // it will be resubmitted after a delay
	dropped
)

// submit starts an idle stage or, if it must wait, its missing ancestors.
func (d *Scheduler) submit(root *stage) {
	for stack := []*stage{root}; len(stack) > 0; {
		st := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; st.state != idle {
			continue
		}
		if d.needsLineage(st) {
			d.planAgainLater(st)
			continue
		}
		missing := d.missingParents(st)
		if len(missing) == 0 {
			d.launch(st)
			continue
		}
		st.state, st.awaits = waiting, make(map[*stage]bool, len(missing))
		for _, parent := range slices.Backward(missing) {
			st.awaits[parent], stack = true, append(stack, parent)
		}
	}
}

// launch makes a task set of a stage's missing partitions.
func (d *Scheduler) launch(st *stage) {
	if limit := max(d.config.MaxAttempts, d.config.MaxConsecutiveAttempts); st.launches >= limit {
		d.abort(st, JobError{Kind: StageFailed, Partition: -1, Attempts: st.launches, Message: fmt.Sprintf(
			"%s has run %d times, which is the limit of spark.stage.maxAttempts", st, st.launches)})
		return
	}
	oldest := st.jobs[0]
	set := sched.TaskSet{Stage: st.ID, Attempt: st.nextAttempt, Job: oldest.id, Pool: oldest.Pool}
	if st.shuffle != nil {
		set.Partitions = st.shuffle.missingMaps()
	} else {
		set.Partitions = oldest.undelivered()
	}
	var err error
	if set.Locations, err = d.preferredLocations(st, set.Partitions); err != nil {
		d.abort(st, JobError{Kind: Invalid, Partition: -1, Message: fmt.Sprintf("%s cannot be placed: %v", st, err)})
		return
	}
	st.state = running
	st.nextAttempt++
	st.launches++
	pool := d.tasks.Submit(set)
	d.log.Emit(event.StageSubmitted{
		At: d.log.At(), Stage: st.info, Attempt: set.Attempt, Tasks: len(set.Partitions), Job: oldest.id, Pool: pool,
	})
}

// stop makes a stage idle. If an attempt was running, it has ended with failure, which is empty for a success.
func (d *Scheduler) stop(st *stage, failure string) {
	if st.state == running {
		st.ranForJobs = d.nextJob
		completed := event.StageCompleted{At: d.log.At(), Stage: st.info, Attempt: st.nextAttempt - 1, Failure: failure}
		if st.shuffle != nil && failure == "" {
			completed.Output = st.shuffle.outputs.Spread()
		}
		d.log.Emit(completed)
	}
	st.state, st.awaits = idle, nil
}

// cancel stops a stage and kills its attempts, zombies included.
func (d *Scheduler) cancel(st *stage, reason string) {
	d.tasks.Cancel(st.ID, reason)
	d.stop(st, reason)
}

// complete ends a stage attempt that has nothing left to do.
func (d *Scheduler) complete(st *stage) {
	d.stop(st, "")
	d.tasks.Complete(st.ID)
	st.failures, st.unfetched = 0, nil
}

// abort fails the jobs that are waiting for a stage. Those that had skipped it go on.
func (d *Scheduler) abort(st *stage, err JobError) {
	err.Stage = st.ID
	var doomed []*job
	d.cancel(st, err.Message)
	st.failures = 0
	for blocked := []*stage{st}; len(blocked) > 0; blocked = blocked[1:] {
		doomed = append(doomed, blocked[0].finalFor()...)
		for _, child := range blocked[0].children {
			if child.awaits[blocked[0]] {
				d.cancel(child, err.Message)
				blocked = append(blocked, child)
			}
		}
	}
	slices.SortFunc(doomed, compareJobs)
	for _, j := range doomed {
		d.endJob(j, new(err))
	}
}

// finalFor returns the jobs that end with this stage.
func (st *stage) finalFor() []*job {
	return slices.DeleteFunc(slices.Clone(st.jobs), func(j *job) bool { return j.final() != st })
}

// drop forgets a stage that no job needs. Its map outputs stay registered.
func (d *Scheduler) drop(st *stage, reason string) {
	d.cancel(st, reason)
	st.state = dropped
	delete(d.stages, st.ID)
	d.tasks.Forget(st.ID)
	d.failed = slices.DeleteFunc(d.failed, func(other *stage) bool { return other == st })
	for _, parent := range st.parents {
		parent.children = slices.DeleteFunc(parent.children, func(child *stage) bool { return child == st })
	}
	if st.launches > 0 {
		d.draining = append(d.draining, st)
		d.decisions.DroppedStages = append(d.decisions.DroppedStages, st.ID)
	}
	if sh := st.shuffle; sh != nil {
		if sh.stage = nil; sh.released {
			d.outputs.forget(sh)
		}
	}
}

func (st *stage) String() string {
	if st.info.Site == "" {
		return fmt.Sprintf("stage %d (%s)", st.ID, st.info.Name)
	}
	return fmt.Sprintf("stage %d (%s at %s)", st.ID, st.info.Name, st.info.Site)
}
