package monitor

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

func (m *Monitor) stagePage(r *http.Request) *web.Page {
	var tasks *stageTasks
	var operators web.Section
	page := locked(m, func() *web.Page {
		s := m.app.Stage(number(r, "stage"), number(r, "attempt"))
		if s == nil {
			return nil
		}
		tasks = m.stageTasks(s)
		operators = web.Section{Title: "Operators", Graph: []web.Node{m.node(s)}}
		return &web.Page{Title: fmt.Sprintf("Stage %d: %s", s.ID, s.Name), Subtitle: s.Site, Sections: m.stageSummary(s)}
	})
	if page == nil {
		return nil
	}
	// Going through many tasks takes long enough for the queue of events to overflow, so it is done without the lock.
	query := r.URL.Query()
	page.Sections = append(page.Sections, tasks.failuresSection(query)...)
	if len(tasks.all) > 0 {
		page.Sections = slices.Concat(page.Sections, tasks.timeline(), tasks.sizes(), tasks.quantiles(), tasks.table(query))
	}
	page.Sections = append(page.Sections, operators)
	return page
}

// stageSummary gives the sections that do not go through the stage's tasks.
func (m *Monitor) stageSummary(s *status.Stage) []web.Section {
	summary := web.Section{Facts: m.stageFacts(s)}
	switch state := m.stageState(s); {
	case s.Dropped > 0:
		summary.Partial = tasksDropped(len(s.Attempts), s.Dropped)
	case state == status.Skipped:
		summary.Note = stageSkipped
	case state == status.Cancelled && s.Started.IsZero():
		summary.Note = stageNeverStarted
	case len(s.Attempts) == 0 && (state == status.Pending || state == status.Active):
		summary.Note = noTasksYet
	}
	sections := []web.Section{summary}
	switch s.State {
	case status.Failed:
		sections = append(sections, web.Section{Title: "Why it failed", Alert: s.Failure})
	case status.Cancelled:
		sections = append(sections, web.Section{Title: "Why it was cancelled", Note: s.Failure})
	}
	sections = append(sections, m.findings(func(f diagnose.Finding) bool { return f.Stage == s.ID })...)
	if len(s.Choices) > 0 {
		table := web.NewTable("", "Choice", "Why")
		for _, choice := range s.Choices {
			table.Add(web.Text(choice.What), web.Text(choice.Why))
		}
		sections = append(sections, web.Section{Title: "Adaptive plan", Table: table})
	}
	return sections
}

func (m *Monitor) stageFacts(s *status.Stage) []web.Fact {
	facts := []web.Fact{fact("State", m.stageStateCell(s))}
	if s.Job >= 0 {
		facts = append(facts, fact("Job", m.link(fmt.Sprint("Job ", s.Job), "/jobs/%d", s.Job)))
	}
	facts = append(facts,
		fact("Took", web.Duration(status.Elapsed(s.Started, s.Ended, m.now()))),
		fact("Tasks", m.stageProgressCell(s)))
	facts = append(facts, flows(&s.Tally)...)
	if s.Metrics.ShuffleWriter != "" {
		facts = append(facts, fact("Shuffle writer", web.Text(s.Metrics.ShuffleWriter)))
	}
	if s.Waiting != 0 {
		facts = append(facts, fact("Pending tasks wait because", web.Text(waitReasons[s.Waiting])))
	}
	if s.Paused > 0 {
		facts = append(facts,
			fact("Paused after an error", web.Text(human.Plural(s.Paused, "task"))),
			fact("Next retry", web.Time(s.NextRetry)))
	}
	if others := m.otherAttempts(s); others != nil {
		facts = append(facts, fact("Other attempts", web.Cell{More: others}))
	}
	return facts
}

func (m *Monitor) otherAttempts(s *status.Stage) (links []web.Cell) {
	for _, other := range m.app.Stages {
		if other.ID == s.ID && other != s {
			links = append(links, m.stageLink(fmt.Sprint("attempt ", other.Attempt), other))
		}
	}
	return links
}
