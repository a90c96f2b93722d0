package flint

import (
	"errors"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// Distinct returns each different record once, in no particular order. Records compare as keys do.
// It takes [Partitions] or [Partitioner]. Without those it keeps the partitioner of an RDD that has one,
// and needs no shuffle.
func Distinct[T any](r RDD[T], opts ...Option) RDD[T] { return RDD[T]{distinct(r.node, opts)} }

func distinct(n *plan.Node, opts []Option) *plan.Node {
	var o placement
	t := n.Type()
	argErr := errors.Join(ApplyOptions(opts, &o), checkKey(t))
	planDistinct := func(p *plan.Planner) error {
		p.RDD.Estimate = combinedEstimate(p.RDD.Estimate)
		// Equal pairs have equal keys, so a partitioner has brought them together already.
		if o.partitioner == nil && p.Parents[0].Partitioner != nil {
			return p.KeepKeys()
		}
		partitioner := p.Partitioner(o.partitioner)
		if _, err := placerOnDriver(t, partitioner); err != nil {
			return err
		}
		// The partitioner places whole records, so it says nothing of where a pair's key lies.
		p.RDD.Partitions = partitioner.Partitions
		p.MayReorderInput()
		return p.Shuffle(p.Parents[0], partitioner, nil)
	}
	either := loops.Add[struct{}, struct{}](eitherBlank)
	op := combineOp{add: either, merge: either, from: t.Reflect, to: t.Reflect, keysOnly: true}
	return declare(declaration{
		name: "Distinct", parents: []*plan.Node{n}, op: op, plan: planDistinct, wide: true, order: plan.SetsOrder, err: argErr,
	})
}

func eitherBlank(_, _ struct{}) struct{} { return struct{}{} }

// Intersection returns each different record that both RDDs have, once, in no particular order.
// Records compare as keys do. It shuffles both, and takes [Partitions] or [Partitioner].
func Intersection[T any](a, b RDD[T], opts ...Option) RDD[T] {
	return RDD[T]{intersection(a.node, b.node, reflect.TypeFor[Pair[T, struct{}]](), opts)}
}

func intersection(a, b *plan.Node, pair reflect.Type, opts []Option) *plan.Node {
	const name = "Intersection"
	op := intersectionOp{groupOp{inputs: []reflect.Type{pair, pair}}}
	return keysOf(name, oneForEachKey(name, pair, op, opts, plainPairs(asKeys(name, a, pair)), plainPairs(asKeys(name, b, pair))))
}

type intersectionOp struct{ groups groupOp }

func (op intersectionOp) Compute(s engine.Step, yield engine.Yield) error {
	return op.groups.emit(s, yield, func(_ batch.Ref, groups []keyed.Values) (bytes int, keep bool) {
		return 0, groups[0].Len() > 0 && groups[1].Len() > 0
	})
}

// Subtract returns the records of a that b lacks, as often as a has them, in no particular order.
// Records compare as keys do. It shuffles both, and takes [Partitions] or [Partitioner].
func Subtract[T any](a, b RDD[T], opts ...Option) RDD[T] {
	return RDD[T]{subtract(a.node, b.node, reflect.TypeFor[Pair[T, struct{}]](), opts)}
}

func subtract(a, b *plan.Node, pair reflect.Type, opts []Option) *plan.Node {
	const name = "Subtract"
	return keysOf(name, declareJoin(name, asKeys(name, a, pair), asKeys(name, b, pair), pair, antiJoin, opts))
}
