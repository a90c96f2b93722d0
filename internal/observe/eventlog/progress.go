package eventlog

import (
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// A task's progress is logged ever more rarely, so that long tasks do not fill the log.
const (
	firstProgressGap   = 2 * time.Second
	longestProgressGap = time.Minute
)

type progressPace struct {
	next time.Time
	gap  time.Duration
	held *event.TaskProgressed // the latest report, until it is logged
}

// holdProgress keeps a report for dueProgress, since a task that stalls sends no other.
func (c *encoder) holdProgress(e event.TaskProgressed) {
	if pace, running := c.progress[e.Attempt]; running {
		pace.held = &e
		c.progress[e.Attempt] = pace
	}
}

// dueProgress returns the lines of the reports whose time has come.
func (c *encoder) dueProgress(now time.Time) (lines []any) {
	for attempt, pace := range c.progress {
		if pace.held != nil && !now.Before(pace.next) {
			lines = append(lines, fromTaskProgressed(*pace.held))
			gap := min(max(firstProgressGap, pace.gap+pace.gap/4), longestProgressGap)
			c.progress[attempt] = progressPace{next: now.Add(gap), gap: gap}
		}
	}
	return lines
}

type taskProgress struct {
	header
	Time         millis  `json:"Timestamp"`
	Task         task.ID `json:"Task ID"`
	Stage        int     `json:"Stage ID"`
	StageAttempt int     `json:"Stage Attempt ID"`
	Counts       counts  `json:"Counts"`
}

type counts struct {
	InputRecords        int64 `json:"Records Read,omitempty"`
	InputBytes          int64 `json:"Bytes Read,omitempty"`
	ShuffleReadRecords  int64 `json:"Shuffle Records Read,omitempty"`
	ShuffleReadBytes    int64 `json:"Shuffle Bytes Read,omitempty"`
	ShuffleWriteRecords int64 `json:"Shuffle Records Written,omitempty"`
	SpilledBytes        int64 `json:"Disk Bytes Spilled,omitempty"`
}

func fromTaskProgressed(e event.TaskProgressed) *taskProgress {
	return &taskProgress{header{"FlintTaskProgress"}, toMillis(e.Time), e.Attempt, e.Stage, e.StageAttempt, counts(e.Counts)}
}

func (l *taskProgress) progressed() event.TaskProgressed {
	return event.TaskProgressed{
		At:       event.At{Time: l.Time.time()},
		Progress: task.Progress{Attempt: l.Task, Stage: l.Stage, StageAttempt: l.StageAttempt, Counts: task.Counts(l.Counts)},
	}
}
