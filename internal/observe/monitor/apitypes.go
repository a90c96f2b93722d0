package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// These are Spark's answers, without the fields that only a JVM has. Durations are in milliseconds.

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000GMT")
}

// apiState is Flint's addition to an answer. Spark's own fields keep to Spark's values, which clients decode into
// enumerations, and those have no word for a cancelled job or a lost task.
type apiState struct {
	State  string `json:"state"` // as the pages have it
	Reason string `json:"reason,omitempty"`
}

func toAPIState(state status.State, reason string) apiState {
	return apiState{State: web.State(state).Text, Reason: reason}
}

type apiApplication struct {
	ID       string       `json:"id"`
	Name     string       `json:"name"`
	Attempts []apiAttempt `json:"attempts"`
	Flint    apiState     `json:"flint"`
}

type apiAttempt struct {
	StartTime        string `json:"startTime"`
	EndTime          string `json:"endTime"`
	LastUpdated      string `json:"lastUpdated"`
	Duration         int64  `json:"duration"`
	SparkUser        string `json:"sparkUser"`
	Completed        bool   `json:"completed"`
	AppSparkVersion  string `json:"appSparkVersion"`
	StartTimeEpoch   int64  `json:"startTimeEpoch"`
	EndTimeEpoch     int64  `json:"endTimeEpoch"`
	LastUpdatedEpoch int64  `json:"lastUpdatedEpoch"`
}

func (m *Monitor) apiApplication() apiApplication {
	a := m.app
	end := cmp.Or(a.Ended, time.UnixMilli(-1))
	return apiApplication{ID: a.ID, Name: a.Name, Flint: toAPIState(m.applicationState()), Attempts: []apiAttempt{{
		StartTime:        stamp(a.Time),
		EndTime:          stamp(end),
		LastUpdated:      stamp(a.Latest),
		Duration:         status.Elapsed(a.Time, a.Ended, m.now()).Milliseconds(),
		SparkUser:        a.User,
		Completed:        !a.Ended.IsZero(),
		AppSparkVersion:  eventlog.SparkVersion,
		StartTimeEpoch:   a.Time.UnixMilli(),
		EndTimeEpoch:     end.UnixMilli(),
		LastUpdatedEpoch: a.Latest.UnixMilli(),
	}}}
}

type apiJob struct {
	JobID              int          `json:"jobId"`
	Name               string       `json:"name"`
	SubmissionTime     string       `json:"submissionTime,omitempty"`
	CompletionTime     string       `json:"completionTime,omitempty"`
	StageIDs           []int        `json:"stageIds"`
	JobGroup           string       `json:"jobGroup,omitempty"`
	Status             status.State `json:"status"`
	NumTasks           int          `json:"numTasks"`
	NumActiveTasks     int          `json:"numActiveTasks"`
	NumCompletedTasks  int          `json:"numCompletedTasks"`
	NumSkippedTasks    int          `json:"numSkippedTasks"`
	NumFailedTasks     int          `json:"numFailedTasks"`
	NumKilledTasks     int          `json:"numKilledTasks"`
	NumActiveStages    int          `json:"numActiveStages"`
	NumCompletedStages int          `json:"numCompletedStages"`
	NumSkippedStages   int          `json:"numSkippedStages"`
	NumFailedStages    int          `json:"numFailedStages"`
	Description        string       `json:"description,omitempty"`
	Flint              apiState     `json:"flint"`
}

func sparksJobStatus(state status.State) status.State {
	if state == status.Cancelled {
		return status.Failed
	}
	return state
}

func (m *Monitor) apiJob(j *status.Job) apiJob {
	return apiJob{
		JobID:              j.ID,
		Name:               human.Call(j.Name, j.Site),
		SubmissionTime:     stamp(j.Started),
		CompletionTime:     stamp(j.Ended),
		StageIDs:           append([]int{}, j.StageIDs...),
		JobGroup:           j.Group,
		Status:             sparksJobStatus(j.State),
		NumTasks:           j.Tasks,
		NumActiveTasks:     j.ActiveTasks,
		NumCompletedTasks:  j.CompletedTasks,
		NumSkippedTasks:    j.SkippedTasks,
		NumFailedTasks:     j.FailedTasks,
		NumKilledTasks:     j.KilledTasks,
		NumActiveStages:    j.Stages[status.Active],
		NumCompletedStages: j.Stages[status.Complete],
		NumSkippedStages:   j.Stages[status.Skipped],
		NumFailedStages:    j.Stages[status.Failed],
		Description:        j.Description,
		Flint:              toAPIState(m.jobState(j), j.Failure),
	}
}

type apiStage struct {
	Status                status.State `json:"status"`
	StageID               int          `json:"stageId"`
	AttemptID             int          `json:"attemptId"`
	Name                  string       `json:"name"`
	SchedulingPool        string       `json:"schedulingPool"`
	FailureReason         string       `json:"failureReason,omitempty"`
	RDDIDs                []int        `json:"rddIds"`
	NumTasks              int          `json:"numTasks"`
	NumActiveTasks        int          `json:"numActiveTasks"`
	NumCompleteTasks      int          `json:"numCompleteTasks"`
	NumFailedTasks        int          `json:"numFailedTasks"`
	NumKilledTasks        int          `json:"numKilledTasks"`
	SubmissionTime        string       `json:"submissionTime,omitempty"`
	FirstTaskLaunchedTime string       `json:"firstTaskLaunchedTime,omitempty"`
	CompletionTime        string       `json:"completionTime,omitempty"`
	ExecutorRunTime       int64        `json:"executorRunTime"`
	JVMGCTime             int64        `json:"jvmGcTime"`
	ShuffleFetchWaitTime  int64        `json:"shuffleFetchWaitTime"`
	DiskBytesSpilled      int64        `json:"diskBytesSpilled"`
	PeakExecutionMemory   int64        `json:"peakExecutionMemory"`
	InputBytes            int64        `json:"inputBytes"`
	InputRecords          int64        `json:"inputRecords"`
	OutputBytes           int64        `json:"outputBytes"`
	OutputRecords         int64        `json:"outputRecords"`
	ShuffleReadBytes      int64        `json:"shuffleReadBytes"`
	ShuffleReadRecords    int64        `json:"shuffleReadRecords"`
	ShuffleWriteBytes     int64        `json:"shuffleWriteBytes"`
	ShuffleWriteRecords   int64        `json:"shuffleWriteRecords"`
	Flint                 apiState     `json:"flint"`
}

func sparksStageStatus(s *status.Stage) status.State {
	switch {
	case s.State != status.Cancelled:
		return s.State
	case s.Started.IsZero():
		return status.Skipped
	}
	return status.Failed
}

func (m *Monitor) apiStage(s *status.Stage) apiStage {
	stage := toAPIStage(s)
	stage.Flint = toAPIState(m.stageState(s), s.Failure)
	if stage.Status != status.Failed {
		stage.FailureReason = ""
	}
	return stage
}

func toAPIStage(s *status.Stage) apiStage {
	rdds, m := []int{}, &s.Metrics
	for _, rdd := range s.RDDs {
		rdds = append(rdds, rdd.ID)
	}
	return apiStage{
		Status:                sparksStageStatus(s),
		StageID:               s.ID,
		AttemptID:             s.Attempt,
		Name:                  human.Call(s.Name, s.Site),
		SchedulingPool:        cmp.Or(s.Pool, "default"),
		FailureReason:         s.Failure,
		RDDIDs:                rdds,
		NumTasks:              s.Missing,
		NumActiveTasks:        s.ActiveTasks,
		NumCompleteTasks:      s.CompletedTasks,
		NumFailedTasks:        s.FailedTasks,
		NumKilledTasks:        s.KilledTasks,
		SubmissionTime:        stamp(s.Started),
		FirstTaskLaunchedTime: stamp(s.FirstLaunch),
		CompletionTime:        stamp(s.Ended),
		ExecutorRunTime:       m.RunTime.Milliseconds(),
		JVMGCTime:             m.GCTime.Milliseconds(),
		ShuffleFetchWaitTime:  m.FetchWait.Milliseconds(),
		DiskBytesSpilled:      m.SpilledBytes,
		PeakExecutionMemory:   m.PeakMemory,
		InputBytes:            m.InputBytes,
		InputRecords:          m.InputRecords,
		OutputBytes:           m.OutputBytes,
		OutputRecords:         m.OutputRecords,
		ShuffleReadBytes:      m.ShuffleReadBytes,
		ShuffleReadRecords:    m.ShuffleReadRecords,
		ShuffleWriteBytes:     m.ShuffleWriteBytes,
		ShuffleWriteRecords:   m.ShuffleWriteRecords,
	}
}

type apiExecutor struct {
	ID                string            `json:"id"`
	HostPort          string            `json:"hostPort"`
	IsActive          bool              `json:"isActive"`
	RDDBlocks         int               `json:"rddBlocks"`
	MemoryUsed        int64             `json:"memoryUsed"`
	DiskUsed          int64             `json:"diskUsed"`
	TotalCores        int               `json:"totalCores"`
	MaxTasks          int               `json:"maxTasks"`
	ActiveTasks       int               `json:"activeTasks"`
	FailedTasks       int               `json:"failedTasks"`
	CompletedTasks    int               `json:"completedTasks"`
	TotalTasks        int               `json:"totalTasks"`
	TotalDuration     int64             `json:"totalDuration"`
	TotalGCTime       int64             `json:"totalGCTime"`
	TotalInputBytes   int64             `json:"totalInputBytes"`
	TotalShuffleRead  int64             `json:"totalShuffleRead"`
	TotalShuffleWrite int64             `json:"totalShuffleWrite"`
	AddTime           string            `json:"addTime"`
	RemoveTime        string            `json:"removeTime,omitempty"`
	RemoveReason      string            `json:"removeReason,omitempty"`
	IsExcluded        bool              `json:"isExcluded"`
	ExcludedInStages  []int             `json:"excludedInStages"`
	ExecutorLogs      map[string]string `json:"executorLogs"`
	Flint             apiState          `json:"flint"`
}

func (m *Monitor) apiExecutor(x *status.Executor, u status.Usage) apiExecutor {
	return apiExecutor{
		ID:                x.ID,
		HostPort:          cmp.Or(x.Address, x.Host),
		IsActive:          x.Removed.IsZero(),
		RDDBlocks:         u.Blocks,
		MemoryUsed:        u.Memory,
		DiskUsed:          u.Disk,
		TotalCores:        x.Cores,
		MaxTasks:          m.app.SlotsOf(x),
		ActiveTasks:       x.ActiveTasks,
		FailedTasks:       x.FailedTasks,
		CompletedTasks:    x.CompletedTasks,
		TotalTasks:        x.ActiveTasks + x.FailedTasks + x.CompletedTasks + x.KilledTasks,
		TotalDuration:     x.Metrics.RunTime.Milliseconds(),
		TotalGCTime:       x.Metrics.GCTime.Milliseconds(),
		TotalInputBytes:   x.Metrics.InputBytes,
		TotalShuffleRead:  x.Metrics.ShuffleReadBytes,
		TotalShuffleWrite: x.Metrics.ShuffleWriteBytes,
		AddTime:           stamp(x.Added),
		RemoveTime:        stamp(x.Removed),
		RemoveReason:      x.Reason,
		IsExcluded:        !x.ExcludedUntil.IsZero(),
		ExcludedInStages:  append([]int{}, x.ExcludedIn...),
		ExecutorLogs:      executorLogs(x),
		Flint:             toAPIState(m.executorState(x), x.Reason),
	}
}

// executorLogs gives the one log of an executor, in which both of its streams are.
func executorLogs(x *status.Executor) map[string]string {
	if x.LogURL == "" {
		return map[string]string{}
	}
	return map[string]string{"stdout": x.LogURL, "stderr": x.LogURL}
}

type apiRDD struct {
	ID                  int               `json:"id"`
	Name                string            `json:"name"`
	NumPartitions       int               `json:"numPartitions"`
	NumCachedPartitions int               `json:"numCachedPartitions"`
	StorageLevel        string            `json:"storageLevel"`
	MemoryUsed          int64             `json:"memoryUsed"`
	DiskUsed            int64             `json:"diskUsed"`
	Partitions          []apiPartition    `json:"partitions"`
	DataDistribution    []apiDistribution `json:"dataDistribution"`
}

type apiDistribution struct {
	Address    string `json:"address"`
	MemoryUsed int64  `json:"memoryUsed"`
	DiskUsed   int64  `json:"diskUsed"`
}

type apiPartition struct {
	BlockName  string   `json:"blockName"`
	MemoryUsed int64    `json:"memoryUsed"`
	DiskUsed   int64    `json:"diskUsed"`
	Executors  []string `json:"executors"`
}

func (m *Monitor) apiRDD(r *status.CachedRDD) apiRDD {
	u := r.Usage("")
	rdd := apiRDD{
		ID:                  r.ID,
		Name:                r.Name,
		NumPartitions:       r.Partitions,
		NumCachedPartitions: u.Partitions,
		StorageLevel:        describeLevel(r.Level),
		MemoryUsed:          u.Memory,
		DiskUsed:            u.Disk,
	}
	for _, p := range slices.Backward(r.Placements()) {
		name := fmt.Sprintf("rdd_%d_%d", r.ID, p.Partition)
		rdd.Partitions = append(rdd.Partitions, apiPartition{name, p.Memory, p.Disk, p.Executors})
	}
	distribution := r.Distribution()
	for _, id := range slices.SortedFunc(maps.Keys(distribution), web.CompareNames) {
		address := id
		if x := m.app.Executor(id); x != nil {
			address = cmp.Or(x.Address, x.Host)
		}
		held := distribution[id]
		rdd.DataDistribution = append(rdd.DataDistribution, apiDistribution{address, held.Memory, held.Disk})
	}
	return rdd
}

func describeLevel(l lineage.Level) string {
	var words []string
	if l.Has(lineage.OnDisk) {
		words = append(words, "Disk")
	}
	form := "Serialized"
	if l.Has(lineage.InMemory) {
		if words = append(words, "Memory"); !l.Has(lineage.Serialized) {
			form = "Deserialized"
		}
	}
	return strings.Join(append(words, form, fmt.Sprintf("%dx Replicated", l.Copies())), " ")
}
