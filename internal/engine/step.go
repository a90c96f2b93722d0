package engine

import "fmt"

// Operator computes the partitions of an RDD of T. It is a struct that holds the user's funcs, never a closure.
type Operator[T any] interface {
	// Compute passes a partition's records to yield, until that returns false.
	Compute(s Step, yield func(T) bool) error
}

// Sink is the end of a stage's pipeline: an action, or a shuffle's writer. Its one parent is the stage's last RDD.
type Sink interface {
	Consume(s Step) error
}

// Step is the computing of one partition of one node, within a task.
type Step struct {
	Task      *Task
	Partition int
	Share     *Share // if set, the step has only part of a reducer's input
	node      int
}

func (s Step) code() *node { return &s.Task.stage.nodes[s.node] }

// Enter marks the code that follows as this step's, so that a panic in it is put down to the line that made the RDD.
func (s Step) Enter() { s.Task.active = s.node }

// Split returns what the driver sent for this partition.
func (s Step) Split() []byte { return s.Task.splits[[2]int{s.node, s.Partition}] }

// Partitions returns the number of partitions of the step's RDD.
func (s Step) Partitions() int { return s.code().Partitions }

// Parent returns the step for the same partition of a narrow dependency.
func (s Step) Parent(dep int) Step { return s.ParentAt(dep, s.Partition) }

// ParentAt returns the step for any partition of a narrow dependency.
func (s Step) ParentAt(dep, partition int) Step {
	return Step{Task: s.Task, Partition: partition, node: s.code().Deps[dep].Parent}
}

// Seed returns a number that is the same for every attempt at this step, and differs between steps.
func (s Step) Seed() uint64 {
	id := s.code().RDD
	if output := s.Task.stage.output; s.node == 0 && output != nil {
		id = -2 - output.ID
	}
	return (uint64(id)<<32 + uint64(s.Partition) + 1) * 0x9e3779b97f4a7c15
}

// Read computes a step's partition, and passes its records to yield until that returns false.
// If it returns nil, and yield never returned false, then yield has seen the whole partition.
func Read[T any](s Step, yield func(T) bool) error {
	caller := s.Task.active
	s.Enter()
	var err error
	if s.code().Level == 0 {
		err = compute(s, yield)
	} else if err = readCached(s, yield); err == nil {
		err = s.Task.Err()
	}
	if err != nil {
		s.fail(err)
	}
	s.Task.active = caller
	return err
}

func compute[T any](s Step, yield func(T) bool) error {
	op, err := open[Operator[T]](s)
	if err == nil {
		err = op.Compute(s, yield)
	}
	if err == nil {
		err = s.Task.Err()
	}
	return err
}

// Each is Read for a consumer that can fail. It returns the first error of either.
func Each[T any](s Step, visit func(T) error) error {
	var visitErr error
	err := Read(s, func(x T) bool {
		visitErr = visit(x)
		return visitErr == nil
	})
	if visitErr != nil {
		return visitErr
	}
	return err
}

func open[Op any](s Step) (op Op, err error) {
	opened := &s.Task.operators[s.node]
	if *opened == nil {
		if *opened, err = s.Task.Open(s.code().parcel); err != nil {
			*opened = nil
			return op, err
		}
	}
	op, ok := (*opened).(Op)
	if !ok {
		return op, fmt.Errorf("internal error: %T is no %T", *opened, &op)
	}
	return op, nil
}
