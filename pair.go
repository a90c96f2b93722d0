package flint

import "github.com/flint/flint/internal/engine"

// Pair is a record with a key.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// KV returns a pair.
func KV[K, V any](key K, value V) Pair[K, V] { return Pair[K, V]{key, value} }

// MapValues returns each pair with f of its value. Unlike [Map] it keeps the partitioner,
// so a later step by key needs no shuffle.
func MapValues[K, V, W any](r RDD[Pair[K, V]], f func(V) W) RDD[Pair[K, W]] {
	return narrowKeepingKeys("MapValues", r, mapValuesOp[K, V, W]{f})
}

type mapValuesOp[K, V, W any] struct{ f func(V) W }

func (op mapValuesOp[K, V, W]) Compute(s engine.Step, yield func(Pair[K, W]) bool) error {
	return engine.Read(s.Parent(0), func(p Pair[K, V]) bool {
		s.Enter()
		return yield(Pair[K, W]{p.Key, op.f(p.Value)})
	})
}

// Keys returns each pair's key.
func Keys[K, V any](r RDD[Pair[K, V]]) RDD[K] { return narrow("Keys", r, keysOp[K, V]{}) }

type keysOp[K, V any] struct{}

func (keysOp[K, V]) Compute(s engine.Step, yield func(K) bool) error {
	return engine.Read(s.Parent(0), func(p Pair[K, V]) bool { return yield(p.Key) })
}

// Values returns each pair's value.
func Values[K, V any](r RDD[Pair[K, V]]) RDD[V] { return narrow("Values", r, valuesOp[K, V]{}) }

type valuesOp[K, V any] struct{}

func (valuesOp[K, V]) Compute(s engine.Step, yield func(V) bool) error {
	return engine.Read(s.Parent(0), func(p Pair[K, V]) bool { return yield(p.Value) })
}
