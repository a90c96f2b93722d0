package console

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

type terminal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *terminal) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// status returns what a terminal would show as its status after output.
func status(output *terminal) string {
	synctest.Wait()
	last := output.String()[strings.LastIndex(output.String(), eraseStatus)+len(eraseStatus):]
	if !strings.HasPrefix(last, beforeStatus) {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(last, beforeStatus), afterStatus)
}

func TestTheBarFollowsAStageThatLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen terminal
		console := NewConsole(&screen, &screen)
		p := NewProgress(console, func() int { return 51 })
		defer p.Close()
		stage := &event.Stage{ID: 3, Name: "Count\x1b[2J", Site: "/src/main.go:31"}
		p.OnEvent(event.StageSubmitted{At: event.At{Time: time.Now()}, Stage: stage, Tasks: 4})
		for range 3 {
			p.OnEvent(event.TaskStarted{Attempt: task.Attempt{Stage: 3}})
		}
		for range 2 {
			p.OnEvent(event.TaskEnded{Attempt: task.Attempt{Stage: 3}})
		}
		time.Sleep(showAfter - time.Millisecond)
		if synctest.Wait(); screen.String() != "" {
			t.Errorf("a young stage drew %q", screen.String())
		}
		time.Sleep(redrawEvery)
		if got, want := status(&screen), "Stage 3 Count?[2J main.go:31 [======>     ] 2/4 +1"; got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		fmt.Fprintln(console.Stdout(), "a line")
		if !strings.HasSuffix(screen.String(), eraseStatus+"a line\n") {
			t.Errorf("a line was written over the bar: %q", screen.String())
		}
		time.Sleep(redrawEvery)
		synctest.Wait()
		p.OnEvent(event.StageCompleted{Stage: stage})
		time.Sleep(redrawEvery)
		if got := status(&screen); got != "" {
			t.Errorf("the bar stayed: %q", got)
		}
	})
}

func TestBarsFitTheTerminal(t *testing.T) {
	for columns := 20; columns < 300; columns++ {
		p := NewProgress(nil, func() int { return columns })
		for id := range 5 {
			p.stages = append(p.stages, &stageProgress{stage: &event.Stage{ID: id, Name: strings.Repeat("long", id*9)}, tasks: 1000, done: 250 * id})
		}
		if line := p.line(time.Now()); line == "" || len(line) >= columns {
			t.Fatalf("in %d columns: %q", columns, line)
		}
	}
}

func TestTheLogIsQuietAndKeepsTextAsText(t *testing.T) {
	var screen strings.Builder
	log := NewLog(NewConsole(nil, &screen), slog.LevelWarn)
	log.OnEvent(event.JobStarted{})
	log.OnEvent(event.StageSubmitted{Stage: &event.Stage{}})
	log.OnEvent(event.TaskEnded{})
	if screen.Len() > 0 {
		t.Errorf("a healthy job logged %q", screen.String())
	}
	for i := range 100 {
		log.OnEvent(event.TaskEnded{Ending: task.Failed, Reason: fmt.Sprint(i, "bad row \x1b]0;title\a\r\nand a stack")})
	}
	log.OnEvent(event.StageCompleted{Stage: &event.Stage{}})
	if got := screen.String(); strings.Count(got, "\n") != warnedFailures || strings.ContainsAny(got, "\x1b\a\r") || !strings.Contains(got, "bad row") {
		t.Errorf("got %q", got)
	}
}

func TestTheBarAndTheLogSayWhenATaskIsRetried(t *testing.T) {
	now := time.Unix(0, 0)
	p := NewProgress(nil, func() int { return 51 })
	p.stages = []*stageProgress{{stage: &event.Stage{ID: 3, Name: "Count"}, tasks: 4}}
	p.OnEvent(event.TasksWaiting{Stage: 3, Reason: event.ForRetry, Paused: 1, NextRetry: now.Add(89500 * time.Millisecond)})
	if got := p.line(now); !strings.HasSuffix(got, "] 0/4 +0 retry in 1m30s") || len(got) != 50 {
		t.Errorf("during the pause the bar is %q", got)
	}
	if got := p.line(now.Add(time.Hour)); !strings.HasSuffix(got, "] 0/4 +0") {
		t.Errorf("after the pause the bar is %q", got)
	}

	var screen strings.Builder
	log := NewLog(NewConsole(nil, &screen), slog.LevelInfo)
	log.OnEvent(event.TaskEnded{At: event.At{Time: now}, Ending: task.Failed, Reason: "503", RetryAt: now.Add(618 * time.Millisecond)})
	if !strings.HasSuffix(screen.String(), "reason=503 retryIn=618ms\n") {
		t.Errorf("the log has %q", screen.String())
	}
}

func TestTheLogHidesPasswords(t *testing.T) {
	var screen strings.Builder
	log := NewLog(NewConsole(nil, &screen), slog.LevelInfo)
	const dsn = "postgres://u:hunter2@db"
	log.OnEvent(event.JobStarted{Description: "load " + dsn})
	log.OnEvent(event.TaskEnded{Ending: task.Failed, Reason: "cannot reach " + dsn})
	log.Warn("is " + dsn + " down?")
	if got := screen.String(); strings.Count(got, "postgres://u:(redacted)@db") != 3 {
		t.Errorf("got %q", got)
	}
}
