package monitor_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestAStagesPageSaysWhyTasksPauseAndUntilWhen(t *testing.T) {
	sc, logs := start(t, "local[2]", nil)
	throttled := flint.TryMap(numbers(sc, 2), func(int64) (int64, error) {
		return 0, flint.RetryAfter(errors.New("slow down"), 5*time.Minute)
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() {
		_, err := throttled.Count(ctx)
		ended <- err
	}()
	page := sc.WebURL() + "/stages/0/0?draw"
	proctest.Eventually(t, "both pauses show", func() bool { return strings.Contains(get(t, page), `"2 tasks"`) })
	mentions(t, get(t, page), "they failed, and pause before their retries", "Paused after an error", "Next retry", "slow down")

	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the job got %v", err)
	}
	proctest.Eventually(t, "the pauses go", func() bool { return !strings.Contains(get(t, page), "Next retry") })

	// A log that ends during the pauses shows them too.
	proctest.Must(t, sc.Close())
	path := filepath.Join(logs, sc.ApplicationID())
	text, _, _ := strings.Cut(string(must(os.ReadFile(path))), "SparkListenerStageCompleted")
	wholeLines := text[:strings.LastIndex(text, "\n")+1]
	proctest.Must(t, os.WriteFile(path, []byte(wholeLines), 0o600))
	mentions(t, get(t, history(t, logs)+"/history/"+sc.ApplicationID()+"/stages/0/0?draw"),
		"they failed, and pause before their retries", `"2 tasks"`, "Next retry")
}
