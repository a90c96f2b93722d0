package control

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/scheduler/sched"
)

// process is the model of an executor.
type process struct {
	task.Executor
	dead, replaced bool
	busyUntil      time.Time // messages to it keep their order
	running        map[task.ID]*run
	files          map[task.ID]origins
	blocks         map[task.Block]origins
	epoch          int64
	tables         map[int]task.MapOutputs
}

type run struct {
	Launch
	killed bool
}

func (s *simulation) addExecutor() {
	p := &process{
		Executor: task.Executor{ID: fmt.Sprint("e", len(s.executors)), Host: fmt.Sprint("h", s.random.IntN(3)), Cores: 1 + s.random.IntN(3)},
		running:  map[task.ID]*run{}, files: map[task.ID]origins{}, blocks: map[task.Block]origins{}, tables: map[int]task.MapOutputs{},
	}
	s.executors[p.ID] = p
	s.control.ExecutorAdded(s.now, p.Executor)
	s.live(p)
}

// live is a second of an executor's life.
func (s *simulation) live(p *process) {
	switch {
	case p.dead:
		return
	case s.fault(0.3):
		s.crash(p)
		return
	case s.fault(0.3) && len(p.files) > 0:
		files := slices.Sorted(maps.Keys(p.files))
		delete(p.files, files[s.random.IntN(len(files))])
	case s.fault(0.4):
		s.dropBlocks(p, func(task.Block) bool { return s.chance(0.5) })
	}
	s.control.Heartbeat(s.now, p.ID)
	s.after(time.Second, func() { s.live(p) })
}

// crash is noticed soon, or only by the silence.
func (s *simulation) crash(p *process) {
	p.dead = true
	loss := sched.Loss{Executor: p.ID, TasksAtFault: s.chance(0.5), FilesSurvive: s.config.Stages.ShuffleService && s.chance(0.7)}
	if !loss.FilesSurvive {
		clear(p.files)
	}
	if s.chance(0.7) {
		s.after(s.upTo(300*time.Millisecond), func() {
			s.control.ExecutorLost(s.now, loss)
			s.replace(p)
		})
	} else {
		s.after(time.Hour, func() {}) // so that the clock runs on
	}
}

func (s *simulation) replace(p *process) {
	if !s.config.Stages.ShuffleService {
		clear(p.files)
	}
	if p.dead = true; !p.replaced {
		p.replaced = true
		s.after(s.upTo(2*time.Second), s.addExecutor)
	}
}

func (s *simulation) send(executor string, receive func(*process)) {
	p := s.executors[executor]
	delay := max(s.upTo(30*time.Millisecond), p.busyUntil.Sub(s.now))
	p.busyUntil = s.now.Add(delay)
	s.on(p, delay, func() { receive(p) })
}

// on has a process do something later, if it is alive then.
func (s *simulation) on(p *process, delay time.Duration, do func()) {
	s.after(delay, func() {
		if !p.dead {
			do()
		}
	})
}

func (s *simulation) dropBlocks(p *process, matches func(task.Block) bool) {
	blocks := slices.SortedFunc(maps.Keys(p.blocks), func(a, b task.Block) int { return cmp.Or(a.RDD-b.RDD, a.Partition-b.Partition) })
	blocks = slices.DeleteFunc(blocks, func(b task.Block) bool { return !matches(b) })
	for _, b := range blocks {
		delete(p.blocks, b)
		s.evicted[fmt.Sprint("block ", b)] = true
	}
	s.control.UpdateBlocks(s.now, p.ID, nil, blocks)
}

func (s *simulation) launch(p *process, launch Launch) {
	r := &run{Launch: launch}
	p.running[r.Attempt.ID] = r
	require(len(p.running) <= p.Cores, "%s runs %d tasks on %d cores", p.ID, len(p.running), p.Cores)
	if r.Attempt.Epoch > p.epoch {
		p.epoch = r.Attempt.Epoch
		clear(p.tables)
	}
	s.after(s.upTo(30*time.Millisecond), func() { s.control.TaskStarted(s.now, r.Attempt.ID) })
	s.on(p, s.duration(), func() {
		var stored []func()
		rows, fetch := s.compute(p, r, r.Stage.RDD, r.Attempt.Partition, &stored)
		s.on(p, s.duration(), func() {
			if fetch != nil {
				s.finish(p, r, task.Outcome{Ending: task.FetchFailed, Fetch: fetch})
				return
			}
			for _, store := range stored {
				if !r.killed {
					store()
				}
			}
			s.conclude(p, r, rows)
		})
	})
}

func (s *simulation) duration() time.Duration {
	if s.fault(0.5) {
		return s.upTo(15 * time.Second)
	}
	return s.upTo(300 * time.Millisecond)
}

// kill may be ignored.
func (s *simulation) kill(p *process, id task.ID) {
	if r := p.running[id]; r != nil {
		if r.killed = true; s.chance(0.6) {
			s.finish(p, r, task.Outcome{Ending: task.Killed})
		}
	}
}

// compute reads a partition as the engine does, and lists the blocks to cache.
func (s *simulation) compute(p *process, r *run, rdd *lineage.RDD, partition int, stored *[]func()) (origins, *task.FetchFailure) {
	block := task.Block{RDD: rdd.ID, Partition: partition}
	for _, holder := range append([]task.Executor{p.Executor}, s.control.BlockHolders(block)...) {
		if rows, ok := s.executors[holder.ID].blocks[block]; ok && !s.executors[holder.ID].dead {
			s.seen["cache hit"]++
			return rows, nil
		}
	}
	if r.Stage.CacheOnly[rdd] {
		s.seen["cache-only miss"]++
		return nil, &task.FetchFailure{Shuffle: task.NoShuffle}
	}
	rows := origins{}
	pieces := rdd.PiecesOf(partition)
	if len(pieces) > len(rdd.Deps) {
		s.seen["coalesced task"]++
	}
	for _, piece := range pieces {
		more, fetch := s.compute(p, r, rdd.Deps[piece.Dep].Parent, piece.Partition, stored)
		if fetch != nil {
			return nil, fetch
		}
		maps.Copy(rows, more)
	}
	for _, dep := range rdd.Deps {
		if dep.Shuffle == nil {
			continue
		}
		if dep.Broadcast {
			s.seen["broadcast"]++
		}
		more, fetch := s.fetch(p, dep.Shuffle.ID)
		if fetch != nil {
			return nil, fetch
		}
		maps.Copy(rows, more)
	}
	if s.cached[rdd.ID] {
		*stored = append(*stored, func() {
			if !s.control.AccumulateBlock(s.now, r.Attempt.ID, block, fmt.Append(nil, "block ", block)) {
				return
			}
			s.seen["block updates"]++
			p.blocks[block] = rows
			s.control.UpdateBlocks(s.now, p.ID, []task.HeldBlock{{Block: block}}, nil)
		})
	}
	return rows, nil
}

func (s *simulation) fetch(p *process, shuffle int) (origins, *task.FetchFailure) {
	table, rows := p.tables[shuffle], origins{}
	if table == nil {
		table = s.control.MapOutputs(shuffle)
	}
	if i := slices.Index(table, nil); i >= 0 {
		return nil, &task.FetchFailure{Shuffle: shuffle, Map: i}
	}
	p.tables[shuffle] = table
	for i, status := range table {
		file, ok := s.executors[status.Executor].files[status.Attempt]
		if !ok || s.fault(0.02) {
			return nil, &task.FetchFailure{Shuffle: shuffle, Map: i, Attempt: status.Attempt, Executor: status.Executor}
		}
		maps.Copy(rows, file)
	}
	return rows, nil
}

func (s *simulation) conclude(p *process, r *run, rows origins) {
	a, outcome := r.Attempt, task.Outcome{Accumulators: fmt.Append(nil, "stage ", r.Attempt.Stage)}
	refusal := s.callService(p)
	switch shuffle := r.Stage.Shuffle; {
	case p.running[a.ID] == nil:
		return
	case refusal != nil:
		outcome = task.Outcome{Ending: task.Failed, Failure: refusal}
	case s.fault(0.5):
		outcome = task.Outcome{Ending: task.Failed, Failure: s.randomFailure()}
	case shuffle != nil:
		// As with real checksums, a change upstream need not show in this one.
		status := &task.MapStatus{Executor: p.ID, Host: p.Host, Attempt: a.ID, Sizes: slices.Repeat(task.Sizes{9}, shuffle.Reducers)}
		if rows = maps.Clone(rows); s.wavers[shuffle.ID] {
			version := s.random.Uint64N(3)
			status.Checksum = task.Checksum{Keys: version}
			if s.stamps[shuffle.ID] {
				status.Checksum = task.Checksum{Values: version, Pairs: version}
			}
			rows[origin{shuffle.ID, a.Partition, version}] = true
		}
		p.files[a.ID], outcome.MapStatus, outcome.Accumulators = rows, status, fmt.Append(nil, "shuffle ", shuffle.ID)
	case a.Stage%2 == 0 && !s.askToCommit(a):
		outcome = task.Outcome{Ending: task.CommitDenied}
	default:
		outcome.Value = fmt.Append(nil, a.ID)
		s.values[string(outcome.Value)] = value{a.Partition, rows}
	}
	s.on(p, s.duration()/4, func() { s.finish(p, r, outcome) })
}

// finish sends a report that may be late, overtaken or doubled.
func (s *simulation) finish(p *process, r *run, outcome task.Outcome) {
	if p.running[r.Attempt.ID] == nil {
		return
	}
	delete(p.running, r.Attempt.ID)
	for again := true; again; again = s.fault(1) {
		s.after(s.duration()/10, func() { s.control.TaskEnded(s.now, r.Attempt.ID, outcome) })
	}
}
