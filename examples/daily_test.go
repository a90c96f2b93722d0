package examples

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/iceberg"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestDailyWithNoArguments(t *testing.T) {
	everywhere(t, is("took 2026-03-01.jsonl\ntook 2026-03-02.jsonl\n2026-03-01 has 4 events\n2026-03-02 has 1 events\n"), "daily")
}

func TestDailySurvivesKills(t *testing.T) { killDaily(t, 6) }

// dailyModel makes an inbox's files, and takes them one after another.
type dailyModel struct {
	random *rand.Rand

	mu     sync.Mutex
	lines  []string // of the good events, by id
	states []int    // the number of events after each file, which are those with the lowest ids
	bad    []string
}

func newDailyModel(random *rand.Rand) *dailyModel {
	return &dailyModel{random: random, states: []int{0}}
}

func (m *dailyModel) addFile(t *testing.T, inbox string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var lines []string
	for range 5 + m.random.IntN(200) {
		switch kind := m.random.IntN(10); {
		case kind == 0:
			m.bad = append(m.bad, fmt.Sprintf(`{"id": "bad %d"}`, len(m.bad)))
			lines = append(lines, m.bad[len(m.bad)-1])
		case kind < 3 && len(m.lines) > 0:
			lines = append(lines, m.lines[m.random.IntN(len(m.lines))])
		default:
			at := time.Date(2026, 3, len(m.states)-m.random.IntN(3), m.random.IntN(24), 0, 0, 0, time.UTC)
			m.lines = append(m.lines, dailyEvent{int64(len(m.lines)), at}.String())
			lines = append(lines, m.lines[len(m.lines)-1])
		}
	}
	m.states = append(m.states, len(m.lines))
	name := filepath.Join(inbox, fmt.Sprintf("%03d.jsonl", len(m.states)))
	proctest.Must(t, os.WriteFile(name, []byte(strings.Join(lines, "\n")), 0o600))
}

type dailyEvent struct {
	ID int64
	At time.Time
}

func (e dailyEvent) String() string {
	return fmt.Sprintf(`{"id": %d, "at": %q, "user": "ann", "action": "view"}`, e.ID, e.At.Format(time.RFC3339))
}

// check fails unless the table is as the model's was after some file, and reports whether that is the last.
func (m *dailyModel) check(t *testing.T, table iceberg.Table) (complete bool) {
	events, err := iceberg.Read[dailyEvent](table).Collect(t.Context())
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "no such Iceberg table")) {
		t.Error(err)
	}
	slices.SortFunc(events, func(a, b dailyEvent) int { return int(a.ID - b.ID) })
	m.mu.Lock()
	defer m.mu.Unlock()
	matches := func(e dailyEvent, line string) bool { return e.String() == line }
	if !slices.Contains(m.states, len(events)) || !slices.EqualFunc(events, m.lines[:len(events)], matches) {
		t.Errorf("the table's %d events are not those after any file: %v", len(events), m.states)
	}
	return len(events) == len(m.lines)
}

// executorsOf returns the process ids of a driver's executors. It finds none on a system that has no /proc.
func executorsOf(driver *proctest.Process) (pids []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // the process may have ended
		var pid, parent int
		var name, state string
		_, _ = fmt.Sscan(string(stat), &pid, &name, &state, &parent)
		if parent == driver.PID() && name != "(sh)" && state != "Z" { // a shell cleans up after the driver
			pids = append(pids, pid)
		}
	}
	return pids
}

// dailyRuns runs the example on one inbox, which grows.
type dailyRuns struct {
	*testing.T
	model      *dailyModel
	inbox, out string
	sc         *flint.Context
}

func (d dailyRuns) start() *proctest.Process {
	return proctest.Start(d, exec.Command(filepath.Join(bin, "flint"), "submit", "--master", "local-cluster[2,1,1024]",
		"--conf", "spark.log.level=ERROR", "--conf", "spark.ui.enabled=false", filepath.Join(bin, "daily"), d.inbox, d.out))
}

func (d dailyRuns) table() iceberg.Table { return iceberg.InFolder(d.sc, d.out+"/events") }

// finish runs the example to its end, which must then be the model's.
func (d dailyRuns) finish() {
	d.start().Ends(0)
	rejected, err := flint.Map(jsonl.Read[format.BadRow](d.sc, d.out+"/rejected"), func(b format.BadRow) string { return b.Text }).Collect(d.Context())
	proctest.Must(d, err)
	if slices.Sort(rejected); !d.model.check(d.T, d.table()) || !slices.Equal(rejected, slices.Sorted(slices.Values(d.model.bad))) {
		d.Fatalf("a whole run left files out, or has %d bad rows for %d", len(rejected), len(d.model.bad))
	}
}

// kill runs the example, and kills its driver or an executor after a time. It reports whether there was one to kill.
func (d dailyRuns) kill(after time.Duration, anExecutor bool) bool {
	driver := d.start()
	time.Sleep(after)
	if !anExecutor {
		driver.Kill()
		return driver.Wait() != 0
	}
	executors := executorsOf(driver)
	killed := len(executors) > 0 && syscall.Kill(executors[d.model.random.IntN(len(executors))], syscall.SIGKILL) == nil
	driver.Ends(0)
	return killed
}

func killDaily(t *testing.T, kills int) {
	const killsForATable = 20
	random := rand.New(rand.NewPCG(18, uint64(kills)))
	conf := flint.NewConf().Set("spark.master", "local[1]").Set("spark.log.level", "ERROR").Set("spark.ui.enabled", "false")
	sc, err := flint.NewContext(t.Context(), conf)
	proctest.Must(t, err)
	defer sc.Close()
	for done := 0; done < kills && !t.Failed(); done += killsForATable {
		d := dailyRuns{t, newDailyModel(random), t.TempDir(), t.TempDir(), sc}
		d.killOften(min(killsForATable, kills-done))
	}
}

func (d dailyRuns) killOften(kills int) {
	stop := make(chan struct{})
	var reader sync.WaitGroup
	defer reader.Wait()
	defer close(stop)
	reader.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(20 * time.Millisecond):
				d.model.check(d.T, d.table())
			}
		}
	})
	// The moments are spread over the length of a run, which is learned from those that end before their kill.
	longest, random := 400*time.Millisecond, d.model.random
	for complete := true; kills > 0 && !d.Failed(); complete = d.model.check(d.T, d.table()) {
		if complete {
			d.model.addFile(d.T, d.inbox)
			d.model.addFile(d.T, d.inbox)
		}
		if d.kill(time.Duration(random.Int64N(int64(longest))), random.IntN(3) == 0) {
			kills--
			longest += longest / 16
		} else {
			longest -= longest / 8
		}
	}
	d.finish()
}
