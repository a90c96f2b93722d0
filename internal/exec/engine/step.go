package engine

import (
	"cmp"
	"iter"
	"sync/atomic"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/task"
)

// Yield takes a batch of records, which is never empty.
type Yield = func(batch.Batch) error

// Operator computes the partitions of an RDD. It is a struct that holds the user's funcs, never a closure.
type Operator interface {
	// Compute passes a partition's records to yield, until that returns an error, and then returns that error.
	Compute(s Step, yield Yield) error
}

// Sink is the end of a stage's pipeline: an action, or a shuffle's writer. Its one parent is the stage's last RDD.
type Sink interface {
	Consume(s Step) error
}

// Step is the computing of one partition of one node, within a task.
type Step struct {
	Task      *Task
	Partition int
	node      int
	scope     *scope
	branch    uint64 // sums up the way from the sink, by the dependencies that it took
	lazy      bool

	gatherers  *gatherer // the later steps on this strand that keep records back
	lastInStep int       // the last node that gets the step's records as soon as they are made
}

func (s Step) code() *node { return &s.Task.stage.nodes[s.node] }

// Type returns that of the step's records. A sink has none.
func (s Step) Type() *batch.Type { return s.code().typ }

// SizeHint returns a number that the tasks of a stage share for this step on one executor. No result may rest on it.
func (s Step) SizeHint() *atomic.Int64 { return &s.code().sizeHint }

// Lazily returns the step for a reader that may stop at any record, as Take does. No func of the user's then runs
// for a record until the reader is done with the one before. It holds for the steps before this one too.
func (s Step) Lazily() Step {
	s.lazy = true
	return s
}

// Eagerly undoes Lazily, for a reader that needs the whole partition whatever its own reader wants.
func (s Step) Eagerly() Step {
	s.lazy = false
	return s
}

func (s Step) place() place { return place{s.node, s.Partition} }

// Enter marks the code that follows as this step's, so that a panic in it is put down to the line that made the RDD.
func (s Step) Enter() { s.Task.active = s.node }

// Pieces returns what the partition reads of the narrow dependencies.
func (s Step) Pieces() (pieces []lineage.Piece) {
	if s.code().HasPieces {
		return s.Task.splits[s.place()].Pieces
	}
	for i := range s.code().Deps {
		if !s.IsShuffled(i) {
			pieces = append(pieces, lineage.Piece{Dep: i, Partition: s.Partition})
		}
	}
	return pieces
}

// Repeatability returns that of the step's RDD.
func (s Step) Repeatability() lineage.Repeatability { return s.code().Repeatability }

// Depth returns the length of the RDD's lineage, which is the same in every run of a program.
func (s Step) Depth() int { return s.code().Depth }

// Partitions returns the number of partitions of the step's RDD.
func (s Step) Partitions() int { return s.code().Partitions }

// Dependencies returns how many the step's RDD has.
func (s Step) Dependencies() int { return len(s.code().Deps) }

// Parent returns the step for the same partition of a narrow dependency.
func (s Step) Parent(dep int) Step { return s.ParentAt(dep, s.Partition) }

// ParentAt returns the step for any partition of a narrow dependency.
func (s Step) ParentAt(dep, partition int) Step {
	deps := s.code().Deps
	parent := s
	parent.Partition, parent.node = partition, deps[dep].Parent
	if len(deps) > 1 {
		parent.branch = task.Mix(s.branch + uint64(s.node)<<32 + uint64(dep))
	}
	return parent
}

// Seed returns a number that is the same for every attempt at this step, and differs between steps.
// It rests on the order in which the program declared its RDDs, so no order that a program can see may rest on it.
func (s Step) Seed() uint64 {
	id := s.code().RDD
	if output := s.Task.stage.output; s.node == 0 && output != nil {
		id = -2 - output.ID
	}
	return (uint64(id)<<32 + uint64(s.Partition) + 1) * 0x9e3779b97f4a7c15
}

// Read computes a step's partition, and passes its records to yield until that returns an error. It returns nil only
// if yield has seen the whole partition. yield must pass on a later step's errors, or task.ErrStop: for one that has
// errors of its own, use Each.
func (s Step) Read(yield Yield) error {
	caller := s.Task.active
	s.Enter()
	var err error
	switch {
	case s.scope.readers[s.place()] > 0:
		err = s.readShared(yield)
	case s.code().cached():
		err = s.readCached(yield)
	default:
		err = s.compute(yield)
	}
	s.Task.active = caller
	return s.settle(err)
}

func (s Step) compute(yield Yield) error {
	op, err := open[Operator](s)
	if err == nil {
		err = op.Compute(s, yield)
	}
	return s.settle(err)
}

// settle fails the attempt with an error that is a failure. It returns why the attempt was stopped if it was, and else err.
func (s Step) settle(err error) error {
	if task.IgnoreStop(err) != nil {
		s.Fail(err)
	}
	return cmp.Or(s.Task.Err(), err)
}

// Each is Read for a consumer that can fail. Its errors are put down to it, and not to the steps that they pass through.
func (s Step) Each(visit Yield) error {
	consumer := Step{Task: s.Task, node: s.Task.active}
	return s.Read(func(b batch.Batch) error {
		consumer.Enter()
		s.Task.Advance(b.Len)
		if err := visit(b); err != nil {
			return consumer.settle(err)
		}
		return nil
	})
}

// EachRecord is Each for a consumer that takes one record at a time.
func (s Step) EachRecord(visit func(batch.Ref) error) error {
	return s.Each(func(b batch.Batch) error {
		for i := range b.Len {
			if s.Task.Stopped() {
				return task.ErrStop
			}
			if err := visit(b.Ref(i)); err != nil {
				return err
			}
		}
		return nil
	})
}

// StopUnless turns what a yield of the user's has returned into what a step returns.
func StopUnless(more bool) error {
	if more {
		return nil
	}
	return task.ErrStop
}

// Pull is Read for a consumer that asks for one batch after another, as with iter.Pull. A batch is valid until
// the next is asked for. A failure ends the batches early, and is kept on the task.
func (s Step) Pull() (next func() (batch.Batch, bool), stop func()) {
	s = s.fork()
	return iter.Pull(func(yield func(batch.Batch) bool) {
		defer s.Task.join()
		defer s.Task.catchPanic()
		_ = s.Read(func(b batch.Batch) error { return StopUnless(yield(b)) })
	})
}
