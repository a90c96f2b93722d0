package event

import (
	"fmt"

	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
)

// JobStarted reports a submitted job.
type JobStarted struct {
	At
	Job         int
	Name, Site  string // the action and the line that called it
	Pool, Group string
	Description string   // the program's own words for it, if any
	Stages      []*Stage // all that it may need, parents first; the last is its own
}

// JobEnded reports that a job succeeded, or failed or was cancelled with Err.
type JobEnded struct {
	At
	Job       int
	Err       error
	Cancelled bool
}

// Stage describes a stage. All events about one stage share one description.
type Stage struct {
	ID         int
	Name, Site string // of the action, or of a map stage's last RDD
	Tasks      int    // its partitions, whether or not they need computing
	Shuffle    int    // the shuffle that it writes, or NoShuffle
	Parents    []int  // stage ids
	RDDs       []RDD  // those that it pipelines, parents first

	Choices []lineage.Choice // how it was adapted to the sizes of its input
}

// NoShuffle is a result stage's Stage.Shuffle.
const NoShuffle = -1

// RDD describes one step of a stage.
type RDD struct {
	ID         int
	Name, Site string
	Partitions int
	Level      lineage.Level
	Parents    []int // RDD ids, in this stage or across a shuffle
}

// StageSubmitted reports the start of a stage attempt.
type StageSubmitted struct {
	At
	Stage   *Stage
	Attempt int
	Tasks   int // the partitions that were missing
	Job     int // the oldest job that needs it, which gives it its priority and pool
	Pool    string
}

// StageCompleted reports the end of a stage attempt. Some of its tasks may end later.
type StageCompleted struct {
	At
	Stage   *Stage
	Attempt int
	Failure string      // empty if the attempt succeeded
	Output  task.Spread // of the shuffle that it has finished writing, if any
}

// JobHasEnded returns the Failure of a stage attempt that was stopped, through no fault of its own, because the last
// job that needed it had ended. Event logs hold this text, so it must not change.
func JobHasEnded(job int) string { return fmt.Sprintf("job %d has ended", job) }

// JobReplanned reports that a running job has new stages, because data that its plan counted on is gone.
type JobReplanned struct {
	At
	Job    int
	Stages []*Stage // parents first
}

// StageSkipped reports, just before JobEnded, a stage that a successful job did not have to run.
type StageSkipped struct {
	At
	Stage *Stage
	Job   int
}

// RolledBack reports that a map task's rerun gave other rows than its first run,
// so that everything that read the shuffle is redone.
type RolledBack struct {
	At
	Shuffle, Map int
	Shuffles     []int // later shuffles whose outputs were discarded
	Jobs         []int // jobs that withdrew delivered results
}
