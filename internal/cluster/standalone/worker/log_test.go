package worker

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

func id(n int) string { return fmt.Sprintf("app-%014d-aaaaaaaa", n) }

func TestALogKeepsItsLatestLines(t *testing.T) {
	w := &Worker{Config: Config{Folder: &Folder{path: t.TempDir()}}}
	log := &rotatingLog{path: w.Folder.log(id(0), 3), limit: 6}
	defer log.close()
	for i := range 10 {
		fmt.Fprintln(log, i)
	}
	var text strings.Builder
	if err := w.CopyLog(t.Context(), &text, &api.LogRequest{Application: id(0), Process: 3}); err != nil || text.String() != cutNote+"6\n7\n8\n9\n" {
		t.Errorf("got %q, %v", &text, err)
	}
	if err := w.CopyLog(t.Context(), &text, &api.LogRequest{Application: "../" + id(0)}); err == nil {
		t.Error("a name outside the folder was read")
	}
}

func TestARotationDuringACopyLeavesNoGap(t *testing.T) {
	w := &Worker{Config: Config{Folder: &Folder{path: t.TempDir()}}}
	log := &rotatingLog{path: w.Folder.log(id(0), 0), limit: 2}
	defer log.close()
	fmt.Fprintln(log, 0)
	fmt.Fprintln(log, 1)
	var text string
	slow := api.ChunkWriter(func(chunk *api.Chunk) error {
		if text += string(chunk.Data); text == "0\n" {
			fmt.Fprintln(log, 2)
		}
		return nil
	})
	if err := w.CopyLog(t.Context(), slow, &api.LogRequest{Application: id(0)}); err != nil || !strings.HasPrefix(text, "0\n1\n") {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestOldLogsGoAndNothingElse(t *testing.T) {
	f := &Folder{path: t.TempDir()}
	for age, name := range []string{id(0), id(1), id(2), id(3), id(4), "app-of-the-user"} {
		when := time.Now().Add(-time.Duration(age) * time.Hour)
		proctest.Must(t, os.Mkdir(f.path+"/"+name, 0o700))
		proctest.Must(t, os.Chtimes(f.path+"/"+name, when, when))
	}
	for _, step := range []struct {
		lifetime time.Duration
		left     int
	}{{24 * time.Hour, 5}, {90 * time.Minute, 4}} {
		f.pruneLogs(map[string]bool{id(4): true}, 3, step.lifetime)
		if left, _ := os.ReadDir(f.path); len(left) != step.left || left[len(left)-2].Name() != id(4) {
			t.Errorf("left %v", left)
		}
	}
}
