package flint

import (
	"reflect"

	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// JoinBy is [Join] for any records. It returns what combine makes of every left and right record to which
// leftKey and rightKey give equal keys, so its result can go straight into the next join.
// combine may keep its arguments. Keys compare by content, so unlike in SQL two nulls match.
//
// It shuffles both sides, or broadcasts a small one as Join does. Neither side's partitions need fit in memory,
// nor the records of one key. Rows come in an order that means nothing, and does not depend on free memory.
// It takes [Partitions], or a [Partitioner] of the keys. Its result has no partitioner.
func JoinBy[L, R, K, U any](
	left RDD[L], right RDD[R], leftKey func(L) K, rightKey func(R) K, combine func(L, R) U, opts ...Option,
) RDD[U] {
	return RDD[U]{joinBy("JoinBy", innerJoin,
		joinSide{left.node, reflect.TypeFor[Pair[K, L]](), loops.KeyBy[L, K](leftKey)},
		joinSide{right.node, reflect.TypeFor[Pair[K, R]](), loops.KeyBy[R, K](rightKey)},
		joinResult{reflect.TypeFor[Pair[K, Joined[L, R]]](), reflect.TypeFor[U](), loops.Combine[L, R, U](combine)},
		opts,
	)}
}

// LeftOuterJoinBy is [JoinBy] with a row, too, for each left record whose key the right side lacks.
func LeftOuterJoinBy[L, R, K, U any](
	left RDD[L], right RDD[R], leftKey func(L) K, rightKey func(R) K, combine func(L, Optional[R]) U, opts ...Option,
) RDD[U] {
	type joined = Pair[K, Joined[L, Optional[R]]]
	return RDD[U]{joinBy("LeftOuterJoinBy", leftOuterJoin,
		joinSide{left.node, reflect.TypeFor[Pair[K, L]](), loops.KeyBy[L, K](leftKey)},
		joinSide{right.node, reflect.TypeFor[Pair[K, R]](), loops.KeyBy[R, K](rightKey)},
		joinResult{reflect.TypeFor[joined](), reflect.TypeFor[U](), loops.Combine[L, Optional[R], U](combine)},
		opts,
	)}
}

// joinSide is the records of one side of a join, and how to make pairs of them.
type joinSide struct {
	records *plan.Node
	pair    reflect.Type
	keyBy   loops.Transform
}

// joinResult is how to make records of the pairs that a join gives.
type joinResult struct {
	pair, record reflect.Type
	combine      loops.Transform // of a pair's value
}

func joinBy(name string, kind joinKind, left, right joinSide, result joinResult, opts []Option) *plan.Node {
	lefts := keyBy(name, left.records, left.pair, left.keyBy)
	rights := keyBy(name, right.records, right.pair, right.keyBy)
	joined := valuesOf(name, declareJoin(name, lefts, rights, result.pair, kind, opts))
	return recordwise(name, joined, result.record, transformOp{result.combine}, keysChanged)
}
