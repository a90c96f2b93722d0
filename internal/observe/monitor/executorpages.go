package monitor

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

func (m *Monitor) executorsPage(*http.Request) *web.Page {
	table := web.NewTable(noExecutors, "Executor", "Host", "State", "Slots", "Done", "Failed", "Lost", "Run time", "GC",
		"Shuffle read", "Shuffle write", "Cached")
	usage := m.app.Usage()
	for _, x := range m.app.Executors {
		state := m.executorStateCell(x)
		state.Detail = firstLine(x.Reason)
		table.Add(
			m.executorCell(x), web.Text(x.Host), state, m.slotsCell(x),
			web.Count(x.CompletedTasks), web.Count(x.FailedTasks-x.LostTasks), web.Count(x.LostTasks),
			web.Duration(x.Metrics.RunTime), web.Duration(x.Metrics.GCTime),
			web.Bytes(x.Metrics.ShuffleReadBytes), web.Bytes(x.Metrics.ShuffleWriteBytes),
			web.Bytes(usage[x.ID].Memory+usage[x.ID].Disk),
		)
	}
	page := &web.Page{Title: "Executors", Sections: []web.Section{{
		Table:   table.Browsable("executors"),
		Partial: forgotten(m.app.Forgotten.Executors, "earlier executor", conf.RetainedDeadExecutors.Name()),
	}}}
	if m.live {
		page.Sections = append(page.Sections,
			web.Section{Title: "The driver's profiles", Note: profilesHelp + " " + executorsProfiles, Links: m.profiles("driver")})
	}
	return page
}

func (m *Monitor) executorStateCell(x *status.Executor) web.Cell {
	c := stateCell(m.executorState(x), x.Reason)
	switch {
	case m.executorState(x) != status.Alive:
	case !x.ExcludedUntil.IsZero():
		c.More = []web.Cell{{Text: "excluded until " + web.Time(x.ExcludedUntil).Text, Tone: web.Wary}}
	case len(x.ExcludedIn) > 0:
		c.More = []web.Cell{{Text: fmt.Sprint("excluded in stages ", x.ExcludedIn), Tone: web.Wary}}
	}
	return c
}

// slotsCell shows how many slots are busy. Tasks beyond them are in the executor's queue.
func (m *Monitor) slotsCell(x *status.Executor) web.Cell {
	slots := m.app.SlotsOf(x)
	if m.executorState(x) != status.Alive {
		return web.Text(fmt.Sprint(slots))
	}
	return web.Share(int64(x.ActiveTasks), int64(slots), fmt.Sprint(min(x.ActiveTasks, slots), " / ", slots))
}

func (m *Monitor) profiles(executor string) (links []web.Cell) {
	for _, kind := range []string{"cpu", "heap", "goroutine"} {
		links = append(links, m.link(kind, "/executors/%s/profile/%s", url.PathEscape(executor), kind))
	}
	return links
}

func (m *Monitor) executorPage(r *http.Request) *web.Page {
	x := m.app.Executor(r.PathValue("executor"))
	if x == nil {
		return nil
	}
	facts := []web.Fact{fact("State", m.executorStateCell(x)), fact("Joined", web.Time(x.Added))}
	if !x.Removed.IsZero() {
		facts = append(facts, fact("Left", web.Time(x.Removed)))
	}
	facts = append(facts,
		fact("Slots", m.slotsCell(x)),
		fact("Tasks done", web.Count(x.CompletedTasks)),
		fact("Tasks failed", web.Count(x.FailedTasks-x.LostTasks)),
		fact("Tasks lost", web.Count(x.LostTasks)),
		fact("Run time", web.Duration(x.Metrics.RunTime)))
	page := &web.Page{
		Title:    "Executor " + x.ID,
		Subtitle: x.Host,
		Actions:  m.logLink("Its log", x),
		Sections: []web.Section{{Facts: append(facts, flows(&x.Tally)...)}},
	}
	switch x.State() {
	case status.Lost:
		page.Sections = append(page.Sections, web.Section{Title: "Why it was lost", Alert: x.Reason})
	case status.Killed, status.Removed:
		page.Sections = append(page.Sections, web.Section{Title: "Why the driver ended it", Note: x.Reason})
	}
	page.Sections = slices.Concat(page.Sections, m.failuresOn(x), m.cachedOn(x))
	if m.live && m.executorState(x) == status.Alive {
		page.Sections = append(page.Sections, web.Section{Title: "Profiles", Note: profilesHelp, Links: m.profiles(x.ID)})
	}
	return page
}

// failuresOn gives a section with each stage's latest failure on an executor, or none.
func (m *Monitor) failuresOn(x *status.Executor) []web.Section {
	table := web.NewTable("", "Stage", "Failure", "Ended")
	for _, s := range slices.Backward(m.app.Stages) {
		for _, t := range slices.Backward(s.Failures) {
			if t.Executor == x {
				failure := web.Cell{Text: firstLine(t.Reason), Fold: new(m.linkedFailureFold(s, t))}
				table.Add(m.stageLink(fmt.Sprint("Stage ", s.ID), s), failure, web.Time(t.Ended))
				break
			}
		}
	}
	if table.Rows == nil {
		return nil
	}
	return []web.Section{{Title: "Failures", Note: latestOnExecutor, Table: table.Browsable("failures")}}
}

// cachedOn gives a section with the RDDs that have partitions on an executor, or none.
func (m *Monitor) cachedOn(x *status.Executor) []web.Section {
	table := web.NewTable("", "RDD", "Made by", "Partitions here", "In memory", "On disk")
	for _, r := range m.app.CachedRDDs() {
		if u := r.Usage(x.ID); u.Blocks > 0 {
			table.Add(idCell(r.ID), m.rddLink(r), web.Count(u.Partitions), web.Bytes(u.Memory), web.Bytes(u.Disk))
		}
	}
	if table.Rows == nil {
		return nil
	}
	return []web.Section{{Title: "Cached here", Table: table.Browsable("cached")}}
}
