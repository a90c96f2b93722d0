package console

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

const (
	showAfter   = 500 * time.Millisecond // a shorter stage gets no bar
	redrawEvery = 200 * time.Millisecond
	barColumns  = 40 // the least that one stage needs
	widestBar   = 100
)

// Progress is a listener that draws a bar for each stage that lasts, side by side on one line.
type Progress struct {
	console *Console
	columns func() int

	mu          sync.Mutex
	stages      []*stageProgress // oldest first
	timer       *time.Timer      // set while a redraw is due
	hiddenUntil time.Time
	closed      bool
}

type stageProgress struct {
	stage                *event.Stage
	attempt              int
	since                time.Time
	tasks, done, running int
	nextRetry            time.Time // zero unless a task pauses after an error
}

// NewProgress returns a bar on a console whose width columns gives.
func NewProgress(console *Console, columns func() int) *Progress {
	return &Progress{console: console, columns: columns}
}

// OnEvent counts tasks. Drawing follows a timer, so its cost does not grow with them.
func (p *Progress) OnEvent(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := e.(type) {
	case event.StageSubmitted:
		p.stages = append(p.stages, &stageProgress{stage: e.Stage, attempt: e.Attempt, since: e.Time, tasks: e.Tasks})
		if p.timer == nil {
			p.timer = time.AfterFunc(redrawEvery, p.redraw)
		}
	case event.StageCompleted:
		p.stages = slices.DeleteFunc(p.stages, func(s *stageProgress) bool { return s.is(e.Stage.ID, e.Attempt) })
	case event.TaskStarted:
		p.count(e.Attempt.Stage, e.Attempt.StageAttempt, 0, 1)
	case event.TaskEnded:
		done := 0
		if e.Ending == task.Succeeded {
			done = 1
		}
		p.count(e.Attempt.Stage, e.Attempt.StageAttempt, done, -1)
	case event.TaskResubmitted:
		p.count(e.Stage, e.StageAttempt, -1, 0)
	case event.TasksWaiting:
		for _, s := range p.stages {
			if s.is(e.Stage, e.StageAttempt) {
				s.nextRetry = e.NextRetry
			}
		}
	}
}

// OnLost drops the bars: their counts would be wrong, and their ends may be among the lost.
func (p *Progress) OnLost(int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stages = nil
}

// Hide removes the bar at once, and for long enough that a job's last events are read.
// It is called before an action returns, because the program may then print or exit.
func (p *Progress) Hide() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hiddenUntil = time.Now().Add(redrawEvery / 2)
	p.console.setStatus("")
}

// Close removes the bar for good.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.console.setStatus("")
}

func (p *Progress) count(stage, attempt, done, running int) {
	for _, s := range p.stages {
		if s.is(stage, attempt) {
			s.done += done
			s.running += running
		}
	}
}

func (p *Progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if now := time.Now(); now.After(p.hiddenUntil) {
		p.console.setStatus(p.line(now))
	}
	if len(p.stages) == 0 {
		p.timer = nil
	} else {
		p.timer.Reset(redrawEvery)
	}
}

func (p *Progress) line(now time.Time) string {
	columns := p.columns() - 1
	shown := 0
	for shown < min(len(p.stages), max(1, columns/barColumns)) && now.Sub(p.stages[shown].since) >= showAfter {
		shown++
	}
	bars := make([]string, shown)
	for i := range bars {
		bars[i] = p.stages[i].bar(min(widestBar, (columns+1)/shown-1), now)
	}
	return strings.Join(bars, " ")
}

func (s *stageProgress) is(stage, attempt int) bool {
	return s.stage.ID == stage && s.attempt == attempt
}

// bar looks like "Stage 3 Count main.go:31 [=====>     ] 12/40 +2", and ends in "retry in 3s" while a task pauses.
// The name gives way if room is short.
func (s *stageProgress) bar(columns int, now time.Time) string {
	const leastTrack = 10
	counts := fmt.Sprintf("%d/%d +%d", s.done, s.tasks, s.running)
	if s.nextRetry.After(now) {
		left := (s.nextRetry.Sub(now) + time.Second - 1).Truncate(time.Second)
		if longer := fmt.Sprintf("%s retry in %v", counts, left); len(longer)+len(" [] ") <= columns {
			counts = longer
		}
	}
	room := columns - len(counts) - len(" [] ")
	label := []rune(Printable(fmt.Sprintf("Stage %d %s %s", s.stage.ID, s.stage.Name, filepath.Base(s.stage.Site))))
	label = label[:max(0, min(len(label), room-leastTrack))]
	track := max(0, room-len(label))
	filled := max(0, min(track, track*s.done/max(1, s.tasks)))
	body := (strings.Repeat("=", filled) + ">" + strings.Repeat(" ", track))[:track]
	return fmt.Sprintf("%s [%s] %s", string(label), body, counts)
}

// Printable keeps users' names from moving the cursor or commanding the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
