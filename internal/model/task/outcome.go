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

// HandedBack is the message of a Killed attempt that its executor gave back unstarted, to be run elsewhere.
const HandedBack = "it never started, since slower tasks were ahead of it"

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

	RetryAfter time.Duration // the pause that the task asks for before its retry
}

// IsPanic tells a panic from an error that the task returned.
func (f *Failure) IsPanic() bool { return f.Stack != "" }

// PermanentError marks an error that no retry can mend.
type PermanentError struct{ Err error }

func (e *PermanentError) Error() string { return e.Err.Error() }
func (e *PermanentError) Unwrap() error { return e.Err }

// RetryAfterError marks an error whose task asks for a pause before its retry.
type RetryAfterError struct {
	Err   error
	Pause time.Duration
}

func (e *RetryAfterError) Error() string { return e.Err.Error() }
func (e *RetryAfterError) Unwrap() error { return e.Err }

// NoShuffle is the Shuffle of a FetchFailure about a cached block that the task was not told how to compute.
const NoShuffle = -1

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
	RunTime, FetchWait, SpillTime time.Duration
	GCTime                        time.Duration // its slot's share of the collector's work in the process

	InputRecords, InputBytes               int64
	OutputRecords, OutputBytes             int64
	ShuffleReadRecords, ShuffleReadBytes   int64
	ShuffleWriteRecords, ShuffleWriteBytes int64
	Spills, SpilledBytes                   int64
	PeakMemory                             int64

	// What a reader's conditions have ruled out unread: rows and their bytes, and folders that were never listed.
	SkippedRecords, SkippedBytes, SkippedFolders int64

	ShuffleWriter string // which writer a map task used
	HotKeys       []HotKey
	Warning       string // a doubt about its input, for the driver's log
}

// HotKey is a key that has a large share of a map task's records, by a sample.
type HotKey struct {
	Key     string // as it prints, cut short
	Reducer int
	Records int64
}

// Add adds an attempt's metrics to a total.
func (m *Metrics) Add(o *Metrics) {
	m.RunTime, m.FetchWait, m.SpillTime, m.GCTime = m.RunTime+o.RunTime, m.FetchWait+o.FetchWait, m.SpillTime+o.SpillTime, m.GCTime+o.GCTime
	m.InputRecords, m.InputBytes = m.InputRecords+o.InputRecords, m.InputBytes+o.InputBytes
	m.OutputRecords, m.OutputBytes = m.OutputRecords+o.OutputRecords, m.OutputBytes+o.OutputBytes
	m.ShuffleReadRecords, m.ShuffleReadBytes = m.ShuffleReadRecords+o.ShuffleReadRecords, m.ShuffleReadBytes+o.ShuffleReadBytes
	m.ShuffleWriteRecords, m.ShuffleWriteBytes = m.ShuffleWriteRecords+o.ShuffleWriteRecords, m.ShuffleWriteBytes+o.ShuffleWriteBytes
	m.Spills, m.SpilledBytes, m.PeakMemory = m.Spills+o.Spills, m.SpilledBytes+o.SpilledBytes, m.PeakMemory+o.PeakMemory
	m.SkippedRecords += o.SkippedRecords
	m.SkippedBytes += o.SkippedBytes
	m.SkippedFolders += o.SkippedFolders
	if o.ShuffleWriter != "" {
		m.ShuffleWriter = o.ShuffleWriter
	}
}
