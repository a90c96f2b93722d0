package eventlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/eventbus"
)

// ErrNewer marks a log that only a later Flint can read.
var ErrNewer = errors.New("use a newer flint")

// decoder turns lines into events.
type decoder struct {
	to          eventbus.Listener // nil if only the summary is wanted
	summary     Summary
	events      int                      // lines that were events, known or not
	application event.ApplicationStarted // gathered from two lines, in either order
	latest      time.Time                // for lines that have no time
	lastTaskEnd []byte
	submitted   map[[2]int]bool
}

func (d *decoder) emit(e event.Event) {
	d.latest = cmp.Or(e.When(), d.latest)
	if d.latest.After(d.summary.Latest) {
		d.summary.Latest = d.latest
	}
	if d.to != nil {
		d.to.OnEvent(e)
	}
}

func (d *decoder) at(m millis) event.At { return event.At{Time: cmp.Or(m.time(), d.latest)} }

func reads[Line any](use func(*decoder, *Line)) func(*decoder, []byte) error {
	return func(d *decoder, text []byte) error {
		line := new(Line)
		err := json.Unmarshal(text, line)
		if err == nil {
			use(d, line)
		}
		return err
	}
}

var readers = map[string]func(*decoder, []byte) error{
	"LogStart":          (*decoder).logStart,
	"EnvironmentUpdate": reads((*decoder).environment),
	"ApplicationStart":  reads((*decoder).applicationStart),
	"ApplicationEnd":    reads((*decoder).applicationEnd),
	"ExecutorAdded": reads(func(d *decoder, l *executorChange) {
		added := task.Executor{ID: l.ID, Host: l.Info.Host, Address: l.Info.Address, Cores: l.Info.Cores, LogURL: l.Info.Logs.Stderr}
		d.emit(event.ExecutorAdded{At: d.at(l.Time), Executor: added})
	}),
	"ExecutorRemoved": reads(func(d *decoder, l *executorChange) {
		d.emit(event.ExecutorRemoved{At: d.at(l.Time), Executor: l.ID, Reason: l.Reason})
	}),
	"JobStart":       reads((*decoder).jobStart),
	"JobEnd":         reads((*decoder).jobEnd),
	"StageSubmitted": reads((*decoder).stageSubmitted),
	"StageCompleted": reads((*decoder).stageCompleted),
	"TaskStart":      reads(func(d *decoder, l *taskChange) { d.emit(l.started()) }),
	"TaskEnd": reads(func(d *decoder, l *taskChange) {
		if l.Reason == nil || l.Reason.Reason != "Resubmitted" { // which is a second end of a success
			d.emit(l.ended())
		}
	}),
	"BlockUpdated": reads((*decoder).blockUpdated),
	"UnpersistRDD": reads(func(d *decoder, l *unpersist) { d.emit(event.Unpersisted{At: d.at(0), RDD: l.RDD}) }),

	"FlintHeartbeat": reads(func(d *decoder, l *note) { d.emit(event.Heartbeat{At: d.at(l.Time)}) }),
	"FlintOutcome": reads(func(d *decoder, l *application) {
		d.summary.standing = event.ApplicationEnded{Outcome: event.ParseOutcome(l.Outcome), Reason: conf.RedactText(l.Reason)}
	}),
	"FlintTaskProgress": reads(func(d *decoder, l *taskProgress) { d.emit(l.progressed()) }),
	"FlintEventsLost":   reads(func(d *decoder, l *note) { d.to.OnLost(l.Count) }),
	"FlintWarning":      reads(func(d *decoder, l *note) { d.emit(event.Warning{At: d.at(l.Time), Message: l.Text}) }),
	"FlintUnexcluded": reads(func(d *decoder, l *note) {
		d.emit(event.Unexcluded{At: d.at(l.Time), Executor: l.Executor, Host: l.Host})
	}),
	"FlintExcluded": reads(func(d *decoder, l *note) {
		d.emit(event.Excluded{At: d.at(l.Time), Executor: l.Executor, Host: l.Host, Stage: l.Stage, StageAttempt: l.Attempt, Failures: l.Count, Until: l.Until.time()})
	}),
	"FlintTasksWaiting": reads(func(d *decoder, l *note) {
		reason := event.ForRetry
		for reason > 0 && reason.String() != l.Text {
			reason--
		}
		d.emit(event.TasksWaiting{
			At: d.at(l.Time), Stage: l.Stage, StageAttempt: l.Attempt,
			Pending: l.Count, Reason: reason, Paused: l.Paused, NextRetry: l.Until.time(),
		})
	}),
}

// summarised has the events that a Summary rests on.
var summarised = map[string]bool{
	"LogStart": true, "ApplicationStart": true, "ApplicationEnd": true, "JobEnd": true,
	"FlintOutcome": true, "FlintHeartbeat": true, "FlintTaskProgress": true,
}

func (d *decoder) decode(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	name, err := eventName(text)
	if err != nil {
		return err
	}
	d.events++
	name = strings.TrimPrefix(name, sparkPrefix)
	if name == "JobStart" {
		d.summary.Jobs++
	}
	if read := readers[name]; read != nil && (d.to != nil || summarised[name]) {
		return read(d, text)
	}
	if name == "TaskEnd" {
		d.lastTaskEnd = append(d.lastTaskEnd[:0], text...)
	}
	if !json.Valid(text) {
		return json.Unmarshal(text, new(header)) // which says what is wrong
	}
	return nil
}

// caughtUp reads the last of the tasks' ends that a summary has passed over, for its time.
func (d *decoder) caughtUp() {
	if len(d.lastTaskEnd) > 0 {
		_ = readers["TaskEnd"](d, d.lastTaskEnd) // decode has reported a line that is not JSON
		d.lastTaskEnd = nil
	}
}

// eventName spares a usual line, which starts with the name, a second parsing.
func eventName(text []byte) (string, error) {
	if rest, found := bytes.CutPrefix(text, []byte(`{"Event":"`)); found {
		if end := bytes.IndexByte(rest, '"'); end > 0 {
			return string(rest[:end]), nil
		}
	}
	var h header
	if err := json.Unmarshal(text, &h); err != nil {
		return "", err
	}
	if h.Event == "" {
		return "", errors.New("it is no event")
	}
	return h.Event, nil
}

func (d *decoder) logStart(text []byte) error {
	var start logStart
	err := json.Unmarshal(text, &start)
	if start.Format > Version {
		return fmt.Errorf("the event log has version %d, and this Flint reads up to version %d: %w", start.Format, Version, ErrNewer)
	}
	d.summary.heartbeat = time.Duration(start.HeartbeatMillis) * time.Millisecond
	return err
}

func (d *decoder) applicationStart(l *application) {
	d.application.At, d.application.ID, d.application.Name, d.application.User = d.at(l.Time), l.ID, l.Name, l.User
	d.summary.Start = event.ApplicationStarted{At: d.application.At, ID: l.ID, Name: conf.RedactText(l.Name), User: l.User}
	d.emit(d.application)
}

func (d *decoder) applicationEnd(l *application) {
	e := event.ApplicationEnded{At: d.at(l.Time), Outcome: event.ParseOutcome(l.Outcome), Reason: conf.RedactText(l.Reason)}
	if l.Outcome == "" {
		e.Outcome, e.Reason = d.summary.inferOutcome(l.ExitCode)
	}
	d.summary.End = e
	d.emit(e)
}

func (d *decoder) environment(l *environment) {
	d.application.Settings, d.application.Pools = nil, each(l.Flint.Pools, func(p pool) event.Pool { return event.Pool(p) })
	for _, key := range slices.Sorted(maps.Keys(l.Properties)) {
		d.application.Settings = append(d.application.Settings, event.Setting{Key: key, Value: l.Properties[key], Origin: l.Flint.Origins[key]})
	}
	if !d.application.Time.IsZero() {
		d.emit(d.application)
	}
}

func (d *decoder) jobStart(l *jobStart) {
	e := event.JobStarted{At: d.at(l.Time), Job: l.ID, Pool: l.Properties.Pool, Group: l.Properties.Group, Stages: each(l.Stages, stageInfo.stage)}
	e.Description = l.Properties.Description
	if len(e.Stages) == 0 {
		e.Stages = each(l.StageIDs, func(id int) *event.Stage { return stageInfo{ID: id, Name: fmt.Sprint("stage ", id)}.stage() })
	}
	slices.SortFunc(e.Stages, func(a, b *event.Stage) int { return a.ID - b.ID })
	if len(e.Stages) > 0 {
		e.Name, e.Site = e.Stages[len(e.Stages)-1].Name, e.Stages[len(e.Stages)-1].Site
	}
	d.emit(e)
}

// cancellation matches the error of a cancelled job in a log that has no field for that: Spark's, or an early one of Flint's.
var cancellation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\[\w+\] )?[Jj]ob \d+ (was )?cancelled`)
})

func (d *decoder) jobEnd(l *jobEnd) {
	e := event.JobEnded{At: d.at(l.Time), Job: l.ID}
	if l.Result.Result != "JobSucceeded" {
		e.Err = errors.New(cmp.Or(l.Result.Exception, &exception{Message: l.Result.Result}).Message)
		e.Cancelled = l.Cancelled || cancellation().MatchString(e.Err.Error())
	}
	if d.summary.heartbeat == 0 { // a log with heartbeats has the driver's own word on the outcome
		d.summary.noteJobEnd(e)
	}
	d.emit(e)
}

func (d *decoder) stageSubmitted(l *stageChange) {
	d.submitted[[2]int{l.Info.ID, l.Info.Attempt}] = true
	d.emit(event.StageSubmitted{At: d.at(l.Info.Submitted), Stage: l.Info.stage(), Attempt: l.Info.Attempt, Tasks: l.Info.Tasks, Pool: l.Properties.Pool})
}

func (d *decoder) stageCompleted(l *stageChange) {
	key, at := [2]int{l.Info.ID, l.Info.Attempt}, d.at(l.Info.Completed)
	if !d.submitted[key] { // Spark does not require that line
		d.stageSubmitted(l)
	}
	delete(d.submitted, key)
	d.emit(event.StageCompleted{At: at, Stage: l.Info.stage(), Attempt: l.Info.Attempt, Failure: l.Info.Failure, Output: task.Spread(l.Output)})
}

func (d *decoder) blockUpdated(l *blockUpdate) {
	block := task.HeldBlock{Memory: l.Info.Memory, Disk: l.Info.Disk}
	if _, err := fmt.Sscanf(l.Info.Block, "rdd_%d_%d", &block.RDD, &block.Partition); err == nil {
		d.emit(event.BlockUpdated{At: d.at(0), Executor: l.Info.Manager.Executor, Block: block, Dropped: l.Info.Level.level() == 0})
	}
}

func (s stageInfo) stage() *event.Stage {
	stage := &event.Stage{ID: s.ID, Tasks: s.Tasks, Shuffle: *cmp.Or(s.Shuffle, new(event.NoShuffle)), Parents: s.Parents}
	stage.Name, stage.Site, _ = strings.Cut(s.Name, " at ")
	stage.Choices = each(s.Choices, func(c choice) lineage.Choice { return lineage.Choice(c) })
	for _, r := range s.RDDs {
		rdd := event.RDD{ID: r.ID, Partitions: r.Partitions, Level: r.Level.level(), Parents: r.Parents}
		// Spark names an RDD by its class, unless the program gave it a name.
		if rdd.Name, rdd.Site, _ = strings.Cut(r.Callsite, " at "); rdd.Name == "" || !strings.HasSuffix(r.Name, "RDD") {
			rdd.Name = r.Name
		}
		stage.RDDs = append(stage.RDDs, rdd)
	}
	if s.Shuffle == nil { // Flint's have their parents first already
		slices.SortFunc(stage.RDDs, func(a, b event.RDD) int { return a.ID - b.ID })
	}
	return stage
}
