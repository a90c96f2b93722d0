package event

import "github.com/flint/flint/internal/model/task"

// ApplicationStarted is the first event.
type ApplicationStarted struct {
	At
	ID, Name, User string
	Settings       []Setting // those that were set, with secrets redacted
	Pools          []Pool
}

// Setting is a key's value, and where that came from.
type Setting struct{ Key, Value, Origin string }

// Pool is one of the pool file.
type Pool struct {
	Name, Mode       string
	Weight, MinShare int
}

// ApplicationEnded is the last event.
type ApplicationEnded struct {
	At
	Outcome Outcome
	Reason  string // empty after a success with nothing to add
}

// Outcome is how an application ended.
type Outcome uint8

// The outcomes of an application.
const (
	Unknown   Outcome = iota // it has not ended, or nothing tells how
	Succeeded                // the program closed its context, and its last jobs had succeeded
	Failed                   // its last job failed, it lost its cluster, or the program panicked
	Killed                   // a signal or an operator ended it
)

// String returns the word that pages and stored data have for the outcome.
func (o Outcome) String() string {
	return [...]string{"unknown", "succeeded", "failed", "killed"}[o]
}

// ParseOutcome is the reverse of String. Any other word gives Unknown.
func ParseOutcome(word string) Outcome {
	for o := Succeeded; o <= Killed; o++ {
		if o.String() == word {
			return o
		}
	}
	return Unknown
}

// BlockUpdated reports that an executor has cached a partition, moved it to disk or dropped it.
type BlockUpdated struct {
	At
	Executor string
	Block    task.HeldBlock
	Dropped  bool
}

// Unpersisted reports that an RDD has left every cache.
type Unpersisted struct {
	At
	RDD int
}

// Heartbeat says only that the application was running at its time. It is found in event logs alone.
type Heartbeat struct{ At }
