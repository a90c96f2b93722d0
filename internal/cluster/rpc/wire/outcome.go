package wire

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

// FromOutcome converts the end of an attempt. blob is a Batcher's.
func FromOutcome(attempt task.ID, o task.Outcome, blob func([]byte) *Blob) *Report {
	r := &Report{
		Attempt: int64(attempt), Ending: uint32(o.Ending), Value: blob(o.Value), Accumulators: blob(o.Accumulators),
		MapStatus: FromMapStatus(o.MapStatus), Metrics: fromMetrics(o.Metrics),
	}
	if f := o.Failure; f != nil {
		r.Failure = &Failure{
			Message: blob([]byte(f.Message)), Stack: blob([]byte(f.Stack)), Site: []byte(f.Site),
			Permanent: f.Permanent, Cause: blob(f.Cause), RetryAfterNanos: int64(f.RetryAfter),
		}
	}
	if f := o.Fetch; f != nil {
		r.Fetch = &FetchFailure{
			Shuffle: int64(f.Shuffle), Map: int64(f.Map), Attempt: int64(f.Attempt), Executor: f.Executor, Message: []byte(f.Message),
		}
	}
	return r
}

// Task converts the end of an attempt. open is an Assembler's.
func (r *Report) Task(open func(*Blob) []byte) (task.ID, task.Outcome) {
	o := task.Outcome{
		Ending: task.Ending(r.Ending), Value: open(r.Value), Accumulators: open(r.Accumulators),
		MapStatus: r.MapStatus.Task(), Metrics: r.Metrics.task(),
	}
	if f := r.Failure; f != nil {
		o.Failure = &task.Failure{
			Message: string(open(f.Message)), Stack: string(open(f.Stack)), Site: string(f.Site),
			Permanent: f.Permanent, Cause: open(f.Cause), RetryAfter: time.Duration(f.RetryAfterNanos),
		}
	}
	if f := r.Fetch; f != nil {
		o.Fetch = &task.FetchFailure{
			Shuffle: int(f.Shuffle), Map: int(f.Map), Attempt: task.ID(f.Attempt), Executor: f.Executor, Message: string(f.Message),
		}
	}
	return task.ID(r.Attempt), o
}

// FromProgress converts a running attempt's progress.
func FromProgress(p task.Progress) *Progress {
	return &Progress{
		Attempt: int64(p.Attempt), Stage: int64(p.Stage), StageAttempt: int64(p.StageAttempt), Metrics: fromMetrics(p.Metrics()),
	}
}

// Task is the reverse of FromProgress.
func (p *Progress) Task() task.Progress {
	metrics := p.Metrics.task()
	return task.Progress{Attempt: task.ID(p.Attempt), Stage: int(p.Stage), StageAttempt: int(p.StageAttempt), Counts: metrics.Counts()}
}

func fromMetrics(m task.Metrics) *Metrics {
	return &Metrics{
		RunNanos: int64(m.RunTime), FetchWaitNanos: int64(m.FetchWait), SpillNanos: int64(m.SpillTime), GcNanos: int64(m.GCTime),
		HotKeys: Each(m.HotKeys, func(k task.HotKey) *HotKey {
			return &HotKey{Key: []byte(k.Key), Reducer: int64(k.Reducer), Records: k.Records}
		}),
		InputRecords: m.InputRecords, InputBytes: m.InputBytes,
		OutputRecords: m.OutputRecords, OutputBytes: m.OutputBytes,
		ShuffleReadRecords: m.ShuffleReadRecords, ShuffleReadBytes: m.ShuffleReadBytes,
		ShuffleWriteRecords: m.ShuffleWriteRecords, ShuffleWriteBytes: m.ShuffleWriteBytes,
		Spills: m.Spills, SpilledBytes: m.SpilledBytes, PeakMemory: m.PeakMemory, ShuffleWriter: m.ShuffleWriter,
		SkippedRecords: m.SkippedRecords, SkippedBytes: m.SkippedBytes, SkippedFolders: m.SkippedFolders,
		Warning: []byte(m.Warning),
	}
}

func (m *Metrics) task() task.Metrics {
	if m == nil {
		return task.Metrics{}
	}
	return task.Metrics{
		RunTime: time.Duration(m.RunNanos), FetchWait: time.Duration(m.FetchWaitNanos), SpillTime: time.Duration(m.SpillNanos), GCTime: time.Duration(m.GcNanos),
		HotKeys: Each(m.HotKeys, func(k *HotKey) task.HotKey {
			return task.HotKey{Key: string(k.Key), Reducer: int(k.Reducer), Records: k.Records}
		}),
		InputRecords: m.InputRecords, InputBytes: m.InputBytes,
		OutputRecords: m.OutputRecords, OutputBytes: m.OutputBytes,
		ShuffleReadRecords: m.ShuffleReadRecords, ShuffleReadBytes: m.ShuffleReadBytes,
		ShuffleWriteRecords: m.ShuffleWriteRecords, ShuffleWriteBytes: m.ShuffleWriteBytes,
		Spills: m.Spills, SpilledBytes: m.SpilledBytes, PeakMemory: m.PeakMemory, ShuffleWriter: m.ShuffleWriter,
		SkippedRecords: m.SkippedRecords, SkippedBytes: m.SkippedBytes, SkippedFolders: m.SkippedFolders,
		Warning: string(m.Warning),
	}
}
