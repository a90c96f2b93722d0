package flint

import (
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/plan"
)

// Group is the values of one key. A large one lies on disk, so it may be larger than memory.
// It never changes, and stays valid when it is kept, cached, collected or shuffled again;
// to be collected or shuffled it must fit in memory, as any record must.
type Group[V any] struct {
	_      [0]*V // tells a checkpoint what the values are
	values keyed.Values
}

// String lists the values as [fmt.Print] lists a slice's.
func (g Group[V]) String() string { return fmt.Sprint(slices.Collect(g.All())) }

// Len returns the number of values.
func (g Group[V]) Len() int { return g.values.Len() }

// All returns the values, in the order of the partitions that they came from unless [GroupByKeySorted] made the group.
// It may be ranged over many times, and gives fresh copies each time. An error in reading them fails the attempt.
func (g Group[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		var value V
		eachValue(g.values, &value, func() error { return engine.StopUnless(yield(value)) })
	}
}

// eachValue decodes a group's values, each to where dst points, and calls visit after each.
func eachValue(values keyed.Values, dst any, visit func() error) {
	pointer := reflect.ValueOf(dst)
	err := values.Each(batch.TypeOf(pointer.Type().Elem()), pointer.UnsafePointer(), visit)
	if task.IgnoreStop(err) != nil {
		panic(engine.Abort{Err: err})
	}
}

// GroupByKey returns one pair for each key, with all its values. Every value is shuffled, so use
// [ReduceByKey] where the values can be merged. Neither a partition nor a group need fit in memory.
//
// Keys come in no particular order. It takes [Partitions] or [Partitioner], and does not shuffle
// an RDD that is partitioned that way already.
func GroupByKey[K, V any](r RDD[Pair[K, V]], opts ...Option) RDD[Pair[K, Group[V]]] {
	return RDD[Pair[K, Group[V]]]{group("GroupByKey", reflect.TypeFor[Pair[K, Group[V]]](), opts, r.node)}
}

// GroupBy is [GroupByKey] for any records, by the key that f gives each.
func GroupBy[T, K any](r RDD[T], f func(T) K, opts ...Option) RDD[Pair[K, Group[T]]] {
	pairs := keyBy("GroupBy", r.node, reflect.TypeFor[Pair[K, T]](), loops.KeyBy[T, K](f))
	return RDD[Pair[K, Group[T]]]{group("GroupBy", reflect.TypeFor[Pair[K, Group[T]]](), opts, pairs)}
}

// CoGroup returns one pair for each key of either side, with its values on both. It is otherwise as [GroupByKey].
func CoGroup[K, V, W any](left RDD[Pair[K, V]], right RDD[Pair[K, W]], opts ...Option) RDD[Pair[K, Joined[Group[V], Group[W]]]] {
	type row = Pair[K, Joined[Group[V], Group[W]]]
	return RDD[row]{group("CoGroup", reflect.TypeFor[row](), opts, left.node, right.node)}
}

// group declares pairs of type t, whose values are a group, or a struct with a group for each input.
func group(name string, t reflect.Type, opts []Option, inputs ...*plan.Node) *plan.Node {
	var op groupOp
	var parents []keyedParent
	for _, input := range inputs {
		op.inputs = append(op.inputs, input.Type().Reflect)
		parents = append(parents, plainPairs(input))
	}
	return oneForEachKey(name, t, op, opts, parents...)
}

type groupOp struct {
	inputs []reflect.Type    // of their pairs
	order  *keyed.ValueOrder // if set, it sorts each group of the one input
}

func (op groupOp) Compute(s engine.Step, yield engine.Yield) error {
	places := []batch.Field{s.Type().Field(1)}
	if len(op.inputs) == 2 {
		places = []batch.Field{places[0].Field(0), places[0].Field(1)}
	}
	for i, place := range places {
		places[i] = place.Field(1) // a Group's values
	}
	return op.emit(s, yield, func(pair batch.Ref, groups []keyed.Values) (bytes int, keep bool) {
		for i, values := range groups {
			*batch.As[keyed.Values](places[i].In(pair)) = values
			bytes += values.Bytes()
		}
		return bytes, true
	})
}

// emit makes a pair for each key. fill sets its value, and returns how much that refers to and whether it is wanted.
func (op groupOp) emit(s engine.Step, yield engine.Yield, fill func(batch.Ref, []keyed.Values) (int, bool)) (err error) {
	inputs := make([]*keyed.Input, len(op.inputs))
	for dep, t := range op.inputs {
		if inputs[dep], err = keyed.NewInput(s, dep, keyed.LayoutOf(batch.TypeOf(t))); err != nil {
			return err
		}
	}
	out, keyField := s.OwnRecords(yield), s.Type().Field(0)
	visit := func(key, detail []byte, groups []keyed.Values) error {
		pair := out.NextZero()
		bytes, keep := fill(pair, groups)
		if !keep {
			return s.Task.Err()
		}
		if err := inputs[0].Decode(keyField.In(pair), key, detail); err != nil {
			return err
		}
		return out.Add(len(key) + bytes)
	}
	if op.order != nil {
		err = keyed.GroupSorted(&s.Task.Space, visit, inputs[0], *op.order)
	} else {
		err = keyed.CoGroup(&s.Task.Space, visit, inputs...)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}
