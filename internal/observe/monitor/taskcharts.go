package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// A stage's charts have about the same size however many tasks there are.
const (
	drawnBars  = 200
	drawnSpans = 2000
)

// A lane is one slot's row of the timeline.
type lane struct {
	spans []web.Span
	// crowded says that the last span holds only short tasks, so that more of them may join it.
	crowded bool
}

func (l *lane) end() float32 { return l.spans[len(l.spans)-1].To }

// join adds a short task to the lane's last span, and reports whether it could. Where tasks that differ in colour
// are too close to be told apart, a failure's colour wins.
func (l *lane) join(span web.Span, short float32) bool {
	if !l.crowded || span.To-span.From >= short {
		return false
	}
	last := &l.spans[len(l.spans)-1]
	switch {
	case span.To-last.From < short:
		if span.Tone == web.Bad {
			last.Tone = web.Bad
		}
	case span.From-last.To >= short, span.Tone != last.Tone:
		return false
	}
	last.To, last.Hint = span.To, manyShortTasks
	return true
}

// laneFor returns the lanes, perhaps with one more, and the lane of a task that was launched at from. An executor
// queues what it has no slot for, so such a task goes behind the one that ends first.
func laneFor(lanes []*lane, slots int, from float32) ([]*lane, *lane) {
	if i := slices.IndexFunc(lanes, func(l *lane) bool { return l.end() <= from }); i >= 0 {
		return lanes, lanes[i]
	}
	if slots > 0 && len(lanes) >= slots {
		return lanes, slices.MinFunc(lanes, func(a, b *lane) int { return cmp.Compare(a.end(), b.end()) })
	}
	added := new(lane)
	return append(lanes, added), added
}

func (v *stageTasks) tone(t *status.Task) web.Tone {
	switch state := v.state(t); {
	case state == status.Failed, state == status.Lost:
		return web.Bad
	case t.Speculative:
		return web.Wary
	case state == status.Succeeded:
		return web.Good
	case state == status.Running:
		return web.Busy
	}
	return web.Quiet
}

// lanes lays the tasks out by executor, between start and length after it.
func (v *stageTasks) lanes(start time.Time, length time.Duration) map[*status.Executor][]*lane {
	var short float32 // tasks that take less than this share of the width are drawn together
	if len(v.all) > drawnSpans {
		slots := 0
		for _, x := range v.executors {
			slots += max(x.slots, 1)
		}
		short = float32(max(slots, 2)) / drawnSpans
	}
	lanes := map[*status.Executor][]*lane{}
	for _, t := range v.all {
		from := t.Launched.Sub(start)
		span := web.Span{From: float32(from) / float32(length), To: float32(from+v.span(t)) / float32(length), Tone: v.tone(t)}
		var l *lane
		lanes[t.Executor], l = laneFor(lanes[t.Executor], v.executors[t.Executor].slots, span.From)
		if len(l.spans) > 0 {
			span.From = max(span.From, l.end())
			span.To = max(span.To, span.From)
		}
		if !l.join(span, short) {
			span.Hint = fmt.Sprintf("Partition %d, attempt %d: %s, %s",
				t.Partition, t.Number, lowerCaseStates[v.state(t)], human.Duration(t.Duration(v.now)))
			l.spans, l.crowded = append(l.spans, span), span.To-span.From < short
		}
	}
	return lanes
}

func (v *stageTasks) timeline() []web.Section {
	start := slices.MinFunc(v.all, func(a, b *status.Task) int { return a.Launched.Compare(b.Launched) }).Launched
	length := time.Duration(1)
	for _, t := range v.all {
		length = max(length, t.Launched.Sub(start)+v.span(t))
	}
	timeline := new(web.Timeline)
	for i := range 5 {
		timeline.Ticks = append(timeline.Ticks, human.Duration(length/4*time.Duration(i)))
	}
	lanes := v.lanes(start, length)
	byID := func(a, b *status.Executor) int { return web.CompareNames(v.executors[a].id, v.executors[b].id) }
	for _, x := range slices.SortedFunc(maps.Keys(lanes), byID) {
		group := web.LaneGroup{Label: "Executor " + v.executors[x].id}
		for _, l := range lanes[x] {
			group.Lanes = append(group.Lanes, l.spans)
		}
		timeline.Groups = append(timeline.Groups, group)
	}
	return []web.Section{{Title: "Timeline", Note: timelineLegend, Partial: v.partial(onlyKeptTasks), Timeline: timeline}}
}

// compareSizes orders tasks by their rows. Of two with as many, the one that succeeded knows better.
func compareSizes(a, b *status.Task) int {
	if order := cmp.Compare(a.Rows(), b.Rows()); order != 0 || a.Succeeded() == b.Succeeded() {
		return order
	}
	if a.Succeeded() {
		return 1
	}
	return -1
}

// sizes draws a bar for each partition, or for the largest of each run of partitions. A task that has not succeeded
// counts with the rows that it has read, since the largest partition is the likeliest to be unfinished.
func (v *stageTasks) sizes() []web.Section {
	most := slices.MaxFunc(v.all, compareSizes)
	if most.Rows() == 0 && v.largestInput.Rows == 0 {
		return nil
	}
	last := slices.MaxFunc(v.all, func(a, b *status.Task) int { return cmp.Compare(a.Partition, b.Partition) })
	partitions := max(v.partitions, last.Partition+1, 1)
	largest := make([]*status.Task, min(partitions, drawnBars))
	for _, t := range v.all {
		i := max(t.Partition, 0) * len(largest) / partitions
		if largest[i] == nil || compareSizes(t, largest[i]) > 0 {
			largest[i] = t
		}
	}
	section := web.Section{
		Title:   "Rows in each partition",
		Note:    largestPartition(most.Partition, most.Rows(), most.Succeeded()),
		Partial: cmp.Or(unfinishedPartitions(v.unfinished, v.partitions), v.partial(onlyKeptTasks)),
	}
	for _, t := range largest {
		section.Bars = append(section.Bars, sizeBar(t))
	}
	// A task that crawls may have read less than the others have, although it has far more to read.
	if f := v.largestInput; v.isAhead(f) {
		section.Note = largestForecast(f.Partition, f.Share, f.Rows)
		section.Bars[f.Partition*len(largest)/partitions] = web.Cell{Text: section.Note, Tone: web.Wary, Value: new(float64(f.Rows))}
	}
	return []web.Section{section}
}

// isAhead tells whether a forecast says more than the tasks do yet.
func (v *stageTasks) isAhead(f status.Forecast) bool {
	if f.Rows == 0 || v.unfinished == 0 || f.Partition < 0 || f.Partition >= v.partitions {
		return false
	}
	return !slices.ContainsFunc(v.all, func(t *status.Task) bool {
		return t.Partition == f.Partition && (t.Succeeded() || t.Rows() >= f.Rows)
	})
}

func sizeBar(t *status.Task) web.Cell {
	if t == nil {
		return web.Cell{Text: sizeUnknown, Tone: web.Quiet, Value: new(0.0)}
	}
	bar := web.Cell{Text: fmt.Sprintf("Partition %d: %s", t.Partition, human.Plural(t.Rows(), "row")), Value: new(float64(t.Rows()))}
	if !t.Succeeded() {
		bar.Text, bar.Tone = bar.Text+" "+soFar, web.Wary
	}
	return bar
}
