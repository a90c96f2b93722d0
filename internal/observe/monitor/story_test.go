package monitor_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/monitor"
	"github.com/flint/flint/internal/observe/web"
	"github.com/flint/flint/internal/testing/proctest"
)

// A story feeds made-up events to a monitor, for the cases that a real application cannot be steered into exactly.
type story struct {
	*monitor.Monitor
	url    string
	now    time.Time
	nextID task.ID
}

func newStory(t *testing.T, settings map[string]string) *story {
	s := &story{Monitor: monitor.New(must(conf.New(conf.Layer{Values: settings}))), now: time.Now()}
	server := httptest.NewServer(s.Handler(monitor.Controls{}))
	t.Cleanup(server.Close)
	s.url = server.URL
	s.OnEvent(event.ApplicationStarted{At: s.tick(), ID: "app", Name: "story"})
	executor := task.Executor{ID: "0", Host: "here", Cores: 1, LogURL: "http://127.0.0.1:1/logs/0"}
	s.OnEvent(event.ExecutorAdded{At: s.tick(), Executor: executor})
	return s
}

func (s *story) tick() event.At {
	s.now = s.now.Add(time.Millisecond)
	return event.At{Time: s.now}
}

// job starts a job of one stage, both with this id.
func (s *story) job(id, tasks int) *event.Stage {
	stage := &event.Stage{ID: id, Name: "Count", Tasks: tasks, Shuffle: event.NoShuffle}
	s.OnEvent(event.JobStarted{At: s.tick(), Job: id, Name: "Count", Stages: []*event.Stage{stage}})
	s.OnEvent(event.StageSubmitted{At: s.tick(), Stage: stage, Tasks: tasks})
	return stage
}

func (s *story) succeed(stage *event.Stage) {
	s.OnEvent(event.StageCompleted{At: s.tick(), Stage: stage})
	s.OnEvent(event.JobEnded{At: s.tick(), Job: stage.ID})
}

// launch starts a task, and returns a func that ends it.
func (s *story) launch(stage, partition int) func(event.TaskEnded) {
	started := event.TaskStarted{At: s.tick(), Executor: "0", Attempt: task.Attempt{ID: s.nextID, Stage: stage, Partition: partition}}
	s.nextID++
	s.OnEvent(started)
	return func(e event.TaskEnded) {
		e.At, e.Attempt, e.Executor, e.Launched = s.tick(), started.Attempt, "0", started.Time
		s.OnEvent(e)
	}
}

func success(runTime time.Duration, rows int64) event.TaskEnded {
	return event.TaskEnded{Metrics: task.Metrics{RunTime: runTime, InputRecords: rows}}
}

func panicked(message, stack string) event.TaskEnded {
	return event.TaskEnded{Ending: task.Failed, Reason: message, Failure: &task.Failure{Message: message, Stack: stack}}
}

// drawn is a page as the script gets it.
type drawn struct {
	web.Page
	t *testing.T
}

func drawnAt(t *testing.T, address string) drawn {
	t.Helper()
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	_, body := request(t, http.MethodGet, address+separator+"draw")
	page := drawn{t: t}
	proctest.Must(t, json.Unmarshal([]byte(body), &page.Page))
	return page
}

// section returns the one with a title or a table's id, or an empty one.
func (p drawn) section(name string) web.Section {
	for _, s := range p.Sections {
		if s.Title == name || s.Table != nil && s.Table.View != nil && s.Table.View.ID == name {
			return s
		}
	}
	return web.Section{}
}

func (p drawn) cells(section, column string) (cells []web.Cell) {
	if table := p.section(section).Table; table != nil {
		for _, row := range table.Rows {
			cells = append(cells, row[slices.Index(table.Columns, column)])
		}
	}
	return cells
}

func textOf(c web.Cell) string {
	for _, more := range c.More {
		c.Text += " " + more.Text
	}
	return c.Text
}

func (p drawn) column(section, column string) string {
	var texts []string
	for _, c := range p.cells(section, column) {
		texts = append(texts, textOf(c))
	}
	return strings.Join(texts, " | ")
}

func (p drawn) wantColumn(section, column, want string) {
	p.t.Helper()
	if got := p.column(section, column); got != want {
		p.t.Errorf("%s, %s, %s: got %q, want %q", p.Title, section, column, got, want)
	}
}

func (p drawn) wantFact(label, want string) {
	p.t.Helper()
	got := "nothing"
	for _, s := range p.Sections {
		if i := slices.IndexFunc(s.Facts, func(f web.Fact) bool { return f.Label == label }); i >= 0 {
			got = textOf(s.Facts[i].Cell)
		}
	}
	if got != want {
		p.t.Errorf("%s, %s: got %q, want %q", p.Title, label, got, want)
	}
}
