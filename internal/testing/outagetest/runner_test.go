//go:build integration

package outagetest

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/flint/flint"
)

// everyScenario is how many jobs it takes to run each kind on each store.
const everyScenario = 36

var (
	jobCount  = flag.Int("jobs", everyScenario, "how many jobs to run under outages")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first job")
	atOnce    = flag.Int("at-once", 24, "how many jobs run at the same time")
)

// jobTimeout only turns a job that hangs into a failure.
const jobTimeout = 5 * time.Minute

func TestMain(m *testing.M) {
	flag.Parse()
	flint.Init()
	m.Run()
}

// outcome is how a job has ended.
type outcome int

const (
	unstruck  outcome = iota // the right rows, but the job ended before any fault's moment
	outlasted                // the right rows
	unchanged                // a clear error, and the rows as they were
	partly                   // a clear error, and a part of the change that the manual allows
	whole                    // a clear error, and the whole change
	wrong
)

var outcomeNames = []string{"right, not struck", "right", "error, unchanged", "error, partly in", "error, all in", "WRONG"}

// scenario is a kind of job on one store.
type scenario struct {
	store *store
	kind  kind
	// requests returns how many a job makes when nothing goes wrong, so that outages can strike anywhere among them.
	requests func() (int, error)
}

func (s *scenario) String() string { return s.store.name + "\t" + s.kind.name }

func scenariosOf(t *testing.T, store *store) (scenarios []*scenario) {
	for _, kind := range store.kinds {
		s := &scenario{store: store, kind: kind}
		s.requests = sync.OnceValues(func() (int, error) { return s.rehearse(t) })
		scenarios = append(scenarios, s)
	}
	return scenarios
}

func TestIntegrationJobsUnderOutages(t *testing.T) {
	var byStore [][]*scenario
	for _, store := range startStores(t) {
		byStore = append(byStore, scenariosOf(t, store))
	}

	var mu sync.Mutex
	counts := map[string][wrong + 1]int{}
	var running sync.WaitGroup
	slots := make(chan struct{}, *atOnce)
	for seed := *firstSeed; seed < *firstSeed+*jobCount; seed++ {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			// The stores take turns, and so do the kinds on each.
			scenarios := byStore[seed%len(byStore)]
			s := scenarios[seed/len(byStore)%len(scenarios)]
			ended := s.runSeed(t, seed)
			mu.Lock()
			defer mu.Unlock()
			for _, line := range []string{s.String(), "all\tall"} {
				count := counts[line]
				count[ended]++
				counts[line] = count
			}
		})
	}
	running.Wait()
	t.Log("\n" + tabulate(counts))
	if *jobCount >= everyScenario && counts["all\tall"][unstruck] > *jobCount/2 {
		t.Error("most jobs met no fault, so they have shown little")
	}
}

func tabulate(counts map[string][wrong + 1]int) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "store\tjob\t"+strings.Join(outcomeNames, "\t"))
	for _, line := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprint(table, line)
		for _, count := range counts[line] {
			fmt.Fprint(table, "\t", count)
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	return text.String()
}

// rehearse runs a job with no fault, and counts its requests.
func (s *scenario) rehearse(t *testing.T) (int, error) {
	l, release := s.store.takeLane(t, plainLane)
	defer release()
	j := s.newJob(t.Context(), l, "rehearsal_"+strings.ToLower(s.kind.name), "")
	if err := s.kind.prepare(j); err != nil {
		return 0, err
	}
	weather := l.begin(nil)
	err := s.runUndisturbed(j)
	requests, _ := weather.lift()
	return requests, err
}

// runSeed runs one job under the faults that a seed chooses. The seed fixes those, though not the order in which
// parallel tasks make their requests.
func (s *scenario) runSeed(t *testing.T, seed int) outcome {
	requests, err := s.requests()
	if err != nil {
		t.Errorf("seed %d, %v, with no fault: %v", seed, s, err)
		return wrong
	}
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	class := s.store.chooseLane(random)
	outages := s.store.chooseOutages(random, class, requests)
	l, release := s.store.takeLane(t, class)
	defer release()

	var killNote string
	if class == clusterLane {
		killNote = filepath.Join(s.store.notes, fmt.Sprint(seed))
	}
	ctx, cancel := context.WithTimeout(t.Context(), jobTimeout)
	defer cancel()
	hung := time.AfterFunc(jobTimeout-time.Second, func() { _ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1) })
	defer hung.Stop()
	j := s.newJob(ctx, l, fmt.Sprint("job_", seed), killNote)
	ended, err := s.runAndCheck(j, outages)
	story := fmt.Sprintf("seed %d, %v, %s lane, %v of about %d", seed, s, class, outages, requests)
	if err != nil {
		t.Errorf("%s: %v\nThe job's own error: %v", story, err, j.failure)
		return wrong
	}
	t.Logf("%s: %s: %v", story, outcomeNames[ended], j.failure)
	return ended
}

func (s *scenario) runAndCheck(j *job, outages []outage) (outcome, error) {
	if err := s.kind.prepare(j); err != nil {
		return wrong, fmt.Errorf("prepare: %w", err)
	}
	weather := j.lane.begin(outages)
	j.failure = s.kind.run(j)
	_, struck := weather.lift()

	if j.failure == nil {
		if !struck && !j.killed() {
			return unstruck, s.kind.checkDone(j)
		}
		return outlasted, s.kind.checkDone(j)
	}
	if !struck && !timedOut(j.failure) {
		return wrong, errors.New("it failed with no outage")
	}
	// The kill can fall on a task's last attempt.
	endedByKill := j.killed() && j.failureSays("was lost")
	if !slices.ContainsFunc(j.lane.names, j.failureSays) && !endedByKill {
		return wrong, fmt.Errorf("its error names none of %q", j.lane.names)
	}
	ended, err := s.kind.checkFailed(j)
	if err != nil {
		return wrong, fmt.Errorf("after it failed: %w", err)
	}
	if err := s.runUndisturbed(j); err != nil {
		return wrong, fmt.Errorf("its second run: %w", err)
	}
	if err := s.kind.checkDone(j); err != nil {
		return wrong, fmt.Errorf("after its second run: %w", err)
	}
	return ended, nil
}

// timedOut reports whether a server was too slow for a lane. On a busy machine that happens with no fault from a proxy.
func timedOut(err error) bool {
	text := fmt.Sprint(err)
	return strings.Contains(text, "i/o timeout") || strings.Contains(text, "timeout awaiting")
}

// runUndisturbed runs a job while its proxies give no faults, and again if the machine's own slowness has failed it.
func (s *scenario) runUndisturbed(j *job) error {
	err := s.kind.run(j)
	for again := 0; timedOut(err) && again < 2; again++ {
		j.failure = errors.Join(j.failure, err)
		err = s.kind.run(j)
	}
	return err
}
