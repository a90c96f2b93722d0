package control

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/dag"
	"github.com/flint/flint/internal/scheduler/sched"
	"github.com/flint/flint/internal/testing/scripttest"
)

// TestScripts runs each file in testdata. Indented lines are what the schedulers answer. The others are:
//
//	set FIELD VALUE                    changes the Config, before anything else
//	pool NAME MINSHARE WEIGHT          declares a pool
//	executor NAME [host=H] [cores=N]   adds one, by default with one core on a host of its own
//	rdd NAME PARTITIONS [reads=A,B] [prefers=HOST,..] [panics]   reads through shuffles
//	    [narrow=A] [pin] [anyrows]     reads A without one; is written to a pin; may give other rows
//	    [broadcast=A] [coalesces=A]    reads all of A's shuffle in each partition; reads runs of A's partitions
//	measure RDD                        submits a job that only writes its shuffle
//	submit RDD [pool=P] [retractable]; cancel JOB; refuse JOB
//	ok|fail|killed|denied|started|commit TASK.. [rows=N] [values=N] [moved=N] [bytes=N] [adds] [permanent]
//	    [after=DURATION]               fail is an error that the task returns, perhaps with a request for a pause
//	panic TASK..; load                 fails with a panic; shows what dynamic allocation sees
//	stores|accumulates TASK.. block=RDD   caches the task's partition; hands over that block's updates
//	evict RDD/PARTITION; missed TASK   drops a block; reports that a cache-only block is gone
//	unfetched TASK.. map=RDD/N         reports a fetch failure
//	lose EXECUTOR [crash] [files]      files says that they survive
//	wait DURATION
//
// TASK is STAGE[.ATTEMPT]/PARTITION[@EXECUTOR], the latest such attempt; the partition * means all that run.
func TestScripts(t *testing.T) { scripttest.Run(t, runScript) }

type script struct {
	*testing.T
	transcript
	config   Config
	control  *Control
	now      time.Time
	rdds     map[string]*lineage.RDD
	shuffles map[string]*lineage.Shuffle // that which each RDD writes
	launches []Launch
	ended    map[task.ID]bool
	outputs  map[[3]int]*task.MapStatus // by reading attempt, shuffle and map

	args    []string
	options map[string]string
}

func runScript(t *testing.T, text string) string {
	s := &script{
		T: t, config: DefaultConfig(), now: time.Unix(0, 0), rdds: map[string]*lineage.RDD{}, shuffles: map[string]*lineage.Shuffle{},
		ended: map[task.ID]bool{}, outputs: map[[3]int]*task.MapStatus{},
	}
	s.config.Tasks.HeartbeatTimeout, s.config.Stages.ReduceLocality = 0, false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		if s.WriteString(line); line != "\n" && line[0] != '#' {
			s.run(strings.Fields(line))
		}
	}
	s.control.CancelAll(s.now, nil)
	for _, launch := range s.launches {
		s.control.TaskEnded(s.now, launch.Attempt.ID, task.Outcome{Ending: task.Killed})
	}
	s.control.Ready()
	if left := leftovers(s.control); left != "" {
		t.Error(left)
	}
	return s.String()
}

// leftovers names the state that should have gone with the last job and attempt.
func leftovers(c *Control) (left string) {
	for state, fields := range map[reflect.Value][]string{
		reflect.ValueOf(c.stages).Elem(): {"jobs", "stages", "draining", "failed", "unplanned"},
		reflect.ValueOf(c.tasks).Elem():  {"stages", "live", "attempts", "retryTimes"},
	} {
		for _, field := range fields {
			if n := state.FieldByName(field).Len(); n > 0 {
				left += fmt.Sprintf("%v still has %d %s. ", state.Type(), n, field)
			}
		}
	}
	return left
}

func (s *script) number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		s.Fatal(err)
	}
	return n
}

func (s *script) has(word string) bool { return slices.Contains(s.args, word) }

func (s *script) run(words []string) {
	s.args, s.options = nil, map[string]string{}
	for _, word := range words[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			s.options[key] = value
		} else {
			s.args = append(s.args, word)
		}
	}
	switch words[0] {
	case "set":
		s.set(s.args[0], s.args[1])
	case "pool":
		s.config.Tasks.Pools = append(s.config.Tasks.Pools, sched.Pool{Name: s.args[0], MinShare: s.number(s.args[1]), Weight: s.number(s.args[2])})
	case "rdd":
		s.declare(s.args[0], s.number(s.args[1]))
	default:
		if s.control == nil {
			s.control = New(s.config)
		}
		s.input(words[0])
		s.carryOut()
	}
}

func (s *script) set(path, value string) {
	field := reflect.ValueOf(&s.config).Elem()
	for name := range strings.SplitSeq(path, ".") {
		field = field.FieldByName(name)
	}
	var err error
	switch target := field.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = time.ParseDuration(value)
	case *sched.Mode:
		*target = map[string]sched.Mode{"FAIR": sched.Fair}[value]
	case *map[string]string:
		*target = s.options
	default:
		_, err = fmt.Sscan(value, target)
	}
	if err != nil {
		s.Fatal(err)
	}
}

func (s *script) declare(name string, partitions int) {
	rdd := &lineage.RDD{ID: len(s.rdds), Name: name, Partitions: partitions}
	for parent := range strings.FieldsSeq(strings.ReplaceAll(s.options["reads"], ",", " ")) {
		rdd.Deps = append(rdd.Deps, lineage.Dependency{Parent: s.rdds[parent], Shuffle: s.shuffles[parent]})
	}
	if parent := s.rdds[s.options["broadcast"]]; parent != nil {
		s.shuffles[parent.Name].Reducers = partitions
		rdd.Deps = append(rdd.Deps, lineage.Dependency{Parent: parent, Shuffle: s.shuffles[parent.Name], Broadcast: true})
	}
	if parent := s.rdds[s.options["coalesces"]]; parent != nil {
		rdd.Deps = []lineage.Dependency{{Parent: parent}}
		rdd.Pieces = func(p int) (pieces []lineage.Piece) {
			for i := p * parent.Partitions / partitions; i < (p+1)*parent.Partitions/partitions; i++ {
				pieces = append(pieces, lineage.Piece{Partition: i})
			}
			return pieces
		}
	}
	if parent := s.rdds[s.options["narrow"]]; parent != nil {
		rdd.Deps = append(rdd.Deps, lineage.Dependency{Parent: parent})
	}
	for _, dep := range rdd.Deps {
		rdd.Depth = max(rdd.Depth, dep.Parent.Depth+1)
	}
	if s.has("anyrows") {
		rdd.Repeatability = lineage.AnyRows
	}
	if hosts := strings.Split(s.options["prefers"], ","); hosts[0] != "" {
		rdd.Preferred = func(p int) []lineage.Location { return []lineage.Location{{Host: hosts[p%len(hosts)]}} }
	}
	if s.has("panics") {
		rdd.Preferred = func(int) []lineage.Location { panic("no idea") }
	}
	s.rdds[name], s.shuffles[name] = rdd, &lineage.Shuffle{ID: rdd.ID, Pin: s.has("pin")}
}

func (s *script) input(command string) {
	c := s.control
	switch command {
	case "executor":
		c.ExecutorAdded(s.now, task.Executor{ID: s.args[0], Host: cmp.Or(s.options["host"], s.args[0]), Cores: s.number(cmp.Or(s.options["cores"], "1"))})
	case "lose":
		c.ExecutorLost(s.now, sched.Loss{Executor: s.args[0], Reason: "it is gone", TasksAtFault: s.has("crash"), FilesSurvive: s.has("files")})
	case "submit":
		rdd := s.rdds[s.args[0]]
		c.Submit(s.now, dag.Job{RDD: rdd, Name: rdd.Name, Partitions: upTo(rdd.Partitions), Pool: s.options["pool"], Retractable: s.has("retractable")})
	case "measure":
		c.Submit(s.now, dag.Job{RDD: s.rdds[s.args[0]], Shuffle: s.shuffles[s.args[0]]})
	case "cancel":
		c.CancelJob(s.now, s.number(s.args[0]), nil)
	case "refuse":
		c.FailJob(s.now, s.number(s.args[0]), errors.New("its handler panicked"))
	case "evict":
		rdd, partition, _ := strings.Cut(s.args[0], "/")
		block := task.Block{RDD: s.rdds[rdd].ID, Partition: s.number(partition)}
		for _, holder := range c.BlockHolders(block) {
			c.UpdateBlocks(s.now, holder.ID, nil, []task.Block{block})
		}
	case "load":
		load := c.Load()
		s.say("%d pending, %d running", load.Pending, load.Running)
	case "wait":
		s.wait()
	default:
		for _, arg := range s.args {
			if strings.Contains(arg, "/") {
				for _, launch := range s.find(arg) {
					s.report(command, launch)
				}
			}
		}
	}
}

func (s *script) duration(text string) time.Duration {
	span, err := time.ParseDuration(text)
	if err != nil {
		s.Fatal(err)
	}
	return span
}

func (s *script) wait() {
	end := s.now.Add(s.duration(s.args[0]))
	for at, ok := s.control.Deadline(); ok && !at.After(end); at, ok = s.control.Deadline() {
		s.now = at
		s.control.Tick(at)
		s.carryOut()
	}
	s.now = end
}

func (s *script) find(pattern string) (found []Launch) {
	stage, rest, _ := strings.Cut(pattern, "/")
	partition, executor, _ := strings.Cut(rest, "@")
	for _, l := range s.launches {
		a := l.Attempt
		switch {
		case stage != fmt.Sprint(a.Stage) && stage != fmt.Sprint(a.Stage, ".", a.StageAttempt), executor != "" && executor != l.Executor:
		case partition == "*" && !s.ended[a.ID]:
			found = append(found, l)
		case partition == fmt.Sprint(a.Partition):
			found = []Launch{l}
		}
	}
	if len(found) == 0 {
		s.Fatalf("no attempt matches %s:\n%s", pattern, s.String())
	}
	return found
}

func (s *script) report(command string, l Launch) {
	var outcome task.Outcome
	switch id := l.Attempt.ID; command {
	case "started":
		s.control.TaskStarted(s.now, id)
		return
	case "commit":
		s.say("%s may commit: %v", attemptName(l.Attempt, l.Executor), s.control.CanCommit(s.now, id))
		return
	case "stores":
		block := task.Block{RDD: s.rdds[s.options["block"]].ID, Partition: l.Attempt.Partition}
		s.control.UpdateBlocks(s.now, l.Executor, []task.HeldBlock{{Block: block}}, nil)
		return
	case "accumulates":
		block := task.Block{RDD: s.rdds[s.options["block"]].ID, Partition: l.Attempt.Partition}
		s.say("%s may store: %v", attemptName(l.Attempt, l.Executor), s.control.AccumulateBlock(s.now, id, block, []byte{1}))
		return
	case "missed":
		outcome = task.Outcome{Ending: task.FetchFailed, Fetch: &task.FetchFailure{Shuffle: task.NoShuffle}}
	case "ok":
		outcome.MapStatus = &task.MapStatus{Executor: l.Executor, Attempt: id, Checksum: s.checksum()}
		if bytes := s.options["bytes"]; bytes != "" {
			sizes := slices.Repeat([]int64{int64(s.number(bytes))}, l.Stage.Shuffle.Reducers)
			outcome.MapStatus.Host, outcome.MapStatus.Sizes = l.Executor, task.CompressSizes(sizes)
		}
		if s.has("adds") {
			outcome.Accumulators = []byte{1}
		}
	case "fail":
		outcome = task.Outcome{Ending: task.Failed, Failure: &task.Failure{Message: "boom", Permanent: s.has("permanent")}}
		outcome.Failure.RetryAfter = s.duration(cmp.Or(s.options["after"], "0"))
	case "panic":
		outcome = task.Outcome{Ending: task.Failed, Failure: &task.Failure{Message: "panic: boom", Stack: "main.go:1"}}
	case "killed":
		outcome.Ending = task.Killed
	case "denied":
		outcome.Ending = task.CommitDenied
	case "unfetched":
		rdd, index, _ := strings.Cut(s.options["map"], "/")
		fetch := &task.FetchFailure{Shuffle: s.shuffles[rdd].ID, Map: s.number(index), Message: "no such file"}
		source := s.outputs[[3]int{int(id), fetch.Shuffle, fetch.Map}]
		fetch.Attempt, fetch.Executor = source.Attempt, source.Executor
		outcome = task.Outcome{Ending: task.FetchFailed, Fetch: fetch}
	default:
		s.Fatalf("no command %q", command)
	}
	s.control.TaskEnded(s.now, l.Attempt.ID, outcome)
}

func (s *script) checksum() task.Checksum {
	option := func(name string) uint64 { return uint64(s.number(cmp.Or(s.options[name], "0"))) }
	return task.Checksum{Keys: option("rows"), Values: option("values"), Pairs: option("values") + option("moved")}
}

func (s *script) carryOut() {
	ready := s.control.Ready()
	for _, l := range ready.Launches {
		s.launches = append(s.launches, l)
		for _, dep := range l.Stage.RDD.Deps {
			if dep.Shuffle == nil {
				continue
			}
			for i, status := range s.control.MapOutputs(dep.Shuffle.ID) {
				s.outputs[[3]int{int(l.Attempt.ID), dep.Shuffle.ID, i}] = status
			}
		}
	}
	s.describe(ready, s.launches, s.ended)
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
