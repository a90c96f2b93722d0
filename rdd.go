package flint

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/lineage"
	"github.com/flint/flint/internal/ship"
)

// RDD is a partitioned collection of records, described by the steps that compute it.
// It is a small handle, to be passed by value. It works on the driver only.
type RDD[T any] struct{ node *node }

// node is an RDD as the program declared it. Its partitions and dependencies may rest on a folder's
// listing or a sample of the data, so they are worked out when an action first needs them.
type node struct {
	_ ship.DriverOnly
	origin
	sc       *Context
	id       int
	parents  []*node
	operator *ship.Parcel
	plan     func(*planner) error
	mistake  error // made here or in an ancestor

	planning chan struct{} // a lock that a cancelled action can stop waiting for
	planned  atomic.Pointer[lineage.RDD]
}

var errZeroRDD = errors.New("the RDD is the zero value: no source made it, or it is a package-level variable used inside a task")

// declaration is what a source or a transformation says of the RDD that it makes.
type declaration[T any] struct {
	name    string
	sc      *Context // of a source; others have their parents'
	parents []*node
	op      engine.Operator[T]
	plan    func(*planner) error
	mistake error
}

// declare makes an RDD, and takes the snapshot of what its funcs captured.
func declare[T any](d declaration[T]) RDD[T] {
	n := &node{origin: called(d.name), sc: d.sc, parents: d.parents, plan: d.plan, planning: make(chan struct{}, 1)}
	if n.mistake = n.inherit(); n.mistake == nil {
		n.mistake = n.blame(d.mistake)
	}
	if n.mistake == nil {
		var err error
		n.operator, err = ship.Pack[any](d.op)
		n.mistake, n.id = n.blame(err), n.sc.rdds.next()
	}
	return RDD[T]{n}
}

// inherit takes the parents' context, and returns the first mistake among them.
func (n *node) inherit() error {
	for _, parent := range n.parents {
		switch {
		case parent == nil:
			return n.blame(errZeroRDD)
		case parent.mistake != nil:
			return parent.mistake
		case n.sc != nil && n.sc != parent.sc:
			return n.blame(errors.New("its RDDs belong to different contexts"))
		}
		n.sc = parent.sc
	}
	if n.sc == nil {
		return n.blame(errors.New("the *flint.Context is nil: it works on the driver only, once NewContext has returned it"))
	}
	return nil
}

// narrow declares a step whose partitions each read the same partition of the parent, and may change its keys.
func narrow[T, U any](name string, parent RDD[T], op engine.Operator[U], mistakes ...error) RDD[U] {
	return declare(declaration[U]{name: name, parents: []*node{parent.node}, op: op, plan: (*planner).followParent, mistake: errors.Join(mistakes...)})
}

// narrowKeepingKeys is narrow for a step that leaves each key where it is, and so keeps the partitioner.
func narrowKeepingKeys[T, U any](name string, parent RDD[T], op engine.Operator[U], mistakes ...error) RDD[U] {
	plan := func(p *planner) error {
		p.rdd.Partitioner = p.parents[0].Partitioner
		return p.followParent()
	}
	return declare(declaration[U]{name: name, parents: []*node{parent.node}, op: op, plan: plan, mistake: errors.Join(mistakes...)})
}

// NumPartitions returns the number of partitions. It lists the input, and after a sort it runs
// the job that samples the keys, as the first action would.
func (r RDD[T]) NumPartitions(ctx context.Context) (int, error) {
	a, err := begin(ctx, "NumPartitions", r.node)
	if err != nil {
		return 0, err
	}
	return a.rdd.Partitions, nil
}
