// Package task is the vocabulary that the schedulers, the driver and the executors share:
// what is launched, and what comes back.
package task

// ID names one attempt of one task. It is unique in the application.
type ID int64

// Executor is a process that runs tasks.
type Executor struct {
	ID      string // never reused: a replacement gets a new one
	Host    string
	Address string // host:port of its block server; empty in local mode
	Cores   int
	// LogURL is where a browser finds what it printed, also after the application has ended. It is empty if only
	// the driver can tell, which serves every executor's output at /executors/ID/log while it runs.
	LogURL string
}

// Attempt is one run of a task, as the scheduler decided it.
type Attempt struct {
	ID           ID
	Stage        int
	StageAttempt int
	Partition    int
	Number       int // counts the task's attempts in this stage attempt, from 0
	Speculative  bool
	// Epoch rises whenever map outputs change. An executor that sees a higher one
	// forgets the map statuses that it has cached.
	Epoch int64
}

// Launch is what an executor needs to run an attempt, besides its stage's code.
type Launch struct {
	Attempt
	Input []byte // the splits of the partitions that the task computes
}

// Block names one cached partition.
type Block struct {
	RDD       int
	Partition int
}

// HeldBlock is a block in a cache, with the bytes that it takes.
type HeldBlock struct {
	Block
	Memory, Disk int64
}

// Release lists what nothing can use any more, for executors to remove.
type Release struct {
	Shuffles   []int
	RDDs       []int
	Broadcasts []int64
}
