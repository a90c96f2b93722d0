package control

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sort"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/dag"
	"github.com/flint/flint/internal/scheduler/sched"
)

var (
	seeds  = flag.Int("seeds", 3000, "how many runs to simulate")
	replay = flag.Int("seed", -1, "simulate only this run, and print its transcript")
)

// TestSimulator drives the real schedulers with random jobs on a model of a cluster that fails in every way.
func TestSimulator(t *testing.T) {
	first, end, seen := 0, *seeds, map[string]int{}
	if *replay >= 0 {
		first, end = *replay, *replay+1
	}
	for seed := first; seed < end; seed++ {
		s := newSimulation(uint64(seed), seen)
		err := s.run()
		if *replay >= 0 {
			t.Log(s.String())
		}
		if err != nil {
			t.Fatalf("%v\nreplay it with: go test ./internal/scheduler/control -run Simulator -v -seed %d", err, seed)
		}
	}
	t.Log(seen)
	for _, what := range []string{
		"success", "rollback", "copy", "fetch failure", "lost executor", "bar", "cache hit", "denied commit",
		"new plan", "cache-only miss", "block updates", "mixed values",
		"measurement", "broadcast", "coalesced task",
		"pause", "call in an outage", "bar of a bad executor",
	} {
		if *replay < 0 && seen[what] == 0 {
			t.Errorf("no run had a %s", what)
		}
	}
}

// stormLasts is how long faults go on. After that every job must end.
const stormLasts = 20 * time.Second

type simulation struct {
	transcript
	random  *rand.Rand
	config  Config
	control *Control
	seen    map[string]int

	start, now time.Time
	agenda     []happening // the next one last

	rdds      []*lineage.RDD
	cached    map[int]bool // by RDD
	wavers    map[int]bool // shuffles whose reruns may differ
	stamps    map[int]bool // those among them whose reruns have other values only
	faultRate float64
	patient   bool // there is no limit on retries, so faults excuse no failure

	executors map[string]*process
	launches  []Launch
	ended     map[task.ID]bool
	referee
	service
}

type happening struct {
	at time.Time
	do func()
}

func (s *simulation) chance(p float64) bool { return s.random.Float64() < p }

func (s *simulation) fault(weight float64) bool {
	return s.now.Sub(s.start) < stormLasts && s.chance(weight*s.faultRate)
}

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d)))
}

// after keeps the order of things that happen at one time.
func (s *simulation) after(d time.Duration, do func()) {
	at := s.now.Add(d)
	i := sort.Search(len(s.agenda), func(i int) bool { return !s.agenda[i].at.After(at) })
	s.agenda = slices.Insert(s.agenda, i, happening{at, do})
}

func newSimulation(seed uint64, seen map[string]int) *simulation {
	s := &simulation{
		random: rand.New(rand.NewPCG(seed, 1)), config: DefaultConfig(), seen: seen, start: time.Unix(0, 0), now: time.Unix(0, 0),
		cached: map[int]bool{}, wavers: map[int]bool{}, stamps: map[int]bool{},
		executors: map[string]*process{}, ended: map[task.ID]bool{}, referee: newReferee(),
	}
	s.faultRate, s.patient = []float64{0, 0.02, 0.1, 0.3}[s.random.IntN(4)], s.chance(0.7)
	stages, tasks := &s.config.Stages, &s.config.Tasks
	if s.patient {
		tasks.MaxFailures, stages.MaxConsecutiveAttempts = 10_000, 10_000
	}
	stages.RetryOnTaskFailure, stages.ShuffleService, stages.UnregisterHost = s.chance(0.3), s.chance(0.3), s.chance(0.2)
	tasks.Seed, tasks.Mode, tasks.Speculation.Enabled = seed, sched.Mode(s.random.IntN(2)), s.chance(0.6)
	tasks.Pools = []sched.Pool{{Name: "0", Mode: sched.Fair, Weight: 2}, {Name: "1", MinShare: 2, Weight: 1}}
	tasks.HeartbeatTimeout, tasks.KillTimeout, tasks.CommitTimeout = 5*time.Second, 10*time.Second, 5*time.Second
	tasks.Locality.Racks, tasks.Locality.LegacyReset = map[string]string{"h0": "r0", "h1": "r0", "h2": "r1"}, s.chance(0.1)
	tasks.Exclusion.OnFetchFailure, tasks.Exclusion.KillExecutors, tasks.Exclusion.Timeout = s.chance(0.2), s.chance(0.2), time.Second+s.upTo(time.Hour)
	stages.Horizon = []int{0, 1, 2, dag.DefaultHorizon}[s.random.IntN(4)]
	tasks.Retry.MaxWait, tasks.Retry.MaxRequested = 4*time.Second, 5*time.Second
	s.control = New(s.config)
	s.service = s.newService()

	for range 1 + s.random.IntN(5) {
		s.after(s.upTo(time.Second), s.addExecutor)
	}
	for range 1 + s.random.IntN(8) {
		s.rdds = append(s.rdds, s.randomRDD())
		if s.chance(0.25) {
			s.adaptLastRDD()
		}
	}
	for ; s.unfinished == 0 || s.chance(0.65); s.unfinished++ {
		s.after(s.upTo(10*time.Second), s.submit)
	}
	return s
}

func (s *simulation) randomRDD() *lineage.RDD {
	rdd := &lineage.RDD{ID: len(s.rdds), Partitions: 1 + s.random.IntN(6)}
	rdd.Name, s.cached[rdd.ID] = fmt.Sprint("rdd", rdd.ID), s.chance(0.2)
	for i := range min(len(s.rdds), 1+s.random.IntN(2)) {
		dep := lineage.Dependency{Parent: s.rdds[max(s.random.IntN(len(s.rdds)), s.random.IntN(len(s.rdds)))]}
		if s.chance(0.7) {
			dep.Shuffle = &lineage.Shuffle{ID: 2*rdd.ID + i, Reducers: rdd.Partitions}
			s.wavers[dep.Shuffle.ID] = s.chance(0.3)
			s.stamps[dep.Shuffle.ID] = s.chance(0.3)
		}
		rdd.Deps = append(rdd.Deps, dep)
		rdd.Depth = max(rdd.Depth, dep.Parent.Depth+1)
	}
	rdd.Pieces = func(p int) (pieces []lineage.Piece) {
		for i, dep := range rdd.Deps {
			if dep.Shuffle == nil {
				pieces = append(pieces, lineage.Piece{Dep: i, Partition: p % dep.Parent.Partitions})
			}
		}
		return pieces
	}
	if hosts := 1 + s.random.IntN(4); len(rdd.Deps) == 0 && s.chance(0.5) {
		rdd.Preferred = func(p int) []lineage.Location { return []lineage.Location{{Host: fmt.Sprint("h", p%hosts)}} }
	}
	return rdd
}

func (s *simulation) submit() {
	rdd := s.rdds[max(s.random.IntN(len(s.rdds)), s.random.IntN(len(s.rdds)))]
	job := dag.Job{
		RDD: rdd, Name: rdd.Name, Partitions: s.random.Perm(rdd.Partitions)[s.random.IntN(1+rdd.Partitions/2):],
		Pool: fmt.Sprint(s.random.IntN(3)), Retractable: s.chance(0.7),
	}
	if len(rdd.Deps) > 0 && rdd.Deps[0].Shuffle != nil && s.chance(0.15) {
		job = dag.Job{RDD: rdd.Deps[0].Parent, Shuffle: rdd.Deps[0].Shuffle, Name: rdd.Name, Pool: job.Pool}
	}
	id := s.control.Submit(s.now, job)
	s.jobs[id] = &watchedJob{Job: job, results: map[int]origins{}}
	if s.chance(0.1) {
		s.after(s.upTo(3*time.Second), func() {
			s.jobs[id].cancelled = true
			s.control.CancelJob(s.now, id, nil)
		})
	}
}

func (s *simulation) run() (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case violation:
			err = p
		default:
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	for steps := 0; s.unfinished > 0 || len(s.ended) < len(s.launches); steps++ {
		require(steps < 200_000 && s.now.Sub(s.start) < 30*time.Minute, "%d jobs never end", s.unfinished)
		s.step()
		// The driver's loop takes several inputs at once when it is busy.
		if len(s.agenda) == 0 || s.agenda[len(s.agenda)-1].at.Sub(s.now) > 5*time.Millisecond || s.chance(0.5) {
			s.carryOut(s.control.Ready())
		}
	}
	require(leftovers(s.control) == "", "%s", leftovers(s.control))
	return nil
}

// step moves the clock to the schedulers' deadline or to the next happening, whichever is first.
func (s *simulation) step() {
	last := len(s.agenda) - 1
	if deadline, ok := s.control.Deadline(); ok && (last < 0 || deadline.Before(s.agenda[last].at)) {
		s.now = later(s.now, deadline)
		s.control.Tick(s.now)
		return
	}
	next := s.agenda[last]
	s.now, s.agenda = next.at, s.agenda[:last]
	next.do()
}

func (s *simulation) carryOut(ready Ready) {
	for _, loss := range ready.GiveUp {
		s.replace(s.executors[loss.Executor])
	}
	for _, kill := range ready.Kills {
		s.send(kill.Executor, func(p *process) { s.kill(p, kill.Attempt) })
	}
	if stale := slices.Clone(ready.StaleRDDs); len(stale) > 0 {
		for _, e := range s.control.Executors() {
			s.send(e.ID, func(p *process) { s.dropBlocks(p, func(b task.Block) bool { return slices.Contains(stale, b.RDD) }) })
		}
	}
	for _, launch := range ready.Launches {
		s.launches = append(s.launches, launch)
		s.send(launch.Executor, func(p *process) { s.launch(p, launch) })
	}
	if *replay >= 0 && len(ready.Events) > 0 {
		fmt.Fprintln(s, s.now.Sub(s.start))
		s.describe(ready, s.launches, map[task.ID]bool{})
	}
	s.judge(ready)
	for _, e := range ready.Events {
		s.tally(e)
		s.judgeRetries(e)
	}
}

func (s *simulation) tally(e event.Event) {
	switch e := e.(type) {
	case event.TaskEnded:
		require(!s.ended[e.Attempt.ID], "attempt %d ended twice", e.Attempt.ID)
		s.ended[e.Attempt.ID] = true
		if e.Attempt.Speculative {
			s.seen["copy"]++
		}
		if e.Ending == task.FetchFailed {
			s.seen["fetch failure"]++
		}
	case event.RolledBack:
		s.seen["rollback"]++
	case event.JobReplanned:
		s.seen["new plan"]++
	case event.ExecutorRemoved:
		s.seen["lost executor"]++
	case event.Excluded:
		s.seen["bar"]++
	}
}
