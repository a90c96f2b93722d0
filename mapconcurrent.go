package flint

import (
	"context"
	"fmt"
	"reflect"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/plan"
)

// MapConcurrent is [TryMap] for a func that mostly waits, such as one that calls a service. Each task has up to
// limit calls of f in flight, so the service sees up to limit times the number of tasks that run at once.
// It does not shuffle, and it keeps the partitions and their order.
//
// The calls run on goroutines of their own and share what f captured, so f must be safe for concurrent use.
// f may keep or change its record, and must not change a result that it has returned. Results wait in memory for
// an earlier call that is slow, and a task holds at most four times limit records with their results.
//
// The first error or panic fails the attempt, which is retried unless the error is [Permanent]. A retry repeats
// all of the partition's calls. Pass tc.Context() to whatever blocks: it ends when the attempt fails or is killed,
// or when no more results are wanted, and the task then waits for the calls in flight to return.
// Unlike Map it works ahead of its reader, so [RDD.Take] may call f for more records than it returns.
func MapConcurrent[T, U any](r RDD[T], limit int, f func(tc *TaskContext, record T) (U, error)) RDD[U] {
	return RDD[U]{mapConcurrent(r.node, reflect.TypeFor[U](), limit, concurrentFunc[T, U](f))}
}

// maxCallsInFlight is far more than one task can use, and catches a limit that was meant as "no limit".
const maxCallsInFlight = 1 << 16

func mapConcurrent(n *plan.Node, t reflect.Type, limit int, f recordFunc) *plan.Node {
	var argErr error
	if limit < 1 || limit > maxCallsInFlight {
		argErr = fmt.Errorf("the limit on calls in flight is %d; it must be from 1 to %d", limit, maxCallsInFlight)
	}
	// f can see its partition, and is costly to call again. So unlike Map's, this plan does not let an adaptive
	// plan divide the partitions, or compute them once for each reader of a join.
	planRDD := func(p *plan.Planner) error {
		p.MarkOneToOne()
		return p.FollowParent()
	}
	return declare(declaration{
		name: "MapConcurrent", parents: []*plan.Node{n}, typ: t, op: concurrentOp{f, limit}, plan: planRDD, err: argErr,
	})
}

// recordFunc is a func of the user's that makes one result of one record.
type recordFunc interface {
	call(tc *TaskContext, record, result batch.Ref) error
}

type concurrentFunc[T, U any] func(*TaskContext, T) (U, error)

func (f concurrentFunc[T, U]) call(tc *TaskContext, record, result batch.Ref) (err error) {
	*batch.As[U](result), err = f(tc, *batch.As[T](record))
	return err
}

type concurrentOp struct {
	f     recordFunc
	limit int
}

func (op concurrentOp) Compute(s engine.Step, yield engine.Yield) error {
	ctx, cancel := context.WithCancel(s.Task.Context)
	defer cancel()
	tc := &TaskContext{step: s, ctx: ctx}
	return s.MapConcurrently(engine.ConcurrentFunc{
		Limit:     op.limit,
		Call:      func(record, result batch.Ref) error { return op.f.call(tc, record, result) },
		Interrupt: cancel,
	}, yield)
}
