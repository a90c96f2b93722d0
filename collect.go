package flint

import (
	"context"
	"fmt"
	"math"

	"github.com/flint/flint/internal/engine"
)

// Collect returns all the records, in partition order. They must fit in the driver's memory, and
// within spark.driver.maxResultSize.
func (r RDD[T]) Collect(ctx context.Context) ([]T, error) {
	return gather[T](ctx, "Collect", r.node, takeSink[T]{math.MaxInt})
}

// Take returns the first n records, or all if there are fewer. It computes one partition, and then
// more for as long as it needs them; each stops as soon as it has given enough.
func (r RDD[T]) Take(ctx context.Context, n int) ([]T, error) { return r.take(ctx, "Take", n) }

func (r RDD[T]) take(ctx context.Context, name string, n int) ([]T, error) {
	a, err := begin(ctx, name, r.node, checkRecord[T](), checkCount(n))
	if err != nil {
		return nil, err
	}
	taken := []T{}
	for scanned := 0; len(taken) < n && scanned < a.rdd.Partitions; {
		missing := n - len(taken)
		next := min(scanned+partitionsToTry(scanned, len(taken), missing), a.rdd.Partitions)
		more, err := gatherFrom[T](a, takeSink[T]{missing}, span(scanned, next))
		if err != nil {
			return nil, a.blame(err)
		}
		taken, scanned = append(taken, more[:min(len(more), missing)]...), next
	}
	return taken, nil
}

// partitionsToTry guesses, with half to spare, how many more partitions hold the missing records.
func partitionsToTry(scanned, found, missing int) int {
	const maxGrowth = 4
	if found == 0 {
		return max(maxGrowth*scanned, 1)
	}
	return int(min(math.Ceil(1.5*float64(missing)*float64(scanned)/float64(found)), float64(maxGrowth*scanned)))
}

func checkCount(n int) error {
	if n < 0 {
		return fmt.Errorf("the number of records is %d; it must not be negative", n)
	}
	return nil
}

type takeSink[T any] struct{ limit int }

func (op takeSink[T]) Consume(s engine.Step) error { return returnFirst[T](s, op.limit) }
