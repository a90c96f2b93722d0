package tested

import "github.com/flint/flint"

var limit, given int

func keep(n int) bool { return n < limit }

// Below has no main around it, but whoever has an RDD is past the hand-over.
func Below(r flint.RDD[int], bound int) flint.RDD[int] {
	given = bound // want `variable given at`
	return r.Filter(func(n int) bool { return n < given })
}
