package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/flint/flint/internal/scheduler/control"
	"github.com/flint/flint/internal/scheduler/sched"
)

func configOf(t *testing.T, settings ...string) control.Config {
	t.Helper()
	config, _, err := schedulerConfig(settingsOf(t, settings...))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestEachApplicationHasItsOwnJitter(t *testing.T) {
	if first, second := configOf(t).Tasks.JitterSeed, configOf(t).Tasks.JitterSeed; first == second {
		t.Errorf("two applications have the seed %d, and so would retry in step", first)
	}
}

func TestTheSettingsDefaultsAreTheSchedulers(t *testing.T) {
	got, want := configOf(t, "spark.master="+cluster), control.DefaultConfig()
	want.Tasks.Locality.Racks = map[string]string{}
	want.Tasks.JitterSeed = got.Tasks.JitterSeed
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestTheBlacklistsNamesStillWork(t *testing.T) {
	settings := []string{
		"enabled=false", "timeout=5s", "killBlacklistedExecutors=true", "application.fetchFailure.enabled=true",
		"task.maxTaskAttemptsPerExecutor=3", "task.maxTaskAttemptsPerNode=4", "stage.maxFailedTasksPerExecutor=5",
		"stage.maxFailedExecutorsPerNode=6", "application.maxFailedTasksPerExecutor=7", "application.maxFailedExecutorsPerNode=99",
	}
	for i := range settings {
		settings[i] = "spark.blacklist." + settings[i]
	}
	got := configOf(t, append(settings, "spark.excludeOnFailure.application.maxFailedExecutorsPerNode=8")...).Tasks.Exclusion
	want := sched.Exclusion{
		TaskAttemptsPerExecutor: 3, TaskAttemptsPerNode: 4, StageTasksPerExecutor: 5, StageExecutorsPerNode: 6,
		AppTasksPerExecutor: 7, AppExecutorsPerNode: 8, Timeout: 5 * time.Second, OnFetchFailure: true, KillExecutors: true,
	}
	if got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestRacksWaitsAndRetries(t *testing.T) {
	got := configOf(t, "spark.master=local[1,7]", "flint.locality.racks=a=r1, b = r2", "spark.locality.wait=1s", "spark.locality.wait.rack=0").Tasks
	want := sched.Locality{ProcessWait: time.Second, NodeWait: time.Second, Racks: map[string]string{"a": "r1", "b": "r2"}}
	if !reflect.DeepEqual(got.Locality, want) || got.MaxFailures != 7 {
		t.Errorf("got %+v and %d failures", got.Locality, got.MaxFailures)
	}
}

func TestTheSettingsOfPauses(t *testing.T) {
	got := configOf(t, "flint.task.retryWait=20", "flint.task.maxRetryWait=3s", "flint.task.maxRetryAfter=1h").Tasks.Retry
	if want := (sched.Retry{Wait: 20 * time.Millisecond, MaxWait: 3 * time.Second, MaxRequested: time.Hour}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func poolsOf(t *testing.T, text string) (summary string, warnings []string, err error) {
	path := filepath.Join(t.TempDir(), "pools.xml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, warnings, err := schedulerConfig(settingsOf(t, "spark.scheduler.mode=fair", "spark.scheduler.allocation.file=file://"+path))
	for _, pool := range config.Tasks.Pools {
		summary += fmt.Sprintf("%s %s %d %d; ", pool.Name, map[sched.Mode]string{sched.FIFO: "FIFO", sched.Fair: "FAIR"}[pool.Mode], pool.Weight, pool.MinShare)
	}
	return summary, warnings, err
}

const plainPools = `<?xml version="1.0"?>
<!-- pools -->
<allocations>
 <pool name="prod">
  <schedulingMode>FAIR</schedulingMode>
  <weight>3</weight>
  <minShare>2</minShare>
 </pool>
 <pool name="café"/>
</allocations>
`

func TestPoolFiles(t *testing.T) {
	const plain = "prod FAIR 3 2; café FIFO 1 0; "
	utf16LE := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(strings.Replace(plainPools, `"1.0"`, `"1.0" encoding="UTF-16"`, 1))) {
		utf16LE = append(utf16LE, byte(unit), byte(unit>>8))
	}
	wide := string(utf16LE)
	for name, c := range map[string]struct {
		text, want string
		warnings   []string
	}{
		"plain":        {text: plainPools, want: plain},
		"BOM and CRLF": {text: "\ufeff" + strings.ReplaceAll(plainPools, "\n", "\r\n"), want: plain},
		"UTF-16":       {text: wide, want: plain},
		"sloppy values": {
			`<allocations><pool name="a"><schedulingMode> fair </schedulingMode><weight>` + "\n 2\n" + `</weight></pool>` +
				`<pool name="b"><schedulingMode>ROUND</schedulingMode><weight>1.5</weight><minShare>two</minShare></pool>` +
				`<pool name="c"><schedulingMode>NONE</schedulingMode><weight>0</weight><minShare>-1</minShare></pool></allocations>`,
			"a FAIR 2 0; b FIFO 1 0; c FIFO 1 0; ",
			[]string{`pools.xml:3: pool "b" has the schedulingMode "ROUND"`, `"1.5"`, `"two"`, `"NONE"`, `"0", which is not a whole number from 1 up; using 1`, `"-1"`},
		},
		"odd structure": {
			`<pools><pool name="a" weight="9"><minshare>3</minshare></pool><pool name="outer"><pool name="inner"><weight>2</weight></pool></pool>` +
				`<pool name="twice"><weight>2</weight><weight>3</weight></pool><Pool name="caps"><wieght>2</wieght></Pool></pools>`,
			"a FIFO 9 3; outer FIFO 1 0; inner FIFO 2 0; twice FIFO 3 0; caps FIFO 1 0; ",
			[]string{"pools do not nest", "a second weight", `wieght in pool "caps" is ignored`},
		},
	} {
		got, warnings, err := poolsOf(t, c.text)
		if err != nil || got != c.want || len(warnings) != len(c.warnings) {
			t.Errorf("%s: got %s%q, %v", name, got, warnings, err)
			continue
		}
		for i, want := range c.warnings {
			if !strings.Contains(warnings[i], want) {
				t.Errorf("%s: the warning %q lacks %q", name, warnings[i], want)
			}
		}
	}
}

func TestBrokenPoolFilesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "pools.xml:1: malformed XML",
		"<allocations>\n<pool name=\"a\">":     "pools.xml:2: malformed XML",
		"<allocations>\n\n<pool/>":             "pools.xml:3: a pool has no name",
		strings.Repeat(`<pool name="a">`, 100): "nested more than 16 deep",
		strings.Repeat(" ", maxPoolFile+1):     "larger than 1 MiB",
	} {
		_, _, err := poolsOf(t, text)
		wantError(t, err, want)
	}
}

func TestAPoolFileUnderFIFOIsNotRead(t *testing.T) {
	_, warnings, err := schedulerConfig(settingsOf(t, "spark.scheduler.allocation.file=missing.xml"))
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "no effect unless spark.scheduler.mode is FAIR") {
		t.Errorf("got %q, %v", warnings, err)
	}
}
