package task

import "time"

// Ending says how an attempt ended.
type Ending uint8

// The ways in which an attempt ends. Executors report all but ExecutorLost.
const (
	Succeeded    Ending = iota
	Failed              // an error or a panic in the task; counts against its retries
	FetchFailed         // a map output could not be read
	Killed              // the driver asked for it
	CommitDenied        // another attempt holds the right to commit the partition
	ExecutorLost        // its executor went away
)

// Outcome is the report of an attempt that ended.
type Outcome struct {
	Ending Ending

	Value        []byte     // a result task's encoded result
	MapStatus    *MapStatus // a map task's output
	Accumulators []byte     // encoded updates, which the driver merges once per partition of a stage

	Failure *Failure      // set if Failed, and may explain other endings
	Fetch   *FetchFailure // set if FetchFailed

	Metrics Metrics
}

// Failure is an error or a panic in a task.
type Failure struct {
	Message   string
	Stack     string // of a panic
	Site      string // the operator that failed and the line that made it
	Permanent bool   // a retry cannot help
	Cause     []byte // the packed error, if it can travel, so that errors.Is works on the driver
}

// FetchFailure names the map output that a reducer could not read.
type FetchFailure struct {
	Shuffle  int
	Map      int    // the map partition
	Attempt  ID     // the attempt that wrote the output
	Executor string // where it should have been; empty if the driver knew of no output
	Message  string
}

// Metrics is what an attempt did.
type Metrics struct {
	RunTime, FetchWait time.Duration

	InputRecords, InputBytes               int64
	OutputRecords, OutputBytes             int64
	ShuffleReadRecords, ShuffleReadBytes   int64
	ShuffleWriteRecords, ShuffleWriteBytes int64
	Spills, SpilledBytes                   int64
	PeakMemory                             int64

	ShuffleWriter string // which writer a map task used
}
