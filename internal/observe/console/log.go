package console

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// warnedFailures is how many failed tasks of one stage attempt get a warning. The rest are logged as information.
const warnedFailures = 10

// Log is a listener that logs trouble as warnings, jobs and stages as information and tasks for debugging.
// Its handler quotes whatever is not plain text.
type Log struct {
	logger   *slog.Logger
	warnings map[stageAttempt]int // how many each running stage has left
	failures *failures
}

type stageAttempt struct{ stage, attempt int }

// NewLog returns a log on the console's standard error.
func NewLog(console *Console, level slog.Level) *Log {
	handler := slog.NewTextHandler(console.Stderr(), &slog.HandlerOptions{Level: level, ReplaceAttr: hidePasswords})
	logger := slog.New(handler)
	return &Log{logger: logger, warnings: map[stageAttempt]int{}, failures: &failures{logger: logger, reasons: map[int][]string{}}}
}

func hidePasswords(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindString {
		attr.Value = slog.StringValue(conf.RedactText(attr.Value.String()))
	}
	return attr
}

// Warn logs a message at once. Any goroutine may call it.
func (l *Log) Warn(message string) { l.logger.Warn(message) }

// Inform is Warn for what is no trouble.
func (l *Log) Inform(message string) { l.logger.Info(message) }

// OnLost says that the log has a gap.
func (l *Log) OnLost(count int) {
	l.logger.Warn("the log fell behind and missed events", "count", count)
}

// OnEvent logs one event.
func (l *Log) OnEvent(e event.Event) {
	switch e := e.(type) {
	case event.Warning:
		l.Warn(e.Message)
	case event.JobStarted:
		l.jobStarted(e)
	case event.JobEnded:
		l.jobEnded(e)
	case event.StageSubmitted:
		l.warnings[stageAttempt{e.Stage.ID, e.Attempt}] = warnedFailures
		l.logger.Info("stage started", "stage", e.Stage.ID, "attempt", e.Attempt, "name", e.Stage.Name, "at", e.Stage.Site, "tasks", e.Tasks)
	case event.StageCompleted:
		l.stageCompleted(e)
	case event.TaskEnded:
		l.taskEnded(e)
	case event.RolledBack:
		l.logger.Warn("a rerun gave other rows, so all that read the shuffle is redone", "shuffle", e.Shuffle, "partition", e.Map)
	case event.ExecutorAdded:
		l.logger.Info("executor joined", "executor", e.Executor.ID, "host", e.Executor.Host, "cores", e.Executor.Cores)
	case event.ExecutorRemoved:
		if e.Reason == event.Idle {
			l.logger.Info("idle executor given back", "executor", e.Executor)
		} else {
			l.logger.Warn("executor lost", "executor", e.Executor, "reason", firstLine(e.Reason))
		}
	case event.Excluded:
		l.excluded(e)
	case event.ApplicationEnded:
		l.failures.endApplication()
	}
}

func (l *Log) jobStarted(e event.JobStarted) {
	logger := l.logger
	if e.Description != "" {
		logger = logger.With("description", e.Description)
	}
	logger.Info("job started", "job", e.Job, "action", e.Name, "at", e.Site)
}

func (l *Log) excluded(e event.Excluded) {
	switch {
	case e.Until.IsZero(): // a bar for one stage is routine
	case e.Executor == "":
		l.logger.Warn("host excluded after failures", "host", e.Host, "until", e.Until)
	default:
		l.logger.Warn("executor excluded after failures", "executor", e.Executor, "host", e.Host, "until", e.Until)
	}
}

func (l *Log) stageCompleted(e event.StageCompleted) {
	delete(l.warnings, stageAttempt{e.Stage.ID, e.Attempt})
	if e.Failure != "" {
		l.logger.Info("stage failed", "stage", e.Stage.ID, "attempt", e.Attempt, "reason", firstLine(e.Failure))
	} else {
		l.failures.endStage(e.Stage.ID, true)
		l.logger.Info("stage succeeded", "stage", e.Stage.ID, "attempt", e.Attempt)
	}
}

// doubt logs a task's warning about its input. It draws on the stage's allowance, since each file may have the same.
func (l *Log) doubt(e event.TaskEnded) {
	key, level := stageAttempt{e.Attempt.Stage, e.Attempt.StageAttempt}, slog.LevelInfo
	if l.warnings[key] > 1 { // the last is kept for a failure
		l.warnings[key]--
		level = slog.LevelWarn
	}
	l.logger.Log(context.Background(), level, "doubtful input", "reason", e.Metrics.Warning)
}

func (l *Log) taskEnded(e event.TaskEnded) {
	if e.Metrics.Warning != "" {
		l.doubt(e)
	}
	ctx := context.Background()
	key := stageAttempt{e.Attempt.Stage, e.Attempt.StageAttempt}
	switch {
	// A task that went with its executor is covered by the executor's warning.
	case e.Ending != task.Failed && e.Ending != task.FetchFailed:
		if l.logger.Enabled(ctx, slog.LevelDebug) {
			l.logger.LogAttrs(ctx, slog.LevelDebug, "task ended", taskAttrs(e)...)
		}
	case l.logger.Enabled(ctx, slog.LevelInfo): // a reader of the whole log wants each attempt, in its place
		level := slog.LevelInfo
		if l.warnings[key] > 0 {
			l.warnings[key]--
			level = slog.LevelWarn
		}
		l.logger.LogAttrs(ctx, level, "task failed", taskAttrs(e)...)
	case l.warnings[key] > 0 && l.failures.hold(key.stage, e.Attempt.Partition, firstLine(e.Reason), taskAttrs(e)):
		l.warnings[key]--
	}
}

func taskAttrs(e event.TaskEnded) []slog.Attr {
	attrs := []slog.Attr{
		slog.Int("stage", e.Attempt.Stage), slog.Int("partition", e.Attempt.Partition), slog.Int("attempt", e.Attempt.Number),
		slog.String("executor", e.Executor), slog.Duration("took", e.Time.Sub(e.Launched)),
	}
	if e.Reason != "" {
		attrs = append(attrs, slog.String("reason", firstLine(e.Reason)))
	}
	if !e.RetryAt.IsZero() {
		attrs = append(attrs, slog.Duration("retryIn", e.RetryAt.Sub(e.Time).Round(time.Millisecond)))
	}
	return attrs
}

// firstLine leaves out stacks and executors' output, which the job's error carries.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func (l *Log) jobEnded(e event.JobEnded) {
	l.failures.jobFailed(e.Err)
	switch {
	case e.Cancelled:
		l.logger.Info("job cancelled", "job", e.Job, "reason", firstLine(e.Err.Error()))
	case e.Err != nil: // no warning: the action returns it
		l.logger.Info("job failed", "job", e.Job, "error", firstLine(e.Err.Error()))
	default:
		l.logger.Info("job succeeded", "job", e.Job)
	}
}
