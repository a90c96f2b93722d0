package monitor

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

type taskColumn = web.Column[*status.Task]

// numberColumn returns a column that is sorted without drawing each task's cell.
func numberColumn(name string, show func(int64) web.Cell, of func(*status.Task) int64) taskColumn {
	return taskColumn{
		Name:   name,
		Cell:   func(t *status.Task) web.Cell { return show(of(t)) },
		Number: func(t *status.Task) float64 { return float64(of(t)) },
	}
}

func durationCell(nanoseconds int64) web.Cell { return web.Duration(time.Duration(nanoseconds)) }

// A measure is a number that each task has.
type measure struct {
	name string
	show func(int64) web.Cell
	of   func(*status.Task) int64
}

// amounts are the measures of a task's data.
var amounts = []measure{
	{"Rows read", web.Count[int64], (*status.Task).Rows},
	{"Input", web.Bytes, func(t *status.Task) int64 { return t.Metrics.InputBytes }},
	{"Shuffle read", web.Bytes, func(t *status.Task) int64 { return t.Metrics.ShuffleReadBytes }},
	{"Shuffle write", web.Bytes, func(t *status.Task) int64 { return t.Metrics.ShuffleWriteBytes }},
	{"Output", web.Bytes, func(t *status.Task) int64 { return t.Metrics.OutputBytes }},
	{"Spilled", web.Bytes, func(t *status.Task) int64 { return t.Metrics.SpilledBytes }},
	{"Peak memory", web.Bytes, func(t *status.Task) int64 { return t.Metrics.PeakMemory }},
}

func (v *stageTasks) listing(id string, columns ...taskColumn) web.Listing[*status.Task] {
	return web.Listing[*status.Task]{
		ID:      id,
		Columns: slices.Insert(columns, 0, numberColumn("Task", idCell[int64], func(t *status.Task) int64 { return int64(t.ID) })),
		State:   func(t *status.Task) string { return lowerCaseStates[v.state(t)] },
		Words:   v.words,
	}
}

// lowerCaseStates spares a large stage the making of a string for each task.
var lowerCaseStates = map[status.State]string{
	status.Running: "running", status.Succeeded: "succeeded", status.Failed: "failed",
	status.Killed: "killed", status.Lost: "lost", status.Unknown: "unknown",
}

// words returns what a filter can find a task by. The semicolons let "partition=7;" find that one and no other.
func (v *stageTasks) words(t *status.Task) string {
	x := v.executors[t.Executor]
	words := []string{
		"task=" + strconv.FormatInt(int64(t.ID), 10), "partition=" + strconv.Itoa(t.Partition), "executor=" + x.id,
		x.host, lowerCaseStates[v.state(t)], t.Locality.String(), t.Reason,
	}
	if t.Speculative {
		words = append(words, "speculative")
	}
	return strings.Join(words, "; ")
}

func (v *stageTasks) stateColumn() taskColumn {
	return taskColumn{Name: "State", Cell: func(t *status.Task) web.Cell {
		c := stateCell(v.state(t), t.Reason)
		if t.State() == status.Killed {
			c.Detail = firstLine(t.Reason)
		}
		if t.State() == status.Failed || t.State() == status.Lost {
			c.Hint = cmp.Or(c.Hint, textsForgotten)
		}
		if t.Speculative {
			c.More = []web.Cell{{Text: "speculative", Tone: web.Wary}}
		}
		return c
	}}
}

func (v *stageTasks) executorColumn() taskColumn {
	return taskColumn{Name: "Executor", Cell: func(t *status.Task) web.Cell { return v.executors[t.Executor].cell }}
}

func (v *stageTasks) failuresSection(query url.Values) []web.Section {
	if v.tally.FailedTasks == 0 {
		return nil
	}
	failure := func(t *status.Task) web.Cell {
		return web.Cell{Text: firstLine(t.Reason), Fold: new(failureFold(t, v.executors[t.Executor].logLink))}
	}
	listing := v.listing("failures",
		taskColumn{Name: "Failure", Cell: failure},
		v.stateColumn(),
		v.executorColumn(),
		taskColumn{Name: "Ended", Cell: func(t *status.Task) web.Cell { return web.Time(t.Ended) }})
	return []web.Section{{
		Title:   "Failures",
		Partial: failuresDropped(len(v.failures), v.tally.FailedTasks),
		Table:   listing.Table(query, v.failures),
	}}
}

func (v *stageTasks) table(query url.Values) []web.Section {
	listing := v.listing("tasks",
		numberColumn("Partition", idCell[int64], func(t *status.Task) int64 { return int64(t.Partition) }),
		numberColumn("Attempt", idCell[int64], func(t *status.Task) int64 { return int64(t.Number) }),
		v.stateColumn(),
		v.executorColumn(),
		taskColumn{Name: "Locality", Cell: func(t *status.Task) web.Cell { return web.Text(t.Locality.String()) }},
		numberColumn("Took", durationCell, func(t *status.Task) int64 { return int64(t.Duration(v.now)) }))
	listing.Sort = "-took"
	for i, amount := range amounts {
		// A column of dashes is left out, unless the address sorts by it. Rows are always there.
		isAsked := strings.TrimPrefix(query.Get("tasks.sort"), "-") == web.ColumnKey(amount.name)
		if i == 0 || isAsked || v.hasAny(amount.of) {
			listing.Columns = append(listing.Columns, amountColumn(amount))
		}
	}
	return []web.Section{{
		Title:   "Tasks",
		Note:    handedBack(v.tally.HandedBack),
		Partial: v.partial(onlyKeptTasks),
		Table:   listing.Table(query, v.all),
	}}
}

// amountColumn marks the amounts that may still grow.
func amountColumn(amount measure) taskColumn {
	column := numberColumn(amount.name, amount.show, amount.of)
	column.Cell = func(t *status.Task) web.Cell {
		c := amount.show(amount.of(t))
		if t.State() == status.Running && amount.of(t) > 0 {
			c.Text += " " + soFar
		}
		return c
	}
	return column
}

func (v *stageTasks) quantiles() []web.Section {
	if len(v.succeeded) == 0 {
		return nil
	}
	times := []measure{
		{"Wait for a slot", durationCell, func(t *status.Task) int64 {
			return int64(status.Elapsed(v.stageStart, t.Launched, v.now))
		}},
		{"Run time", durationCell, func(t *status.Task) int64 { return int64(t.Metrics.RunTime) }},
		{"Launch, queue and report", durationCell, func(t *status.Task) int64 { return int64(v.span(t) - t.Metrics.RunTime) }},
		{"Fetch wait", durationCell, func(t *status.Task) int64 { return int64(t.Metrics.FetchWait) }},
		{"GC time", durationCell, func(t *status.Task) int64 { return int64(t.Metrics.GCTime) }},
	}
	table := web.NewTable("", "Of each task that succeeded", "Least", "25%", "Median", "75%", "95%", "Most")
	values := make([]int64, len(v.succeeded))
	present := slices.DeleteFunc(slices.Clone(amounts), func(amount measure) bool { return !v.hasAny(amount.of) })
	for _, measure := range slices.Concat(times, present) {
		for i, t := range v.succeeded {
			values[i] = measure.of(t)
		}
		slices.Sort(values)
		if values[len(values)-1] <= 0 {
			continue
		}
		cells := []web.Cell{web.Text(measure.name)}
		for _, percent := range []int{0, 25, 50, 75, 95, 100} {
			cells = append(cells, measure.show(values[min(len(values)*percent/100, len(values)-1)]))
		}
		table.Add(cells...)
	}
	return []web.Section{{Title: "Quantiles", Partial: v.partial(quantilesOfKept), Table: table}}
}
