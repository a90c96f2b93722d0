package dag

import (
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
)

// Job is an action's request for work.
type Job struct {
	RDD *lineage.RDD
	// Partitions lists those of RDD to compute, each at most once. With none the job ends at once.
	Partitions []int
	// Action is the packed code that a result task feeds a partition into.
	Action []byte
	// Shuffle, if set, makes this a map-stage job: it only writes this shuffle of RDD, which is the
	// dependency's Parent, and ends with the statuses. Partitions and Action are not used.
	Shuffle *lineage.Shuffle

	Name, Site  string // the action and the line that called it
	Pool, Group string
	Description string
	Choices     []lineage.Choice // how the result stage was adapted to the sizes of its input

	// Retractable says that the driver only holds the results until the job ends. After a rerun
	// that differs they are delivered again. Any other job that has delivered a result fails then.
	Retractable bool
	// Continues, if not zero, is the Generation of an earlier job of the same action, whose results
	// have left. This job fails if a shuffle that it reads has changed since then.
	Continues Generation
}

// Generation is a moment in the history of reruns that differed.
type Generation int64

// Stage is a stage's code. One pointer serves all its attempts, and what it points to never changes.
type Stage struct {
	ID      int
	RDD     *lineage.RDD
	Shuffle *lineage.Shuffle // what a map stage writes; nil in a result stage
	Job     int              // of a result stage
	Action  []byte           // a result stage's Job.Action
	// CacheOnly has the RDDs whose partitions tasks must find cached. The stage does not include their lineage.
	CacheOnly map[*lineage.RDD]bool
}

// Result is one partition's result. A retractable job may get an index again: the later replaces the earlier.
type Result struct {
	Job     int
	Index   int     // in Job.Partitions
	Attempt task.ID // that gave it
	Value   []byte
}

// Update is accumulator updates to be merged. Each partition of a stage gives at most one, and a shuffle counts as
// one stage however many jobs recompute it. Those from computing a cached block come apart, once for the block.
type Update struct {
	Stage, Partition int
	Jobs             []int // that need the stage, and fail if the updates cannot be merged
	Accumulators     []byte
}

// JobEnd is a job's last word. Nothing is delivered for it afterwards.
type JobEnd struct {
	Job        int
	Err        *JobError       // nil if it succeeded
	Generation Generation      // for the Continues of the action's next job
	MapOutputs task.MapOutputs // of a map-stage job that succeeded
}
