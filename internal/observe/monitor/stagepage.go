package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// A stage's page has the same size however many tasks there are.
const (
	listedTasks = 100
	drawnBars   = 200
	drawnSpans  = 2000
)

var waits = map[event.WaitReason]string{
	event.NoFreeSlot: "every slot is busy", event.ForLocality: "no free slot is near their data", event.ForExclusion: "they are excluded from the free slots",
	event.ForPoolShare: "other jobs or pools come first", event.ForCommit: "another attempt is committing",
	event.ForRetry: "they failed, and pause before their retries",
}

// stageView is a stage at one moment.
type stageView struct {
	*status.Stage
	now time.Time
	won []*status.Task
}

func (v stageView) took(t *status.Task) time.Duration {
	return status.Elapsed(t.Launched, t.Ended, v.now)
}

func (m *Monitor) stagePage(r *http.Request) *web.Page {
	s := m.app.Stage(number(r, "stage"), number(r, "attempt"))
	if s == nil {
		return nil
	}
	v := stageView{s, m.now(), slices.DeleteFunc(slices.Clone(s.Attempts), func(t *status.Task) bool { return !t.Succeeded() })}
	facts := append([]web.Fact{
		{Label: "State", Cell: stageBadge(s)}, {Label: "Job", Cell: m.link(fmt.Sprint("Job ", s.Job), "/jobs/%d", s.Job)},
		{Label: "Took", Cell: web.Duration(status.Elapsed(s.Started, s.Ended, v.now))}, {Label: "Tasks", Cell: progress(&s.Tally, s.Missing)},
	}, flows(&s.Tally)...)
	if s.Metrics.ShuffleWriter != "" {
		facts = append(facts, web.Fact{Label: "Shuffle writer", Cell: web.Text(s.Metrics.ShuffleWriter)})
	}
	if s.Waiting != 0 {
		facts = append(facts, web.Fact{Label: "Pending tasks wait because", Cell: web.Text(waits[s.Waiting])})
	}
	if s.Paused > 0 {
		facts = append(facts,
			web.Fact{Label: "Paused after an error", Cell: web.Text(human.Plural(s.Paused, "task"))},
			web.Fact{Label: "Next retry", Cell: web.Time(s.NextRetry)})
	}
	sections := append([]web.Section{{Facts: facts}}, m.findings(func(f diagnose.Finding) bool { return f.Stage == s.ID })...)
	if len(s.Choices) > 0 {
		sections = append(sections, v.choices())
	}
	if failures := v.failures(); failures.Alert != "" || failures.Folds != nil {
		sections = append(sections, failures)
	}
	switch {
	case len(s.Attempts) > 0:
		sections = append(sections, v.timeline())
		if len(v.won) > 0 {
			sections = append(append(sections, v.sizes()...), v.quantiles())
		}
		sections = append(sections, v.tasks())
	case s.State == status.Skipped:
		sections = append(sections, web.Section{Note: "It did not run: its output was there already, or its job ended first."})
	case s.CompletedTasks > 0:
		sections = append(sections, web.Section{Note: "Its tasks are too old to be remembered; see spark.ui.retainedTasks."})
	default:
		sections = append(sections, web.Section{Note: "No task has started yet."})
	}
	sections = append(sections, web.Section{Title: "Operators", Graph: []web.Node{m.node(s)}})
	return &web.Page{Title: fmt.Sprintf("Stage %d: %s", s.ID, s.Name), Subtitle: s.Site, Sections: sections}
}

// choices says how the stage was adapted to the sizes of its input.
func (v stageView) choices() web.Section {
	table := web.NewTable("", "Choice", "Why")
	for _, choice := range v.Choices {
		table.Add(web.Text(choice.What), web.Text(choice.Why))
	}
	return web.Section{Title: "Adaptive plan", Table: table}
}

func outcome(t *status.Task) web.Cell {
	switch {
	case t.Ended.IsZero():
		return web.Cell{Text: "running", Tone: web.Busy}
	case t.Ending == task.Succeeded:
		return web.Cell{Text: "succeeded", Tone: web.Good}
	case t.Ending == task.Killed, t.Ending == task.CommitDenied:
		return web.Cell{Text: "killed", Hint: t.Reason, Tone: web.Quiet}
	}
	return web.Cell{Text: "failed", Tone: web.Bad}
}

func (v stageView) failures() web.Section {
	s := web.Section{Title: "Failures", Alert: v.Failure}
	for _, t := range v.Attempts {
		if t.Reason != "" && outcome(t).Tone == web.Bad {
			s.Folds = append(s.Folds, fold(fmt.Sprintf("Partition %d, attempt %d, on executor %s", t.Partition, t.Number, t.Executor.ID), t.Reason, t.Stack))
		}
	}
	return s
}

func (v stageView) timeline() web.Section {
	start, length := v.Attempts[0].Launched, time.Duration(1)
	for _, t := range v.Attempts {
		length = max(length, t.Launched.Sub(start)+v.took(t))
	}
	timeline, groups := new(web.Timeline), map[*status.Executor]int{}
	for i := range 5 {
		timeline.Ticks = append(timeline.Ticks, human.Duration(length*time.Duration(i)/4))
	}
	var joinWithin float32 // spans this close become one
	if len(v.Attempts) > drawnSpans {
		joinWithin = float32(max(v.Slots, 2)) / drawnSpans
	}
	for _, t := range v.Attempts {
		if _, ok := groups[t.Executor]; !ok {
			groups[t.Executor], timeline.Groups = len(timeline.Groups), append(timeline.Groups, web.LaneGroup{Label: "Executor " + t.Executor.ID})
		}
		from := t.Launched.Sub(start)
		span := web.Span{From: float32(from) / float32(length), To: float32(from+v.took(t)) / float32(length), Tone: outcome(t).Tone}
		if t.Speculative {
			span.Tone = web.Wary
		}
		group := &timeline.Groups[groups[t.Executor]]
		i := slices.IndexFunc(group.Lanes, func(lane []web.Span) bool { return lane[len(lane)-1].To <= span.From })
		if i < 0 {
			i, group.Lanes = len(group.Lanes), append(group.Lanes, nil)
		} else if last := &group.Lanes[i][len(group.Lanes[i])-1]; span.From-last.To < joinWithin && span.To-span.From < joinWithin && last.Tone == span.Tone {
			last.To, last.Hint = span.To, "many short tasks"
			continue
		}
		span.Hint = fmt.Sprintf("Partition %d, attempt %d: %s, %s", t.Partition, t.Number, outcome(t).Text, human.Duration(v.took(t)))
		group.Lanes[i] = append(group.Lanes[i], span)
	}
	slices.SortFunc(timeline.Groups, func(a, b web.LaneGroup) int { return cmp.Or(len(a.Label)-len(b.Label), cmp.Compare(a.Label, b.Label)) })
	return web.Section{Title: "Timeline", Note: "Green succeeded, blue is running, red failed, grey was killed, and amber is a speculative copy.", Timeline: timeline}
}

func (v stageView) sizes() []web.Section {
	partitions := 1 + slices.MaxFunc(v.won, func(a, b *status.Task) int { return a.Partition - b.Partition }).Partition
	largest := make([]*status.Task, min(max(partitions, v.Tasks), drawnBars))
	for _, t := range v.won {
		if bar := &largest[max(t.Partition, 0)*len(largest)/max(partitions, v.Tasks)]; *bar == nil || t.Rows() > (*bar).Rows() {
			*bar = t
		}
	}
	most := slices.MaxFunc(v.won, func(a, b *status.Task) int { return cmp.Compare(a.Rows(), b.Rows()) })
	if most.Rows() == 0 {
		return nil
	}
	s := web.Section{Title: "Rows in each partition", Note: fmt.Sprintf("The largest is partition %d, with %s.", most.Partition, human.Plural(most.Rows(), "row"))}
	for _, t := range largest {
		t = cmp.Or(t, new(status.Task))
		s.Bars = append(s.Bars, web.Cell{Text: fmt.Sprintf("Partition %d: %s", t.Partition, human.Plural(t.Rows(), "row")), Value: new(float64(t.Rows()))})
	}
	return []web.Section{s}
}

func (v stageView) quantiles() web.Section {
	table, values := web.NewTable("", "Of each task", "Least", "25%", "Median", "75%", "95%", "Most"), make([]int64, len(v.won))
	row := func(name string, show func(int64) web.Cell, of func(*status.Task) int64) {
		for i, t := range v.won {
			values[i] = of(t)
		}
		if slices.Sort(values); values[len(values)-1] > 0 {
			cells := []web.Cell{web.Text(name)}
			for _, percent := range []int{0, 25, 50, 75, 95, 100} {
				cells = append(cells, show(values[min(len(values)*percent/100, len(values)-1)]))
			}
			table.Add(cells...)
		}
	}
	duration := func(n int64) web.Cell { return web.Duration(time.Duration(n)) }
	row("Wait for a slot", duration, func(t *status.Task) int64 { return int64(status.Elapsed(v.Started, t.Launched, v.now)) })
	row("Run time", duration, func(t *status.Task) int64 { return int64(t.Metrics.RunTime) })
	row("Launch and report", duration, func(t *status.Task) int64 { return int64(v.took(t) - t.Metrics.RunTime) })
	row("Fetch wait", duration, func(t *status.Task) int64 { return int64(t.Metrics.FetchWait) })
	row("GC time", duration, func(t *status.Task) int64 { return int64(t.Metrics.GCTime) })
	row("Rows read", web.Count, (*status.Task).Rows)
	row("Input", web.Bytes, func(t *status.Task) int64 { return t.Metrics.InputBytes })
	row("Shuffle read", web.Bytes, func(t *status.Task) int64 { return t.Metrics.ShuffleReadBytes })
	row("Shuffle write", web.Bytes, func(t *status.Task) int64 { return t.Metrics.ShuffleWriteBytes })
	row("Output", web.Bytes, func(t *status.Task) int64 { return t.Metrics.OutputBytes })
	row("Spilled", web.Bytes, func(t *status.Task) int64 { return t.Metrics.SpilledBytes })
	row("Peak memory", web.Bytes, func(t *status.Task) int64 { return t.Metrics.PeakMemory })
	return web.Section{Title: "Quantiles", Table: table}
}

func (v stageView) tasks() web.Section {
	slowest := slices.SortedFunc(slices.Values(v.Attempts), func(a, b *status.Task) int { return cmp.Compare(v.took(b), v.took(a)) })
	s := web.Section{Title: "Tasks", Table: web.NewTable("", "Partition", "Attempt", "State", "Executor", "Locality", "Took", "Rows read", "Shuffle write", "Spilled", "Peak memory")}
	if len(slowest) > listedTasks {
		s.Note, slowest = fmt.Sprintf("The slowest %d of %s. The REST API lists them all.", listedTasks, human.Count(len(slowest))), slowest[:listedTasks]
	}
	for _, t := range slowest {
		state := outcome(t)
		if t.Speculative {
			state.More = []web.Cell{{Text: "speculative", Tone: web.Wary}}
		}
		s.Table.Add(web.Count(t.Partition), web.Count(t.Number), state, web.Cell{Text: t.Executor.ID, Hint: t.Executor.Host}, web.Text(t.Locality.String()), web.Duration(v.took(t)),
			web.Count(t.Rows()), web.Bytes(t.Metrics.ShuffleWriteBytes), web.Bytes(t.Metrics.SpilledBytes), web.Bytes(t.Metrics.PeakMemory))
	}
	return s
}
