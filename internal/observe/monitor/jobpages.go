package monitor

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"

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
	app, table := m.app, web.NewTable("No job has started yet. Transformations are lazy: a job starts with an action.", "Job", "Action", "State", "Started", "Took", "Tasks", "Pool or group")
	for _, j := range slices.Backward(app.Jobs) {
		table.Add(web.Count(j.ID), m.link(human.Call(j.Name, j.Site), "/jobs/%d", j.ID), badge(j.State), web.Time(j.Started),
			web.Duration(status.Elapsed(j.Started, j.Ended, m.now())), progress(&j.Tally, j.Tasks-j.SkippedTasks), web.Text(cmp.Or(j.Group, j.Pool)))
	}
	facts := web.Section{Facts: []web.Fact{
		{Label: "Started", Cell: web.Time(app.Time)}, {Label: "Elapsed", Cell: web.Duration(status.Elapsed(app.Time, app.Ended, m.now()))}, {Label: "Slots", Cell: web.Count(app.Slots())},
		{Label: "Jobs succeeded", Cell: web.Count(app.JobsEnded[status.Succeeded])}, {Label: "Jobs failed", Cell: web.Count(app.JobsEnded[status.Failed])}, {Label: "Tasks done", Cell: web.Count(app.CompletedTasks)},
	}}
	return &web.Page{Title: "Jobs", Subtitle: app.ID, Sections: slices.Concat([]web.Section{facts}, m.findings(all), []web.Section{{Table: table}})}
}

func (m *Monitor) jobPage(r *http.Request) *web.Page {
	j := m.app.Job(number(r, "job"))
	if j == nil {
		return nil
	}
	page := &web.Page{Title: fmt.Sprintf("Job %d: %s", j.ID, j.Name), Subtitle: j.Site, Sections: []web.Section{{Facts: append([]web.Fact{
		{Label: "State", Cell: badge(j.State)}, {Label: "Started", Cell: web.Time(j.Started)}, {Label: "Took", Cell: web.Duration(status.Elapsed(j.Started, j.Ended, m.now()))},
		{Label: "Tasks", Cell: progress(&j.Tally, j.Tasks-j.SkippedTasks)},
	}, flows(&j.Tally)...)}}}
	if j.State == status.Running && m.controls.Kill != nil {
		page.Actions = []web.Cell{web.Button("Kill this job", fmt.Sprintf("Kill job %d?", j.ID), "/jobs/%d/kill", j.ID)}
	}
	if j.Failure != "" {
		page.Sections = append(page.Sections, web.Section{Title: "Why it failed", Alert: j.Failure})
	}
	page.Sections = append(page.Sections, m.findings(func(f diagnose.Finding) bool { return slices.Contains(j.StageIDs, f.Stage) })...)
	graph := web.Section{Title: "Graph", Note: "Each arrow is a shuffle."}
	for _, id := range j.StageIDs[max(0, len(j.StageIDs)-graphStages):] {
		if s := m.app.LatestAttempt(id); s != nil {
			graph.Graph = append(graph.Graph, m.node(s))
		}
	}
	if len(graph.Graph) < len(j.StageIDs) {
		graph.Note += fmt.Sprintf(" These are %d of its %d stages.", len(graph.Graph), len(j.StageIDs))
	}
	page.Sections = append(page.Sections, graph, web.Section{Title: "Stages", Table: m.stageTable(func(s *status.Stage) bool { return slices.Contains(j.StageIDs, s.ID) })})
	return page
}

func (m *Monitor) node(s *status.Stage) web.Node {
	n := web.Node{ID: s.ID, Parents: s.Parents, Title: m.link(fmt.Sprint("Stage ", s.ID), "/stages/%d/%d", s.ID, s.Attempt), Badge: stageBadge(s)}
	for _, rdd := range s.RDDs {
		line := web.Cell{Text: rdd.Name}
		if rdd.Site != "" {
			line.Hint = path.Base(rdd.Site)
		}
		if rdd.Level != 0 {
			line.More = []web.Cell{{Text: "cached", Hint: rdd.Level.String(), Tone: web.Good}}
		}
		n.Lines = append(n.Lines, line)
	}
	if hidden := len(n.Lines) - graphLines; hidden > 1 {
		n.Lines = slices.Replace(n.Lines, graphLines/2, graphLines/2+hidden, web.Text(fmt.Sprintf("and %d more", hidden)))
	}
	return n
}

func stageBadge(s *status.Stage) web.Cell {
	c := badge(s.State)
	if s.Attempt > 0 {
		c.More = []web.Cell{{Text: fmt.Sprint("retry ", s.Attempt), Tone: web.Wary}}
	}
	return c
}

// flows gives the amounts of data that are not zero.
func flows(t *status.Tally) (facts []web.Fact) {
	m := &t.Metrics
	add := func(label string, bytes, records int64) {
		if bytes > 0 {
			facts = append(facts, web.Fact{Label: label, Cell: web.Text(human.Bytes(bytes) + ", " + human.Plural(records, "row"))})
		}
	}
	add("Input", m.InputBytes, m.InputRecords)
	add("Skipped by statistics", m.SkippedBytes, m.SkippedRecords)
	if m.SkippedFolders > 0 {
		facts = append(facts, web.Fact{Label: "Skipped by name", Cell: web.Text(human.Plural(m.SkippedFolders, "folder"))})
	}
	add("Shuffle read", m.ShuffleReadBytes, m.ShuffleReadRecords)
	add("Shuffle write", m.ShuffleWriteBytes, m.ShuffleWriteRecords)
	add("Output", m.OutputBytes, m.OutputRecords)
	if m.SpilledBytes > 0 {
		facts = append(facts, web.Fact{Label: "Spilled", Cell: web.Bytes(m.SpilledBytes)})
	}
	return facts
}

func (m *Monitor) stagesPage(*http.Request) *web.Page {
	return &web.Page{Title: "Stages", Sections: []web.Section{{Table: m.stageTable(func(*status.Stage) bool { return true })}}}
}

func (m *Monitor) stageTable(keep func(*status.Stage) bool) *web.Table {
	table := web.NewTable("There is no stage to show.", "Stage", "Ends with", "State", "Took", "Tasks", "Input", "Shuffle read", "Shuffle write", "Output")
	for _, s := range slices.Backward(m.app.Stages) {
		if t := &s.Metrics; keep(s) {
			table.Add(web.Count(s.ID), m.link(human.Call(s.Name, s.Site), "/stages/%d/%d", s.ID, s.Attempt), stageBadge(s), web.Duration(status.Elapsed(s.Started, s.Ended, m.now())),
				progress(&s.Tally, s.Missing), web.Bytes(t.InputBytes), web.Bytes(t.ShuffleReadBytes), web.Bytes(t.ShuffleWriteBytes), web.Bytes(t.OutputBytes))
		}
	}
	return table
}
