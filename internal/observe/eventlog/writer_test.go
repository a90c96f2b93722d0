package eventlog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

func TestTheLogKeepsUpWithALongTaskWithoutFillingUp(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		files := vfs.Files{Context: t.Context(), Settings: conf.Trust(map[string]string{conf.EventLogDir.Name(): dir})}
		w, err := Create(files, "app", func(warning string) { t.Error(warning) })
		if err != nil {
			t.Fatal(err)
		}
		now := func() event.At { return event.At{Time: time.Now()} }
		defer func() { w.OnEvent(event.ApplicationEnded{At: now()}) }()
		countAfter := func(wait time.Duration, text string) int {
			time.Sleep(wait)
			synctest.Wait()
			log, _ := os.ReadFile(filepath.Join(dir, "app"+inProgress)) // a missing log has none
			return strings.Count(string(log), text)
		}

		w.OnEvent(event.ApplicationStarted{At: now(), ID: "app"})
		w.OnEvent(event.TaskStarted{At: now()})
		if countAfter(time.Second, "SparkListenerTaskStart") != 1 {
			t.Error("the task's start was not flushed")
		}
		if n := countAfter(30*time.Second, "FlintHeartbeat"); n < 9 || n > 10 {
			t.Errorf("half a minute gave %d heartbeats", n)
		}
		for rows := range int64(600) {
			w.OnEvent(event.TaskProgressed{At: now(), Progress: task.Progress{Counts: task.Counts{InputRecords: rows}}})
			time.Sleep(time.Second)
		}
		if countAfter(time.Minute, `"Records Read":599`) != 1 {
			t.Error("the last report before the task stalled was not logged")
		}
		if n := countAfter(0, "FlintTaskProgress"); n > 30 {
			t.Errorf("ten minutes gave %d lines of progress", n)
		}
	})
}
