package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

type apiTask struct {
	TaskID       int64  `json:"taskId"`
	Index        int    `json:"index"`
	Attempt      int    `json:"attempt"`
	PartitionID  int    `json:"partitionId"`
	LaunchTime   string `json:"launchTime"`
	Duration     int64  `json:"duration"`
	ExecutorID   string `json:"executorId"`
	Host         string `json:"host"`
	Status       string `json:"status"`
	TaskLocality string `json:"taskLocality"`
	Speculative  bool   `json:"speculative"`
	ErrorMessage string `json:"errorMessage,omitempty"`
	TaskMetrics  struct {
		ExecutorRunTime     int64            `json:"executorRunTime"`
		JVMGCTime           int64            `json:"jvmGcTime"`
		DiskBytesSpilled    int64            `json:"diskBytesSpilled"`
		PeakExecutionMemory int64            `json:"peakExecutionMemory"`
		Input               map[string]int64 `json:"inputMetrics"`
		Output              map[string]int64 `json:"outputMetrics"`
		ShuffleRead         map[string]int64 `json:"shuffleReadMetrics"`
		ShuffleWrite        map[string]int64 `json:"shuffleWriteMetrics"`
	} `json:"taskMetrics"`
	Flint apiState `json:"flint"`
}

func sparksTaskStatus(state status.State) string {
	switch state {
	case status.Succeeded:
		return "SUCCESS"
	case status.Lost:
		return string(status.Failed)
	}
	return string(state)
}

func (v *stageTasks) apiTask(t *status.Task) apiTask {
	x := v.executors[t.Executor]
	a := apiTask{
		TaskID:       int64(t.ID),
		Index:        t.Index,
		Attempt:      t.Number,
		PartitionID:  t.Partition,
		LaunchTime:   stamp(t.Launched),
		Duration:     v.span(t).Milliseconds(),
		ExecutorID:   x.id,
		Host:         x.host,
		Status:       sparksTaskStatus(t.State()),
		TaskLocality: t.Locality.String(),
		Speculative:  t.Speculative,
		ErrorMessage: strings.TrimSpace(t.Reason + "\n" + t.Stack),
		Flint:        toAPIState(v.state(t), t.Reason),
	}
	to, from := &a.TaskMetrics, &t.Metrics
	to.ExecutorRunTime = from.RunTime.Milliseconds()
	to.JVMGCTime = from.GCTime.Milliseconds()
	to.DiskBytesSpilled = from.SpilledBytes
	to.PeakExecutionMemory = from.PeakMemory
	to.Input = map[string]int64{"bytesRead": from.InputBytes, "recordsRead": from.InputRecords}
	to.Output = map[string]int64{"bytesWritten": from.OutputBytes, "recordsWritten": from.OutputRecords}
	to.ShuffleRead = map[string]int64{
		"fetchWaitTime":   from.FetchWait.Milliseconds(),
		"localBytesRead":  from.ShuffleReadBytes,
		"remoteBytesRead": 0,
		"recordsRead":     from.ShuffleReadRecords,
	}
	to.ShuffleWrite = map[string]int64{"bytesWritten": from.ShuffleWriteBytes, "recordsWritten": from.ShuffleWriteRecords}
	return a
}

// taskQuery is the parameters of taskList.
type taskQuery struct {
	offset, length int
	statuses       []string // in upper case
	compare        func(a, b *status.Task) int
}

var taskStatuses = []string{"RUNNING", "SUCCESS", "FAILED", "KILLED", "UNKNOWN", "SUCCEEDED", "LOST"}

func parseTaskQuery(query url.Values) (q taskQuery, err error) {
	if q.offset, err = wholeNumber(query, "offset"); err != nil {
		return q, err
	}
	if q.length, err = wholeNumber(query, "length"); err != nil {
		return q, err
	}
	const usualLength = 20
	q.length = cmp.Or(q.length, usualLength)
	for _, name := range query["status"] {
		if !slices.Contains(taskStatuses, strings.ToUpper(name)) {
			return q, fmt.Errorf("status is %.40q, and must be one of %s", name, strings.Join(taskStatuses, ", "))
		}
		q.statuses = append(q.statuses, strings.ToUpper(name))
	}
	byID := func(a, b *status.Task) int { return cmp.Compare(a.ID, b.ID) }
	byRunTime := func(a, b *status.Task) int {
		return cmp.Or(cmp.Compare(a.Metrics.RunTime, b.Metrics.RunTime), byID(a, b))
	}
	switch sortBy := query.Get("sortBy"); strings.ToLower(sortBy) {
	case "", "id":
		q.compare = byID
	case "runtime", "increasing_runtime":
		q.compare = byRunTime
	case "-runtime", "decreasing_runtime":
		q.compare = func(a, b *status.Task) int { return byRunTime(b, a) }
	default:
		return q, fmt.Errorf("sortBy is %.40q, and must be ID, runtime or -runtime", sortBy)
	}
	return q, nil
}

// wholeNumber returns a parameter, or zero if it is not given.
func wholeNumber(query url.Values, name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(query.Get(name), "0"))
	if err != nil {
		return 0, fmt.Errorf("%s is %.40q, and must be a whole number", name, query.Get(name))
	}
	return max(n, 0), nil
}

func (q taskQuery) answer(v *stageTasks) []apiTask {
	tasks := v.all
	if len(tasks) == 0 {
		tasks = v.failures // which outlast the others
	}
	if q.statuses != nil {
		tasks = slices.DeleteFunc(tasks, func(t *status.Task) bool {
			return !slices.Contains(q.statuses, sparksTaskStatus(t.State())) && !slices.Contains(q.statuses, string(v.state(t)))
		})
	}
	slices.SortFunc(tasks, q.compare)
	tasks = tasks[min(q.offset, len(tasks)):]
	answer := []apiTask{}
	for _, t := range tasks[:min(q.length, len(tasks))] {
		answer = append(answer, v.apiTask(t))
	}
	return answer
}

func serveTaskList(find finder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, err := parseTaskQuery(r.URL.Query())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var tasks *stageTasks
		if m := find(r); m != nil {
			tasks = locked(m, func() *stageTasks {
				if s := m.app.Stage(number(r, "stage"), number(r, "attempt")); s != nil {
					return m.stageTasks(s)
				}
				return nil
			})
		}
		if tasks == nil {
			http.Error(w, noSuchResource, http.StatusNotFound)
			return
		}
		web.JSON(w, query.answer(tasks))
	}
}
