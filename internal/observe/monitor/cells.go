package monitor

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

// The cells that several pages have.

func (m *Monitor) link(text, path string, args ...any) web.Cell {
	return web.Cell{Text: text, Link: m.root + fmt.Sprintf(path, args...)}
}

func (m *Monitor) stageLink(text string, s *status.Stage) web.Cell {
	return m.link(text, "/stages/%d/%d", s.ID, s.Attempt)
}

func (m *Monitor) failuresLink(text string, s *status.Stage) web.Cell {
	return m.link(text, "/stages/%d/%d#failures", s.ID, s.Attempt)
}

// executorCell leads to an executor's page, if that is still remembered, and to its log.
func (m *Monitor) executorCell(x *status.Executor) web.Cell {
	c := web.Text(x.ID)
	if m.app.Executor(x.ID) != nil {
		c = m.link(x.ID, "/executors/%s", url.PathEscape(x.ID))
	}
	c.Hint, c.More = x.Host, m.logLink("log", x)
	return c
}

// logLink returns a link to what an executor has printed, or nothing if that is kept nowhere.
func (m *Monitor) logLink(text string, x *status.Executor) []web.Cell {
	switch {
	case m.controls.Log != nil:
		return []web.Cell{m.link(text, "/executors/%s/log", url.PathEscape(x.ID))}
	case x.LogURL != "":
		return []web.Cell{{Text: text, Link: x.LogURL}}
	}
	return nil
}

// stateCell returns a badge that gives the first line of the reason when it is pointed at.
func stateCell(state status.State, reason string) web.Cell {
	c := web.State(state)
	c.Hint = firstLine(reason)
	if state == status.Unknown {
		c.Hint = cmp.Or(c.Hint, endUnknown)
	}
	return c
}

func (m *Monitor) stageStateCell(s *status.Stage) web.Cell {
	c := stateCell(m.stageState(s), s.Failure)
	if s.Attempt > 0 {
		c.More = []web.Cell{{Text: fmt.Sprint("retry ", s.Attempt), Tone: web.Wary}}
	}
	return c
}

// progressCell returns a bar, with a badge for each kind of failure. The badges lead to failuresAt, if that is set.
func progressCell(p status.Progress, t *status.Tally, failuresAt string) web.Cell {
	c := web.Share(int64(p.Done), int64(p.Total), human.Count(p.Done)+" / "+human.Count(p.Total))
	if p.Total == 0 {
		c = web.Text("–")
	}
	add := func(n int, what string, tone web.Tone, link string) {
		if n > 0 {
			c.More = append(c.More, web.Cell{Text: human.Count(n) + " " + what, Tone: tone, Link: link})
		}
	}
	add(t.FailedTasks-t.LostTasks, "failed", web.Bad, failuresAt)
	add(t.LostTasks, "lost", web.Bad, failuresAt)
	add(t.KilledTasks, "killed", web.Wary, "")
	add(t.CompletedTasks-p.Total, "redone", web.Wary, "")
	return c
}

func (m *Monitor) stageProgressCell(s *status.Stage) web.Cell {
	if m.stageState(s) == status.Skipped {
		return web.Text(human.Count(s.Tasks) + " skipped")
	}
	return progressCell(s.Progress(), &s.Tally, m.failuresLink("", s).Link)
}

func firstLine(text string) string {
	const longest = 200
	line, _, _ := strings.Cut(text, "\n")
	if short := fmt.Sprintf("%.*s", longest, line); len(short) < len(line) {
		return short + "…"
	}
	return line
}

// failureFold shows the first line of a task's failure, and on demand the rest, the stack and links.
func failureFold(t *status.Task, links []web.Cell) web.Fold {
	return web.Fold{
		Summary: fmt.Sprintf("Partition %d, attempt %d: %s", t.Partition, t.Number, firstLine(t.Reason)),
		Text:    strings.TrimSpace(t.Reason + "\n\n" + t.Stack),
		Links:   links,
	}
}

func (m *Monitor) linkedFailureFold(s *status.Stage, t *status.Task) web.Fold {
	links := m.logLink("The log of executor "+t.Executor.ID, t.Executor)
	return failureFold(t, append(links, m.failuresLink(fmt.Sprintf("All failures of stage %d", s.ID), s)))
}

func fact(label string, c web.Cell) web.Fact { return web.Fact{Label: label, Cell: c} }

// flows gives the amounts of data that are not zero.
func flows(t *status.Tally) (facts []web.Fact) {
	m := &t.Metrics
	add := func(label string, bytes, records int64) {
		if bytes > 0 {
			facts = append(facts, fact(label, web.Text(human.Bytes(bytes)+", "+human.Plural(records, "row"))))
		}
	}
	add("Input", m.InputBytes, m.InputRecords)
	add("Skipped by statistics", m.SkippedBytes, m.SkippedRecords)
	if m.SkippedFolders > 0 {
		facts = append(facts, fact("Skipped by name", web.Text(human.Plural(m.SkippedFolders, "folder"))))
	}
	add("Shuffle read", m.ShuffleReadBytes, m.ShuffleReadRecords)
	add("Shuffle write", m.ShuffleWriteBytes, m.ShuffleWriteRecords)
	add("Output", m.OutputBytes, m.OutputRecords)
	if m.SpilledBytes > 0 {
		facts = append(facts, fact("Spilled", web.Bytes(m.SpilledBytes)))
	}
	return facts
}

// idCell returns a number that names something, and so has no commas.
func idCell[N ~int | ~int64](id N) web.Cell {
	return web.Cell{Text: fmt.Sprint(id), Value: new(float64(id))}
}
