package eventlog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
)

// encoder turns events into lines, each a struct for encoding/json.
type encoder struct {
	submitted map[[2]int]event.StageSubmitted // of the running stages, whose ends repeat it
	progress  map[task.ID]progressPace        // of the running attempts
	heartbeat time.Duration
}

func (c *encoder) encode(e event.Event) []any {
	if started, ok := e.(event.ApplicationStarted); ok {
		return c.fromApplicationStarted(started)
	}
	if line := cmp.Or(c.ofWork(e), ofExecutors(e)); line != nil {
		return []any{line}
	}
	return nil
}

func (c *encoder) fromApplicationStarted(e event.ApplicationStarted) []any {
	env := environment{header: spark("EnvironmentUpdate"), Properties: map[string]string{}}
	env.Flint.Origins, env.Flint.Pools = map[string]string{}, each(e.Pools, func(p event.Pool) pool { return pool(p) })
	for _, s := range e.Settings {
		env.Properties[s.Key], env.Flint.Origins[s.Key] = s.Value, s.Origin
	}
	return []any{
		logStart{spark("LogStart"), SparkVersion, Version, c.heartbeat.Milliseconds()}, env,
		application{header: spark("ApplicationStart"), Name: cmp.Or(e.Name, e.ID), ID: e.ID, Time: toMillis(e.Time), User: cmp.Or(e.User, "unknown")},
	}
}

func (c *encoder) ofWork(e event.Event) any {
	switch e := e.(type) {
	case event.TaskStarted:
		c.progress[e.Attempt.ID] = progressPace{}
		return fromTaskStarted(e)
	case event.TaskEnded:
		delete(c.progress, e.Attempt.ID)
		return fromTaskEnded(e)
	case event.TaskProgressed:
		c.holdProgress(e)
	case event.JobStarted:
		line := &jobStart{header: spark("JobStart"), ID: e.Job, Time: toMillis(e.Time), Stages: []stageInfo{}, StageIDs: []int{}, Properties: properties{e.Pool, e.Group, e.Description}}
		for _, s := range e.Stages {
			line.Stages, line.StageIDs = append(line.Stages, fromStage(s)), append(line.StageIDs, s.ID)
		}
		return line
	case event.JobEnded:
		line := &jobEnd{header: spark("JobEnd"), ID: e.Job, Time: toMillis(e.Time), Cancelled: e.Cancelled}
		if line.Result.Result = "JobSucceeded"; e.Err != nil {
			line.Result.Result, line.Result.Exception = "JobFailed", &exception{Message: e.Err.Error()}
		}
		return line
	case event.StageSubmitted:
		c.submitted[[2]int{e.Stage.ID, e.Attempt}] = e
		return fromAttempt("StageSubmitted", e, time.Time{}, "")
	case event.StageCompleted:
		key := [2]int{e.Stage.ID, e.Attempt}
		submitted, known := c.submitted[key]
		if delete(c.submitted, key); !known {
			submitted = event.StageSubmitted{At: e.At, Stage: e.Stage, Attempt: e.Attempt, Tasks: e.Stage.Tasks}
		}
		line := fromAttempt("StageCompleted", submitted, e.Time, e.Failure)
		line.Output = spread(e.Output)
		return line
	case event.TasksWaiting:
		return &note{
			header: header{"FlintTasksWaiting"}, Time: toMillis(e.Time), Stage: e.Stage, Attempt: e.StageAttempt,
			Count: e.Pending, Text: e.Reason.String(), Paused: e.Paused, Until: toMillis(e.NextRetry),
		}
	case event.Warning:
		return &note{header: header{"FlintWarning"}, Time: toMillis(e.Time), Text: e.Message}
	case event.ApplicationEnded:
		return &application{header: spark("ApplicationEnd"), Time: toMillis(e.Time), Outcome: e.Outcome.String(), Reason: e.Reason}
	}
	return nil
}

func ofExecutors(e event.Event) any {
	switch e := e.(type) {
	case event.ExecutorAdded:
		line := &executorChange{header: spark("ExecutorAdded"), Time: toMillis(e.Time), ID: e.Executor.ID}
		line.Info.Host, line.Info.Cores, line.Info.Address = e.Executor.Host, e.Executor.Cores, e.Executor.Address
		line.Info.Logs = logURLs{Stdout: e.Executor.LogURL, Stderr: e.Executor.LogURL}
		return line
	case event.ExecutorRemoved:
		return &executorChange{header: spark("ExecutorRemoved"), Time: toMillis(e.Time), ID: e.Executor, Reason: e.Reason}
	case event.Excluded:
		return &note{header: header{"FlintExcluded"}, Time: toMillis(e.Time), Executor: e.Executor, Host: e.Host, Stage: e.Stage, Attempt: e.StageAttempt, Count: e.Failures, Until: toMillis(e.Until)}
	case event.Unexcluded:
		return &note{header: header{"FlintUnexcluded"}, Time: toMillis(e.Time), Executor: e.Executor, Host: e.Host}
	case event.BlockUpdated:
		line, b := &blockUpdate{header: spark("BlockUpdated")}, e.Block
		line.Info.Manager, line.Info.Block = blockManager{e.Executor, "unknown", 1}, fmt.Sprintf("rdd_%d_%d", b.RDD, b.Partition)
		line.Info.Level, line.Info.Memory, line.Info.Disk = storageLevel{Disk: b.Disk > 0, Memory: !e.Dropped && b.Disk == 0, Replication: 1}, b.Memory, b.Disk
		return line
	case event.Unpersisted:
		return &unpersist{spark("UnpersistRDD"), e.RDD}
	}
	return nil
}

func fromAttempt(name string, e event.StageSubmitted, completed time.Time, failure string) *stageChange {
	info := fromStage(e.Stage)
	info.Attempt, info.Tasks, info.Submitted, info.Completed, info.Failure = e.Attempt, e.Tasks, toMillis(e.Time), toMillis(completed), failure
	return &stageChange{header: spark(name), Info: info, Properties: properties{Pool: e.Pool}}
}

func fromStage(s *event.Stage) stageInfo {
	info := stageInfo{ID: s.ID, Name: human.Call(s.Name, s.Site), Tasks: s.Tasks, RDDs: []rddInfo{}, Parents: s.Parents, Details: s.Site, Shuffle: &s.Shuffle}
	info.Choices = each(s.Choices, func(c lineage.Choice) choice { return choice(c) })
	for _, r := range s.RDDs {
		info.RDDs = append(info.RDDs, rddInfo{ID: r.ID, Name: r.Name, Callsite: human.Call(r.Name, r.Site), Parents: r.Parents, Level: toLevel(r.Level), Partitions: r.Partitions})
	}
	return info
}
