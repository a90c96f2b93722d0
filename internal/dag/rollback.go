package dag

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flint/flint/internal/event"
	"github.com/flint/flint/internal/task"
)

// differs reports whether a map task's rerun gave other rows than something may already have read.
func (sh *shuffle) differs(partition int, rerun *task.MapStatus) bool {
	return sh.exposed && sh.checksums[partition] != rerun.Checksum
}

// rollBack discards all that came from a shuffle whose rerun differed, in running and finished jobs
// alike: later shuffles, cached blocks, running attempts and results. Mixing old and new would lose or double rows.
func (d *Scheduler) rollBack(changed *shuffle, partition int) {
	d.generation++
	changed.changed = d.generation
	tainted := changed.descendants()
	report := event.RolledBack{At: d.log.At(), Shuffle: changed.id, Map: partition}
	var readers []*stage
	for _, id := range slices.Sorted(maps.Keys(tainted)) {
		sh := tainted[id]
		sh.exposed = false
		if sh != changed && len(d.outputs.unregister(sh, everyOutput)) > 0 {
			report.Shuffles = append(report.Shuffles, id)
		}
		if sh.stage != nil {
			readers = append(readers, sh.stage.children...)
		}
	}
	slices.SortFunc(readers, compareStages)
	readers = slices.Compact(readers)

	var doomed []*job
	for _, j := range changed.stage.jobs {
		switch {
		case j.Continues != 0 || j.count > 0 && !j.Retractable:
			doomed = append(doomed, j)
		case j.count > 0:
			j.withdraw()
			report.Jobs = append(report.Jobs, j.id)
		}
	}
	d.log.Emit(report)

	var interrupted []*stage
	for _, st := range readers {
		if st.state != idle {
			interrupted = append(interrupted, st)
		}
		d.cancel(st, fmt.Sprintf("a rerun changed shuffle %d", changed.id))
	}
	d.dropStaleBlocks(tainted, readers)
	for _, j := range doomed {
		d.endJob(j, rerunDiffered(changed.stage))
	}
	d.resubmit(interrupted, idle)
}

// descendants returns the shuffle and all that were computed from it, by id.
func (sh *shuffle) descendants() map[int]*shuffle {
	found := map[int]*shuffle{sh.id: sh}
	for next := []*shuffle{sh}; len(next) > 0; next = next[1:] {
		for id, reader := range next[0].readers {
			if found[id] == nil {
				found[id], next = reader, append(next, reader)
			}
		}
	}
	return found
}

// dropStaleBlocks names every RDD that the readers compute from the tainted shuffles, because
// a block may have been stored whose report is still on its way.
func (d *Scheduler) dropStaleBlocks(tainted map[int]*shuffle, readers []*stage) {
	stale := map[int]bool{}
	for _, st := range slices.Concat(readers, d.draining) {
		for _, rdd := range st.pipeline {
			for _, dep := range rdd.Deps {
				if dep.Shuffle != nil && tainted[dep.Shuffle.ID] != nil || dep.Shuffle == nil && stale[dep.Parent.ID] {
					stale[rdd.ID] = true
				}
			}
		}
	}
	for id, cached := range d.cache.rdds {
		if slices.ContainsFunc(cached.sources, func(source int) bool { return tainted[source] != nil }) {
			stale[id] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(stale)) {
		d.cache.dropBlocks(id)
		d.cache.suspectRDDs[id] = true
		d.decisions.StaleRDDs = append(d.decisions.StaleRDDs, id)
	}
	for _, e := range d.tasks.Executors() {
		if d.tasks.Stopping(e.ID) {
			d.cache.suspectExecutors[e.ID] = true
		}
	}
}

// checkContinuity refuses a job whose action has already handed out results from a shuffle that has changed since.
func (j *job) checkContinuity() *JobError {
	for _, st := range j.stages {
		if j.Continues != 0 && st.shuffle != nil && st.shuffle.changed > j.Continues {
			return rerunDiffered(st)
		}
	}
	return nil
}

func rerunDiffered(st *stage) *JobError {
	return &JobError{Kind: RerunDiffered, Stage: st.ID, Partition: -1, Message: fmt.Sprintf(
		"%s lost an output and gave other rows when it ran again, after results from its first run had been used: "+
			"make its functions repeatable, or save its rows and read them back", st)}
}
