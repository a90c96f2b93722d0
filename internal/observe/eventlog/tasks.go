package eventlog

import (
	"cmp"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

type taskChange struct {
	header
	Stage        int `json:"Stage ID"`
	StageAttempt int `json:"Stage Attempt ID"`
	Info         struct {
		ID          task.ID `json:"Task ID"`
		Index       int     `json:"Index"`
		Attempt     int     `json:"Attempt"`
		Partition   *int    `json:"Partition ID"`
		Launched    millis  `json:"Launch Time"`
		Executor    string  `json:"Executor ID"`
		Host        string  `json:"Host"`
		Locality    string  `json:"Locality"`
		Speculative bool    `json:"Speculative"`
		Getting     millis  `json:"Getting Result Time"`
		Finished    millis  `json:"Finish Time"`
		Failed      bool    `json:"Failed"`
		Killed      bool    `json:"Killed"`
		// Flint's tasks are often shorter than a millisecond.
		LaunchedMicros int64 `json:"Flint Launch Micros"`
		FinishedMicros int64 `json:"Flint Finish Micros,omitempty"`
	} `json:"Task Info"`
	Type    string       `json:"Task Type,omitempty"`
	Reason  *taskReason  `json:"Task End Reason,omitempty"`
	Metrics *taskMetrics `json:"Task Metrics,omitempty"`
}

type taskReason struct {
	Reason string `json:"Reason"`
	*ReasonDetails
}

// ReasonDetails has the fields of all of Spark's reasons. It is exported so that encoding/json can allocate it.
type ReasonDetails struct {
	Class       string       `json:"Class Name"`
	Description string       `json:"Description"`
	Frames      emptyList    `json:"Stack Trace"`
	Stack       string       `json:"Full Stack Trace"`
	Updates     emptyList    `json:"Accumulator Updates"`
	KillReason  string       `json:"Kill Reason,omitempty"`
	LossReason  string       `json:"Loss Reason,omitempty"`
	Message     string       `json:"Message,omitempty"`
	Executor    string       `json:"Executor ID"`
	Counted     bool         `json:"Exit Caused By App"`
	Manager     blockManager `json:"Block Manager Address"`
	Shuffle     int          `json:"Shuffle ID"`
	Map         int64        `json:"Map ID"`
	MapIndex    int          `json:"Map Index"`
	Reducer     int          `json:"Reduce ID"`
	Site        string       `json:"Flint Site,omitempty"`
	RetryAt     millis       `json:"Flint Retry Time,omitempty"`
}

var reasons = map[task.Ending]string{
	task.Succeeded: "Success", task.Failed: "ExceptionFailure", task.FetchFailed: "FetchFailed",
	task.Killed: "TaskKilled", task.CommitDenied: "TaskCommitDenied", task.ExecutorLost: "ExecutorLostFailure",
}

type taskMetrics struct {
	Deserialize   int64 `json:"Executor Deserialize Time"`
	Run           int64 `json:"Executor Run Time"`
	Peak          int64 `json:"Peak Execution Memory"`
	ResultSize    int   `json:"Result Size"`
	GC            int64 `json:"JVM GC Time"`
	Serialize     int64 `json:"Result Serialization Time"`
	MemorySpilled int64 `json:"Memory Bytes Spilled"`
	DiskSpilled   int64 `json:"Disk Bytes Spilled"`
	ShuffleRead   struct {
		RemoteBlocks int64 `json:"Remote Blocks Fetched"`
		LocalBlocks  int64 `json:"Local Blocks Fetched"`
		Wait         int64 `json:"Fetch Wait Time"`
		RemoteBytes  int64 `json:"Remote Bytes Read"`
		LocalBytes   int64 `json:"Local Bytes Read"`
		Records      int64 `json:"Total Records Read"`
	} `json:"Shuffle Read Metrics"`
	ShuffleWrite struct {
		Bytes   int64 `json:"Shuffle Bytes Written"`
		Time    int64 `json:"Shuffle Write Time"`
		Records int64 `json:"Shuffle Records Written"`
	} `json:"Shuffle Write Metrics"`
	Input struct {
		Bytes   int64 `json:"Bytes Read"`
		Records int64 `json:"Records Read"`
	} `json:"Input Metrics"`
	Output struct {
		Bytes   int64 `json:"Bytes Written"`
		Records int64 `json:"Records Written"`
	} `json:"Output Metrics"`
	Flint struct {
		RunNanos   time.Duration `json:"Run Nanos"`
		SpillNanos time.Duration `json:"Spill Nanos,omitempty"`
		Spills     int64         `json:"Spills,omitempty"`
		Writer     string        `json:"Shuffle Writer,omitempty"`
		HotKeys    []hotKey      `json:"Hot Keys,omitempty"`

		SkippedRecords int64 `json:"Skipped Records,omitempty"`
		SkippedBytes   int64 `json:"Skipped Bytes,omitempty"`
		SkippedFolders int64 `json:"Skipped Folders,omitempty"`
	} `json:"Flint"`
}

type hotKey struct {
	Key     string `json:"Key"`
	Reducer int    `json:"Reducer"`
	Records int64  `json:"Records"`
}

func each[From, To any](list []From, convert func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

func fromTaskStarted(e event.TaskStarted) *taskChange {
	c := &taskChange{header: spark("TaskStart"), Stage: e.Attempt.Stage, StageAttempt: e.Attempt.StageAttempt}
	i := &c.Info
	i.ID, i.Index, i.Attempt, i.Partition, i.Speculative = e.Attempt.ID, e.Index, e.Attempt.Number, &e.Attempt.Partition, e.Attempt.Speculative
	i.Executor, i.Host, i.Locality, i.Launched, i.LaunchedMicros = e.Executor, e.Host, e.Locality.String(), toMillis(e.Time), e.Time.UnixMicro()
	return c
}

func (c *taskChange) started() event.TaskStarted {
	i := &c.Info
	e := event.TaskStarted{
		At: event.At{Time: time.UnixMicro(cmp.Or(i.LaunchedMicros, 1000*int64(i.Launched)))}, Index: i.Index, Executor: i.Executor, Host: i.Host,
		Attempt: task.Attempt{ID: i.ID, Stage: c.Stage, StageAttempt: c.StageAttempt, Partition: *cmp.Or(i.Partition, &i.Index), Number: i.Attempt, Speculative: i.Speculative},
	}
	for e.Locality < event.Anywhere && e.Locality.String() != i.Locality {
		e.Locality++
	}
	return e
}

func fromTaskEnded(e event.TaskEnded) *taskChange {
	c := fromTaskStarted(event.TaskStarted{At: event.At{Time: e.Launched}, Attempt: e.Attempt, Index: e.Index, Executor: e.Executor, Host: e.Host, Locality: e.Locality})
	c.header, c.Type, c.Reason, c.Metrics = spark("TaskEnd"), "ResultTask", &taskReason{Reason: reasons[e.Ending]}, fromMetrics(&e.Metrics)
	c.Info.Finished, c.Info.FinishedMicros, c.Metrics.ResultSize = toMillis(e.Time), e.Time.UnixMicro(), e.ResultSize
	if e.Metrics.ShuffleWriter != "" {
		c.Type = "ShuffleMapTask"
	}
	if e.Ending == task.Succeeded {
		return c
	}
	c.Info.Killed = e.Ending == task.Killed || e.Ending == task.CommitDenied
	c.Info.Failed = !c.Info.Killed
	d := &ReasonDetails{Class: "error", Description: e.Reason, Stack: e.Reason, Executor: e.Executor, Counted: e.Counted, Reducer: e.Attempt.Partition}
	d.RetryAt = toMillis(e.RetryAt)
	if e.Failure != nil {
		d.Site = e.Failure.Site
	}
	switch c.Reason.ReasonDetails = d; {
	case e.Ending == task.Killed:
		d.KillReason = e.Reason
	case e.Ending == task.ExecutorLost:
		d.LossReason = e.Reason
	case e.Fetch != nil:
		d.Message, d.Manager.Executor, d.Shuffle, d.Map, d.MapIndex = e.Reason, e.Fetch.Executor, e.Fetch.Shuffle, int64(e.Fetch.Attempt), e.Fetch.Map
	case e.Failure != nil && e.Failure.Stack != "":
		d.Stack = e.Failure.Stack
	}
	d.Manager.Host, d.Manager.Port = "unknown", 1 // Spark checks that it has both
	return c
}

func (c *taskChange) ended() event.TaskEnded {
	s := c.started()
	e := event.TaskEnded{
		At:      event.At{Time: time.UnixMicro(cmp.Or(c.Info.FinishedMicros, 1000*int64(c.Info.Finished)))},
		Attempt: s.Attempt, Index: s.Index, Executor: s.Executor, Host: s.Host, Locality: s.Locality, Launched: s.Time, Ending: task.Failed,
	}
	reason := cmp.Or(c.Reason, new(taskReason))
	for ending, name := range reasons {
		if name == reason.Reason {
			e.Ending = ending
		}
	}
	if d := reason.ReasonDetails; d != nil {
		e.Reason, e.RetryAt = cmp.Or(d.Description, d.KillReason, d.LossReason, d.Message, reason.Reason), d.RetryAt.time()
		if d.Stack != e.Reason {
			e.Failure = &task.Failure{Message: e.Reason, Stack: d.Stack, Site: d.Site}
		} else if d.Site != "" {
			e.Failure = &task.Failure{Message: e.Reason, Site: d.Site}
		}
	}
	if c.Metrics != nil {
		e.Metrics, e.ResultSize = c.Metrics.metrics(), c.Metrics.ResultSize
	}
	return e
}

func fromMetrics(m *task.Metrics) *taskMetrics {
	t := &taskMetrics{Run: m.RunTime.Milliseconds(), Peak: m.PeakMemory, GC: m.GCTime.Milliseconds(), DiskSpilled: m.SpilledBytes}
	t.ShuffleRead.Wait, t.ShuffleRead.LocalBytes, t.ShuffleRead.Records = m.FetchWait.Milliseconds(), m.ShuffleReadBytes, m.ShuffleReadRecords
	t.ShuffleWrite.Bytes, t.ShuffleWrite.Records = m.ShuffleWriteBytes, m.ShuffleWriteRecords
	t.Input.Bytes, t.Input.Records, t.Output.Bytes, t.Output.Records = m.InputBytes, m.InputRecords, m.OutputBytes, m.OutputRecords
	t.Flint.RunNanos, t.Flint.SpillNanos, t.Flint.Spills, t.Flint.Writer = m.RunTime, m.SpillTime, m.Spills, m.ShuffleWriter
	t.Flint.SkippedRecords, t.Flint.SkippedBytes, t.Flint.SkippedFolders = m.SkippedRecords, m.SkippedBytes, m.SkippedFolders
	t.Flint.HotKeys = each(m.HotKeys, func(k task.HotKey) hotKey { return hotKey(k) })
	return t
}

func (t *taskMetrics) metrics() task.Metrics {
	const ms, usualBytesPerMs = time.Millisecond, 100 << 10
	if t.Flint.RunNanos == 0 { // Spark does not time its spills
		t.Flint.SpillNanos = time.Duration(t.DiskSpilled/usualBytesPerMs) * ms
	}
	return task.Metrics{
		RunTime: cmp.Or(t.Flint.RunNanos, time.Duration(t.Run)*ms), FetchWait: time.Duration(t.ShuffleRead.Wait) * ms, GCTime: time.Duration(t.GC) * ms, SpillTime: t.Flint.SpillNanos,
		InputRecords: t.Input.Records, InputBytes: t.Input.Bytes, OutputRecords: t.Output.Records, OutputBytes: t.Output.Bytes,
		ShuffleReadRecords: t.ShuffleRead.Records, ShuffleReadBytes: t.ShuffleRead.LocalBytes + t.ShuffleRead.RemoteBytes,
		ShuffleWriteRecords: t.ShuffleWrite.Records, ShuffleWriteBytes: t.ShuffleWrite.Bytes,
		Spills: cmp.Or(t.Flint.Spills, min(t.DiskSpilled, 1)), SpilledBytes: t.DiskSpilled, PeakMemory: t.Peak,
		SkippedRecords: t.Flint.SkippedRecords, SkippedBytes: t.Flint.SkippedBytes, SkippedFolders: t.Flint.SkippedFolders,
		ShuffleWriter: t.Flint.Writer, HotKeys: each(t.Flint.HotKeys, func(k hotKey) task.HotKey { return task.HotKey(k) }),
	}
}
