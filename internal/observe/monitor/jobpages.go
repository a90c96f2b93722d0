package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/diagnose"
	"github.com/flint/flint/internal/observe/status"
	"github.com/flint/flint/internal/observe/web"
)

const (
	// A graph shows a job's last stages, and a stage's first and last operators.
	graphStages = 100
	graphLines  = 12
)

func (m *Monitor) jobsPage(*http.Request) *web.Page {
	app := m.app
	state, reason := m.applicationState()
	summary := web.Section{Facts: []web.Fact{
		fact("Application", stateCell(state, reason)),
		fact("Started", web.Time(app.Time)),
		fact("Elapsed", web.Duration(status.Elapsed(app.Time, app.Ended, m.now()))),
		fact("Slots", web.Count(app.Slots())),
		fact("Jobs succeeded", web.Count(app.JobsEnded[status.Succeeded])),
		fact("Jobs failed", web.Count(app.JobsEnded[status.Failed])),
		fact("Jobs cancelled", web.Count(app.JobsEnded[status.Cancelled])),
		fact("Tasks done", web.Count(app.CompletedTasks)),
	}}
	if web.State(state).Tone == web.Bad {
		summary.Alert = reason
	} else {
		summary.Note = reason
	}
	jobs := web.Section{Table: m.jobTable(), Partial: forgotten(app.Forgotten.Jobs, "older job", conf.RetainedJobs.Name())}
	sections := slices.Concat([]web.Section{summary}, m.findings(all), []web.Section{jobs})
	return &web.Page{Title: "Jobs", Subtitle: app.ID, Sections: sections}
}

func (m *Monitor) jobTable() *web.Table {
	table := web.NewTable(noJobs, "Job", "Action", "State", "Started", "Took", "Tasks", "Pool", "Group")
	for _, j := range slices.Backward(m.app.Jobs) {
		call := human.Call(j.Name, j.Site)
		action := m.link(firstLine(cmp.Or(j.Description, call)), "/jobs/%d", j.ID)
		if j.Description != "" {
			action.Detail = call
		}
		state := stateCell(m.jobState(j), j.Failure)
		state.More = m.killButton("Kill", j)
		table.Add(idCell(j.ID), action, state, web.Time(j.Started), m.jobDuration(j), m.jobProgressCell(j),
			web.Text(poolOf(j.Pool)), web.Text(j.Group))
	}
	return table.Browsable("jobs")
}

func (m *Monitor) jobDuration(j *status.Job) web.Cell {
	return web.Duration(status.Elapsed(j.Started, j.Ended, m.now()))
}

func (m *Monitor) jobProgressCell(j *status.Job) web.Cell {
	return progressCell(m.app.Progress(j), &j.Tally, m.link("", "/jobs/%d#failures", j.ID).Link)
}

// killButton returns a button if the job can be killed. It names the application, since another may have taken the
// port by the time that it is pressed.
func (m *Monitor) killButton(label string, j *status.Job) []web.Cell {
	if m.jobState(j) != status.Running || m.controls.Kill == nil {
		return nil
	}
	question := killQuestion(j.ID, firstLine(cmp.Or(j.Description, human.Call(j.Name, j.Site))))
	return []web.Cell{web.Button(label, question, "/jobs/%d/kill?application=%s", j.ID, url.QueryEscape(m.app.ID))}
}

func (m *Monitor) jobPage(r *http.Request) *web.Page {
	j := m.app.Job(number(r, "job"))
	if j == nil {
		return nil
	}
	page := &web.Page{
		Title:    fmt.Sprintf("Job %d: %s", j.ID, firstLine(cmp.Or(j.Description, j.Name))),
		Subtitle: j.Site,
		Actions:  m.killButton("Kill this job", j),
		Sections: []web.Section{m.jobFacts(j)},
	}
	if j.Description != "" && j.Site != "" {
		page.Subtitle = j.Name + " at " + j.Site
	}
	switch j.State {
	case status.Failed:
		page.Sections = append(page.Sections, web.Section{Title: "Why it failed", Alert: j.Failure})
	case status.Cancelled:
		page.Sections = append(page.Sections, web.Section{Title: "Why it was cancelled", Note: j.Failure})
	}
	ids := map[int]bool{}
	for _, id := range j.StageIDs {
		ids[id] = true
	}
	stages := slices.DeleteFunc(slices.Clone(m.app.Stages), func(s *status.Stage) bool { return !ids[s.ID] })
	missing := len(j.StageIDs) - len(m.app.StagesOf(j))
	page.Sections = slices.Concat(
		page.Sections,
		m.latestFailures(stages),
		m.findings(func(f diagnose.Finding) bool { return ids[f.Stage] }),
		[]web.Section{m.jobGraph(j), {
			Title: "Stages", Table: m.stageTable(stages), Partial: forgotten(missing, "stage", conf.RetainedStages.Name()),
		}},
	)
	return page
}

func (m *Monitor) jobFacts(j *status.Job) web.Section {
	facts := []web.Fact{
		fact("State", stateCell(m.jobState(j), "")),
		fact("Started", web.Time(j.Started)),
		fact("Took", m.jobDuration(j)),
		fact("Tasks", m.jobProgressCell(j)),
		fact("Pool", m.link(poolOf(j.Pool), "/pools/")),
	}
	if j.Group != "" {
		facts = append(facts, fact("Group", m.link(j.Group, "/?jobs.filter=%s", url.QueryEscape(j.Group))))
	}
	return web.Section{Facts: append(facts, flows(&j.Tally)...)}
}

// latestFailures gives a section with the latest failed task of each stage, or none.
func (m *Monitor) latestFailures(stages []*status.Stage) []web.Section {
	section := web.Section{Title: "Failures", Note: latestOfEachStage}
	for _, s := range stages {
		if n := len(s.Failures); n > 0 {
			fold := m.linkedFailureFold(s, s.Failures[n-1])
			fold.Summary = fmt.Sprintf("Stage %d. %s", s.ID, fold.Summary)
			section.Folds = append(section.Folds, fold)
		}
	}
	if section.Folds == nil {
		return nil
	}
	return []web.Section{section}
}

func (m *Monitor) jobGraph(j *status.Job) web.Section {
	stages := m.app.StagesOf(j)
	graph := web.Section{Title: "Graph", Note: graphLegend}
	for _, s := range stages[max(0, len(stages)-graphStages):] {
		graph.Graph = append(graph.Graph, m.node(s))
	}
	graph.Partial = partOfGraph(len(graph.Graph), len(j.StageIDs))
	return graph
}

func (m *Monitor) node(s *status.Stage) web.Node {
	n := web.Node{ID: s.ID, Parents: s.Parents, Title: m.stageLink(fmt.Sprint("Stage ", s.ID), s), Badge: m.stageStateCell(s)}
	for _, rdd := range s.RDDs {
		line := web.Cell{Text: rdd.Name}
		if rdd.Site != "" {
			line.Hint = path.Base(rdd.Site)
		}
		if rdd.Level != 0 {
			line.More = []web.Cell{m.cachedBadge(rdd.ID, rdd.Level.String())}
		}
		n.Lines = append(n.Lines, line)
	}
	if hidden := len(n.Lines) - graphLines; hidden > 1 {
		n.Lines = slices.Replace(n.Lines, graphLines/2, graphLines/2+hidden, web.Text(fmt.Sprintf("and %d more", hidden)))
	}
	return n
}

// cachedBadge marks an RDD that the program has persisted, and leads to its partitions if any are cached now.
func (m *Monitor) cachedBadge(rdd int, level string) web.Cell {
	if m.app.Cached[rdd] == nil {
		return web.Cell{Text: "persisted", Hint: level + ", " + nothingCachedNow, Tone: web.Quiet}
	}
	c := m.link("cached", "/storage/%d", rdd)
	c.Hint, c.Tone = level, web.Good
	return c
}

func (m *Monitor) stagesPage(*http.Request) *web.Page {
	return &web.Page{Title: "Stages", Sections: []web.Section{{
		Table:   m.stageTable(m.app.Stages),
		Partial: forgotten(m.app.Forgotten.Stages, "older stage", conf.RetainedStages.Name()),
	}}}
}

func (m *Monitor) stageTable(stages []*status.Stage) *web.Table {
	table := web.NewTable(noStages,
		"Stage", "Ends with", "State", "Took", "Tasks", "Input", "Shuffle read", "Shuffle write", "Output")
	for _, s := range slices.Backward(stages) {
		t := &s.Metrics
		table.Add(idCell(s.ID), m.stageLink(human.Call(s.Name, s.Site), s), m.stageStateCell(s),
			web.Duration(status.Elapsed(s.Started, s.Ended, m.now())), m.stageProgressCell(s),
			web.Bytes(t.InputBytes), web.Bytes(t.ShuffleReadBytes), web.Bytes(t.ShuffleWriteBytes), web.Bytes(t.OutputBytes))
	}
	return table.Browsable("stages")
}
