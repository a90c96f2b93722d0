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
	sc      *Context
	mistake error // made here or in an ancestor
	storage *lineage.Storage
	// shuffled says that it or an ancestor may read a shuffle, so that two attempts may see its records in different orders.
	shuffled bool
	// unsteady says that, since the last shuffle, a step has paired records by their positions in such an order.
	unsteady bool

	recipe   atomic.Pointer[recipe] // nil once it is planned, so that a checkpoint lets go of the ancestors
	planning chan struct{}          // a lock that a cancelled action can stop waiting for
	planned  atomic.Pointer[lineage.RDD]
}

// recipe is what planning a node takes.
type recipe struct {
	id       int
	parents  []*node
	operator *ship.Parcel
	plan     func(*planner) error
}

var (
	errZeroRDD    = errors.New("the RDD is the zero value: no source made it, or it is a package-level variable used inside a task")
	errNilContext = errors.New("the *flint.Context is nil: it works on the driver only, once NewContext has returned it")
)

// declaration is what a source or a transformation says of the RDD that it makes.
type declaration[T any] struct {
	name    string
	sc      *Context // of a source; others have their parents'
	parents []*node
	op      engine.Operator[T]
	plan    func(*planner) error
	wide    bool // the plan may add a shuffle
	zips    bool // a record's position decides what it is paired with
	mistake error
}

// declare makes an RDD, and takes the snapshot of what its funcs captured.
func declare[T any](d declaration[T]) RDD[T] { return RDD[T]{d.node(d.op)} }

func (d declaration[T]) node(op any) *node {
	n := &node{origin: called(d.name), sc: d.sc, storage: new(lineage.Storage), shuffled: d.wide, planning: make(chan struct{}, 1)}
	if n.mistake = n.inherit(d.parents); n.mistake == nil {
		n.mistake = n.blame(d.mistake)
	}
	n.unsteady = !d.wide && (n.unsteady || d.zips && n.shuffled)
	if n.mistake == nil {
		operator, err := pack(op)
		n.mistake = n.blame(err)
		n.recipe.Store(&recipe{id: n.sc.rdds.next(), parents: d.parents, operator: operator, plan: d.plan})
	}
	return n
}

// inherit takes the parents' context, and returns the first mistake among them.
func (n *node) inherit(parents []*node) error {
	for _, parent := range parents {
		switch {
		case parent == nil:
			return n.blame(errZeroRDD)
		case parent.mistake != nil:
			return parent.mistake
		case n.sc != nil && n.sc != parent.sc:
			return n.blame(errors.New("its RDDs belong to different contexts"))
		}
		n.sc, n.shuffled, n.unsteady = parent.sc, n.shuffled || parent.shuffled, n.unsteady || parent.unsteady
	}
	if n.sc == nil {
		return n.blame(errNilContext)
	}
	return nil
}

// narrow declares a step whose partitions each read the same partition of the parent, and may change its keys.
func narrow[T, U any](name string, parent RDD[T], op engine.Operator[U], mistakes ...error) RDD[U] {
	return declare(declaration[U]{name: name, parents: []*node{parent.node}, op: op, plan: (*planner).followParent, mistake: errors.Join(mistakes...)})
}

// narrowKeepingKeys is narrow for a step that leaves each key where it is, and so keeps the partitioner.
func narrowKeepingKeys[T, U any](name string, parent RDD[T], op engine.Operator[U], mistakes ...error) RDD[U] {
	return declare(declaration[U]{name: name, parents: []*node{parent.node}, op: op, plan: (*planner).keepKeys, mistake: errors.Join(mistakes...)})
}

// recordwise is narrow, or narrowKeepingKeys, for a step that treats each record by itself,
// and so gives the same records however they are partitioned.
func recordwise[T, U any](name string, parent RDD[T], op engine.Operator[U], keys keyFate, mistakes ...error) RDD[U] {
	plan := func(p *planner) error {
		if p.rdd.Divisible = lineage.AsParent; keys == keysKept {
			return p.keepKeys()
		}
		return p.followParent()
	}
	return declare(declaration[U]{name: name, parents: []*node{parent.node}, op: op, plan: plan, mistake: errors.Join(mistakes...)})
}

type keyFate bool

const (
	keysKept    keyFate = true
	keysChanged keyFate = false
)

// NumPartitions returns the number of partitions. It lists the input, and runs the jobs that
// planning needs, such as the one that samples a sort's keys, as the first action would.
func (r RDD[T]) NumPartitions(ctx context.Context) (int, error) {
	a, err := begin(ctx, "NumPartitions", r.node)
	if err != nil {
		return 0, err
	}
	return a.rdd.Partitions, nil
}
