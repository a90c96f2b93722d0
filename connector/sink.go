package connector

import (
	"context"
	"iter"
)

// Sink takes rows of type T, with a commit in two phases. First each task stages a partition where no reader sees
// it, and returns a small message of type M, which must be a type that can be shuffled. Then the driver commits
// with one message for each partition. Flint calls the methods one at a time, on the driver, in this order:
//
//	Check, if the sink has it → Begin → the tasks' Write → Commit, if they succeed → Abort
//
// A sink is for one flint.Write at a time.
type Sink[T, M any] interface {
	// Name is as for a [Source].
	Name() string
	// Begin prepares for the write. If it fails, nothing else is called.
	Begin(ctx context.Context, job WriteJob) (WritePlan[T, M], error)
	// Commit makes the rows appear. It gets one message for each partition, in their order, however often tasks
	// were retried or speculated, or lost their executors. It is called at most once, and its error is the action's.
	Commit(ctx context.Context, messages []M) error
	// Abort discards what was staged and not committed. It is called whenever Begin has succeeded, even after a commit,
	// with the attempts that lost. If the job or Commit has failed, those are all the attempts. Its ctx is never cancelled.
	//
	// Flint first waits up to a second for killed attempts to end. One that takes longer should notice
	// that its own ctx has ended, and discard its work itself.
	// An error after a commit is only logged, since the rows are there.
	Abort(ctx context.Context, others []Aborted[M]) error
}

// Checker is a Sink that can refuse a write before Flint lists the input or runs a job to plan it.
type Checker interface {
	Check(ctx context.Context, settings Settings) error
}

// WriteJob is what a sink is told when it begins.
type WriteJob struct {
	Settings   Settings
	Partitions int
	InputFiles []string // that the rows come from
	Origins    []Origin // of the job's sources
	// RemoveOnExit has a local path removed when the application ends, even by SIGKILL, unless cancel is called first.
	RemoveOnExit func(path string) (cancel func(), err error)
}

// WritePlan says how to write to a sink.
type WritePlan[T, M any] struct {
	Writer Writer[T, M]
	// CommitsInTasks says that Write commits its partition itself, and sees to it that a second attempt adds nothing.
	// Flint then cannot take a partition back, so the job fails if a rerun changes rows that were written.
	CommitsInTasks bool
	// First lists partitions that must all be written before any other is begun. It needs CommitsInTasks.
	First []int
}

// Writer stages partitions, in tasks.
type Writer[T, M any] interface {
	// Write stages all of a partition's rows, also if there are none. Other attempts may be writing the same
	// partition, so it stages them under a name that has task.ID in it. Other applications use the same ids,
	// so the name also needs a random part, which Begin can choose.
	//
	// rows can be ranged over once. A row may change after the next is read, so copy one that is kept.
	// If computing them fails, Write is unwound as by a panic. ctx ends when the attempt is killed.
	// An error fails the attempt, which is retried unless the error is [Permanent].
	Write(ctx context.Context, task *Task, rows iter.Seq[T]) (M, error)
}

// Aborted is an attempt whose rows must not appear. It may have staged all of them, some or none.
type Aborted[M any] struct {
	Attempt
	// Message is what Write returned. It is nil if Write did not return one, or its executor was lost before it told.
	Message *M
}

// SaveOptions is what flint.ApplyOptions makes of the core's options for saves.
type SaveOptions struct {
	Overwrite   bool   // from flint.Overwrite
	Compression string // from flint.Compression: "gzip", "zstd" or empty
}
