// Package eventlog writes the event stream in Spark's format, and reads Flint's logs and Spark's.
//
// What Spark has no field for is under the key "Flint", or in events whose names start with that. Spark ignores both.
package eventlog

import (
	"time"

	"github.com/flint/flint/internal/model/lineage"
)

// Version is that of Flint's additions. New fields and events leave it as it is, since an older reader passes over them.
const Version = 1

// SparkVersion is the one whose format this is.
const SparkVersion = "4.1.2"

const sparkPrefix = "SparkListener"

// header starts every line. Spark looks for it as text.
type header struct {
	Event string `json:"Event"`
}

func spark(name string) header { return header{sparkPrefix + name} }

// millis is a time since 1970. Zero is none.
type millis int64

func toMillis(t time.Time) millis {
	if t.IsZero() {
		return 0
	}
	return millis(t.UnixMilli())
}

func (m millis) time() time.Time {
	if m <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// nothing is a list or an object that Spark requires, and that is not read.
type nothing[T any] struct{}

func (nothing[T]) UnmarshalJSON([]byte) error { return nil }

func (nothing[T]) MarshalJSON() ([]byte, error) {
	if _, isList := any(*new(T)).([]int); isList {
		return []byte("[]"), nil
	}
	return []byte("{}"), nil
}

type (
	emptyList   = nothing[[]int]
	emptyObject = nothing[struct{}]
)

type logStart struct {
	header
	SparkVersion string `json:"Spark Version"`
	Format       int    `json:"Flint Format"`
	// HeartbeatMillis is the longest that a running application leaves its log without a line.
	HeartbeatMillis int64 `json:"Flint Heartbeat Millis,omitempty"`
}

type environment struct {
	header
	JVM        emptyObject       `json:"JVM Information"`
	Properties map[string]string `json:"Spark Properties"`
	System     emptyObject       `json:"System Properties"`
	Classpath  emptyObject       `json:"Classpath Entries"`
	Flint      struct {
		Origins map[string]string `json:"Origins"`
		Pools   []pool            `json:"Pools"`
	} `json:"Flint"`
}

type pool struct {
	Name     string `json:"Name"`
	Mode     string `json:"Mode"`
	Weight   int    `json:"Weight"`
	MinShare int    `json:"Min Share"`
}

type application struct {
	header
	Name string `json:"App Name,omitempty"`
	ID   string `json:"App ID,omitempty"`
	Time millis `json:"Timestamp"`
	User string `json:"User,omitempty"`

	ExitCode int    `json:"ExitCode,omitempty"` // only Spark writes it
	Outcome  string `json:"Flint Outcome,omitempty"`
	Reason   string `json:"Flint Reason,omitempty"`
}

// logURLs has the same address twice for an executor of Flint's, whose two streams go to one log.
type logURLs struct {
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
}

type executorChange struct {
	header
	Time millis `json:"Timestamp"`
	ID   string `json:"Executor ID"`
	Info struct {
		Host  string  `json:"Host"`
		Cores int     `json:"Total Cores"`
		Logs  logURLs `json:"Log Urls"`

		Address string `json:"Flint Address,omitempty"`
	} `json:"Executor Info"`
	Reason string `json:"Removed Reason"`
}

type properties struct {
	Pool        string `json:"spark.scheduler.pool,omitempty"`
	Group       string `json:"spark.jobGroup.id,omitempty"`
	Description string `json:"spark.job.description,omitempty"`
}

type jobStart struct {
	header
	ID         int         `json:"Job ID"`
	Time       millis      `json:"Submission Time"`
	Stages     []stageInfo `json:"Stage Infos"`
	StageIDs   []int       `json:"Stage IDs"`
	Properties properties  `json:"Properties"`
}

type jobEnd struct {
	header
	ID     int    `json:"Job ID"`
	Time   millis `json:"Completion Time"`
	Result struct {
		Result    string     `json:"Result"`
		Exception *exception `json:"Exception,omitempty"`
	} `json:"Job Result"`
	Cancelled bool `json:"Flint Cancelled,omitempty"`
}

type exception struct {
	Message string    `json:"Message"`
	Stack   emptyList `json:"Stack Trace"`
}

type stageChange struct {
	header
	Info       stageInfo  `json:"Stage Info"`
	Properties properties `json:"Properties"`
	Output     spread     `json:"Flint Output,omitzero"`
}

type spread struct {
	Reducers     int   `json:"Reducers"`
	Total        int64 `json:"Bytes"`
	Largest      int   `json:"Largest Reducer"`
	LargestBytes int64 `json:"Largest Bytes"`
	UsualBytes   int64 `json:"Usual Bytes"`
}

type stageInfo struct {
	ID        int       `json:"Stage ID"`
	Attempt   int       `json:"Stage Attempt ID"`
	Name      string    `json:"Stage Name"`
	Tasks     int       `json:"Number of Tasks"`
	RDDs      []rddInfo `json:"RDD Info"`
	Parents   []int     `json:"Parent IDs"`
	Details   string    `json:"Details"`
	Submitted millis    `json:"Submission Time,omitempty"`
	Completed millis    `json:"Completion Time,omitempty"`
	Failure   string    `json:"Failure Reason,omitempty"`
	Shuffle   *int      `json:"Flint Shuffle,omitempty"`
	Choices   []choice  `json:"Flint Choices,omitempty"`
}

type choice struct {
	What string `json:"What"`
	Why  string `json:"Why"`
}

type rddInfo struct {
	ID         int          `json:"RDD ID"`
	Name       string       `json:"Name"`
	Callsite   string       `json:"Callsite"`
	Parents    []int        `json:"Parent IDs"`
	Level      storageLevel `json:"Storage Level"`
	Partitions int          `json:"Number of Partitions"`
	Cached     int          `json:"Number of Cached Partitions"`
	Memory     int64        `json:"Memory Size"`
	Disk       int64        `json:"Disk Size"`
}

type storageLevel struct {
	Disk         bool `json:"Use Disk"`
	Memory       bool `json:"Use Memory"`
	Deserialized bool `json:"Deserialized"`
	Replication  int  `json:"Replication"`
}

func toLevel(l lineage.Level) storageLevel {
	return storageLevel{l.Has(lineage.OnDisk), l.Has(lineage.InMemory), l.Has(lineage.InMemory) && !l.Has(lineage.Serialized), l.Copies()}
}

func (s storageLevel) level() (l lineage.Level) {
	if s.Disk {
		l |= lineage.OnDisk
	}
	if s.Memory {
		if l |= lineage.InMemory; !s.Deserialized {
			l |= lineage.Serialized
		}
	}
	if l != 0 {
		l += lineage.ExtraCopy * lineage.Level(min(max(s.Replication, 1), 3)-1)
	}
	return l
}

type blockManager struct {
	Executor string `json:"Executor ID"`
	Host     string `json:"Host"`
	Port     int    `json:"Port"`
}

type blockUpdate struct {
	header
	Info struct {
		Manager blockManager `json:"Block Manager ID"`
		Block   string       `json:"Block ID"`
		Level   storageLevel `json:"Storage Level"`
		Memory  int64        `json:"Memory Size"`
		Disk    int64        `json:"Disk Size"`
	} `json:"Block Updated Info"`
}

type unpersist struct {
	header
	RDD int `json:"RDD ID"`
}

// note is any event of Flint's own.
type note struct {
	header
	Time     millis `json:"Timestamp,omitempty"`
	Stage    int    `json:"Stage ID,omitempty"`
	Attempt  int    `json:"Stage Attempt ID,omitempty"`
	Executor string `json:"Executor ID,omitempty"`
	Host     string `json:"Host,omitempty"`
	Until    millis `json:"Until,omitempty"`
	Count    int    `json:"Count,omitempty"`
	Paused   int    `json:"Paused,omitempty"`
	Text     string `json:"Text,omitempty"`
}
