package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

func failingJob(ctx context.Context, sc *flint.Context, message string) error {
	refuse := func(int64) (int, error) { return 0, flint.Permanent(errors.New(message)) }
	_, err := flint.TryMap(numbers(sc, 1), refuse).Count(ctx)
	return err
}

func TestTheOutcomeOfAProgramThatClosesItsContext(t *testing.T) {
	fails := func(err error) {
		if err == nil {
			t.Error("the action succeeded")
		}
	}
	for name, c := range map[string]struct {
		run           func(*flint.Context)
		state, reason string
	}{
		"a job fails": {func(sc *flint.Context) { fails(failingJob(t.Context(), sc, "no such order")) }, "failed", "no such order"},
		"it gets over that": {func(sc *flint.Context) {
			fails(failingJob(t.Context(), sc, "no such order"))
			must(numbers(sc, 1).Count(t.Context()))
		}, "succeeded", ""},
		"it cancels the rest": {func(sc *flint.Context) {
			cancel := lastTaskHangs(t, sc)
			awaitText(t, sc.WebURL()+"/?draw", "/jobs/0")
			fails(failingJob(t.Context(), sc, "no such order"))
			cancel()
		}, "failed", "no such order"},
		"its input is missing": {func(sc *flint.Context) {
			_, err := sc.TextFile(t.TempDir() + "/absent").Count(t.Context())
			fails(err)
		}, "failed", "absent"},
		"it leaves a stream early": {func(sc *flint.Context) {
			for range sc.Range(0, 10, 1).Stream(t.Context()) {
				break
			}
		}, "succeeded", ""},
		"it wants the first of no records": {func(sc *flint.Context) {
			_, err := flint.Empty[int](sc).First(t.Context())
			fails(err)
		}, "failed", "First at"},
		"it cancels its own job": {func(sc *flint.Context) {
			cancel := lastTaskHangs(t, sc)
			awaitText(t, sc.WebURL()+"/?draw", "/jobs/0")
			cancel()
		}, "unknown", "was cancelled"},
		"an operator kills its job": {func(sc *flint.Context) {
			wait := lastTaskHangs(t, sc)
			awaitText(t, sc.WebURL()+"/?draw", "/jobs/0")
			request(t, http.MethodPost, sc.WebURL()+"/jobs/0/kill", "Sec-Fetch-Site: same-origin")
			wait()
		}, "killed", "on the web page"},
		"it panics": {func(sc *flint.Context) {
			defer func() { _ = recover() }()
			defer sc.Close()
			panic("a bug")
		}, "failed", "panicked"},
	} {
		t.Run(name, func(t *testing.T) {
			sc, logs := start(t, "local[2]", nil)
			c.run(sc)
			proctest.Must(t, sc.Close())
			url := history(t, logs)
			isListedAs(t, url, sc.ApplicationID(), c.state, c.reason)
			mentions(t, strings.ToLower(get(t, url+"/api/v1/applications")), `"`+c.state+`"`)
			mentions(t, get(t, url+"/history/"+sc.ApplicationID()+"/?draw"), `"Label":"Application","Text":"`+c.state+`"`)
		})
	}
}

// endingProgram is the main of the process that the next test starts.
func endingProgram(t *testing.T, ending, logs string) {
	ctx := t.Context()
	if ending == "catches" {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGTERM)
	}
	settings := flint.NewConf().Set("spark.master", "local[2]").Set("spark.ui.enabled", "false").
		Set("spark.eventLog.enabled", "true").Set("spark.eventLog.dir", logs).Set("flint.eventLog.flushInterval", "20ms")
	sc := must(flint.NewContext(ctx, settings))
	if ending == "exits" && failingJob(ctx, sc, "no such order") != nil {
		os.Exit(1) // as log.Fatal does
	}
	if ending == "recovers" {
		_, _ = sc.TextFile(logs + "/absent").Count(ctx) // the program gets over this
	}
	lastTaskHangs(t, sc)
	<-ctx.Done()
	proctest.Must(t, sc.Close())
}

func TestTheOutcomeOfAProcessThatEndsAbruptly(t *testing.T) {
	if ending, logs, inChild := strings.Cut(os.Getenv("ENDING_PROGRAM"), ":"); inChild {
		endingProgram(t, ending, logs)
		return
	}
	for ending, c := range map[string]struct {
		signal        syscall.Signal
		state, reason string
	}{
		"exits":      {0, "failed", "no such order"},
		"terminated": {syscall.SIGTERM, "killed", "SIGTERM"},
		"catches":    {syscall.SIGTERM, "killed", "terminated signal"},
		"recovers":   {syscall.SIGKILL, "incomplete", "no longer writes"},
		"crashes":    {syscall.SIGKILL, "incomplete", "no longer writes"},
	} {
		logs := t.TempDir()
		cmd := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "ENDING_PROGRAM="+ending+":"+logs)
		program, url := proctest.Start(t, cmd), history(t, logs)
		awaitText(t, url+"/api/v1/applications", `"id"`)
		id := fmt.Sprint(objects(t, get(t, url+"/api/v1/applications"))[0]["id"])
		if c.signal != 0 {
			awaitText(t, url+"/api/v1/applications/"+id+"/jobs", `"numCompletedTasks":3`)
			program.Signal(c.signal)
		}
		program.Wait()
		proctest.Eventually(t, "it no longer runs", func() bool { return listed(t, url)[id]["State"].Text != "running" })
		isListedAs(t, url, id, c.state, c.reason)
		if page := get(t, url+"/history/"+id+"/?draw"); strings.Contains(page, `"Text":"running"`) {
			t.Errorf("%s: a job still runs: %s", ending, page)
		}
	}
}

func TestNoPasswordReachesAPageTheAPIOrTheLog(t *testing.T) {
	const dsn = "u:hunter2@tcp(db)/x"
	sc, logs := start(t, "local", map[string]string{"spark.executorEnv.DSN": dsn, "spark.app.name": "tokenize-docs"})
	err := failingJob(flint.WithJobDescription(t.Context(), "load "+dsn), sc, "cannot open "+dsn)
	mentions(t, fmt.Sprint(err), dsn) // the program's own error is its own affair
	api := "/api/v1/applications/" + sc.ApplicationID()
	awaitText(t, sc.WebURL()+api+"/jobs", "FAILED")
	texts := map[string]string{}
	for _, path := range []string{"/?draw", "/jobs/0?draw", "/stages/0/0?draw", api + "/jobs", api + "/stages", api + "/stages/0/0/taskList"} {
		texts[path] = get(t, sc.WebURL()+path)
		mentions(t, texts[path], "u:(redacted)@tcp(db)/x")
	}
	texts["settings"], texts["environment"] = get(t, sc.WebURL()+"/settings/?draw"), get(t, sc.WebURL()+api+"/environment")
	mentions(t, texts["environment"], `["spark.app.name","tokenize-docs"]`, `["spark.executorEnv.DSN","(redacted)"]`)
	proctest.Must(t, sc.Close())
	texts["log"] = string(must(os.ReadFile(filepath.Join(logs, sc.ApplicationID()))))
	mentions(t, texts["log"], `"spark.app.name":"tokenize-docs"`, `"spark.job.description":"load u:(redacted)@tcp(db)/x"`)

	// A log that Spark or an earlier Flint wrote may hold passwords.
	careless := strings.ReplaceAll(strings.ReplaceAll(texts["log"], "u:(redacted)", "u:hunter2"), "(redacted)", dsn)
	proctest.Must(t, os.WriteFile(logs+"/careless", []byte(strings.ReplaceAll(careless, "Flint Outcome", "Other")), 0o600))
	url := history(t, logs)
	for _, path := range []string{"/", "/history/careless/", "/history/careless/settings/", "/history/careless/stages/0/0"} {
		texts["history "+path] = get(t, url+path+"?draw")
		mentions(t, texts["history "+path], "(redacted)")
	}
	for where, text := range texts {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s has the password: %.2000s", where, text)
		}
	}
}
