package connector

import "context"

// Source is a dataset with rows of type T, which is read in splits that are described by values of type S.
// S must be a type that can be shuffled.
type Source[T, S any] interface {
	// Name is what pages and errors call the source. If it is that of the function which programs call,
	// such as "csv.Read", they show the line of that call.
	Name() string
	// Plan lists the splits. It runs on the driver, for the first action that needs the RDD, and
	// again for the next if it fails. Its error is the action's.
	Plan(ctx context.Context, job ReadJob) (ReadPlan[T, S], error)
}

// ReadJob is what a source is told when it is planned.
type ReadJob struct {
	Settings Settings
	// Parallelism is a good number of splits: that of the application's cores, or spark.default.parallelism.
	Parallelism int
}

// ReadPlan says how to read a source. The RDD has one partition for each split.
type ReadPlan[T, S any] struct {
	Splits        []Split[S]
	Reader        Reader[T, S]
	Repeatability Repeatability
	Origins       []Origin // may be empty
}

// Origin is a folder or a table that a source reads, even if none of its files has a split. A sink that writes to the
// same place learns from it which rows the job has seen, and so which it may replace.
type Origin struct {
	Path     string // in full
	Snapshot string // that is read, of a table that has them
	// Filtered has those of the splits' files from which the source may leave out rows.
	Filtered []string
}

// Split is the part of a source that one task reads.
type Split[S any] struct {
	Value S // which the Reader gets
	// Bytes is its size, or 0 if that is unknown. It guides joins, and is the task's metric if the Reader counts none.
	Bytes int64
	Hosts []string // on which it is cheapest to read
	Files []string // that it reads, so that a save does not overwrite them
}

// Reader reads splits, in tasks.
type Reader[T, S any] interface {
	// Read passes the split's rows to yield, on the goroutine that called Read, and returns once yield returns false.
	// A row is then the program's to keep, so Read must not reuse its memory.
	//
	// ctx ends when the attempt is killed. An error fails the attempt, which is retried from the split's
	// start unless the error is [Permanent].
	Read(ctx context.Context, task *Task, split S, yield func(T) bool) error
}

// Repeatability is what a source promises of two readings of one split. The less it promises, the more Flint
// does to keep samples, indexes and zips right; to promise too much can lose rows.
type Repeatability uint8

// The levels of repeatability.
const (
	AnyRows   Repeatability = iota // A second reading may give other rows, as a table that is being changed does.
	AnyOrder                       // It gives the same rows in any order, as a query with no ORDER BY does.
	SameOrder                      // It gives the same rows in the same order, as a file does.
)

// ReadOptions is what flint.ApplyOptions makes of the core's options for sources.
type ReadOptions struct {
	Partitions int // from flint.Partitions; 0 if it was not given
}
