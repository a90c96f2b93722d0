package flint

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/driver"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/plan"
)

// Write writes r's rows to a sink, and commits them. Each row is committed once, however many attempts
// fail or are speculated. If the job fails, the sink is aborted and nothing is committed.
func Write[T, M any](ctx context.Context, r RDD[T], sink connector.Sink[T, M]) error {
	return writeRows(ctx, r.node, sink, recordsAsRows[T]{})
}

// rowMaker makes a sink's rows of a step's records.
type rowMaker[R any] interface {
	Rows(loops.Input) iter.Seq[R]
}

type recordsAsRows[T any] struct{}

func (recordsAsRows[T]) Rows(in loops.Input) iter.Seq[T] { return loops.Rows[T](in) }

func writeRows[R, M any](ctx context.Context, n *plan.Node, sink connector.Sink[R, M], maker rowMaker[R]) error {
	return write[M](ctx, n, sink, func(job connector.WriteJob) (writePlan, error) {
		planned, err := sink.Begin(ctx, job)
		if planned.Writer == nil {
			return writePlan{}, err
		}
		op := sinkOp[M]{rowWriter[R, M]{planned.Writer, maker}, planned.CommitsInTasks}
		return writePlan{op, planned.CommitsInTasks, planned.First}, err
	})
}

// committer is the part of a sink that does not depend on its rows' type, so that it is compiled for fewer types.
type committer[M any] interface {
	Name() string
	Commit(ctx context.Context, messages []M) error
	Abort(ctx context.Context, others []connector.Aborted[M]) error
}

// writePlan is a connector.WritePlan whose writer has become the end of a stage.
type writePlan struct {
	sink           engine.Sink
	commitsInTasks bool
	first          []int
}

// abortPatience is how long a sink's abort waits for killed attempts to end, so that it can discard their work too.
const abortPatience = time.Second

func write[M any](
	ctx context.Context,
	n *plan.Node,
	sink committer[M],
	begin func(connector.WriteJob) (writePlan, error),
) (err error) {
	a, err := check(ctx, sink.Name(), n, engine.TypeFor[M]().Refusal)
	if err != nil {
		return err
	}
	if checker, ok := sink.(connector.Checker); ok {
		if err := checker.Check(ctx, a.App.Settings.All()); err != nil {
			return a.WithCallSite(err)
		}
	}
	if a.RDD, err = n.Resolve(ctx); err != nil {
		return err
	}
	planned, err := begin(writeJob(a))
	if err != nil {
		return a.WithCallSite(err)
	}
	a.Ledger = driver.NewLedger()
	committed := false
	defer func() {
		abortErr := abort(context.WithoutCancel(ctx), sink, a.Ledger.Others(committed, abortPatience))
		if committed && abortErr != nil {
			a.App.Driver.Warn(fmt.Sprintf("%s at %s has committed, but could not discard the rest: %v", a.Name, a.Site, abortErr))
			return
		}
		err = a.WithCallSite(errors.Join(err, abortErr))
	}()
	results, err := planned.run(a)
	if err != nil {
		return err
	}
	messages, err := engine.DecodeLists(engine.TypeFor[M](), results)
	if err != nil {
		return err
	}
	err = sink.Commit(ctx, batch.Slice[M](messages))
	committed = err == nil
	return err
}

func writeJob(a *plan.Action) connector.WriteJob {
	job := connector.WriteJob{Settings: a.App.Settings.All(), Partitions: a.RDD.Partitions, RemoveOnExit: a.App.Driver.Scratch().Track}
	files, origins := a.RDD.AllFiles()
	job.InputFiles = files
	for _, origin := range origins {
		job.Origins = append(job.Origins, connector.Origin(origin))
	}
	return job
}

// run returns each partition's encoded message.
func (planned writePlan) run(a *plan.Action) ([][]byte, error) {
	if planned.sink == nil {
		return nil, errors.New("the sink's plan has no Writer")
	}
	outside := func(p int) bool { return p < 0 || p >= a.RDD.Partitions }
	if len(planned.first) > 0 && !planned.commitsInTasks || slices.ContainsFunc(planned.first, outside) {
		return nil, errors.New("the sink's First needs CommitsInTasks, and must list partitions that exist")
	}
	isFirst := make([]bool, a.RDD.Partitions)
	for _, partition := range planned.first {
		isFirst[partition] = true
	}
	a.Escapes = planned.commitsInTasks
	messages := make([][]byte, a.RDD.Partitions)
	for _, wanted := range []bool{true, false} {
		partitions := slices.DeleteFunc(plan.Span(0, a.RDD.Partitions), func(p int) bool { return isFirst[p] != wanted })
		if len(partitions) == 0 && wanted {
			continue
		}
		results, err := a.Run(planned.sink, partitions)
		if err != nil {
			return nil, err
		}
		for i, partition := range partitions {
			messages[partition] = results[i]
		}
	}
	return messages, nil
}

func abort[M any](ctx context.Context, sink committer[M], entries []driver.LedgerEntry) error {
	others := make([]connector.Aborted[M], len(entries))
	for i, entry := range entries {
		others[i].Attempt = connector.Attempt{Partition: entry.Partition, ID: int64(entry.ID)}
		if entry.Value == nil {
			continue
		}
		// A message that cannot be read is as one that never came.
		if messages, err := engine.DecodeLists(engine.TypeFor[M](), [][]byte{entry.Value}); err == nil {
			others[i].Message = batch.At[M](messages, 0)
		}
	}
	return sink.Abort(ctx, others)
}

// partitionWriter is a connector.Writer whose rows' type does not show.
type partitionWriter[M any] interface {
	write(ctx context.Context, task *connector.Task, in loops.Input) (M, error)
}

type rowWriter[R, M any] struct {
	writer connector.Writer[R, M]
	maker  rowMaker[R]
}

func (w rowWriter[R, M]) write(ctx context.Context, task *connector.Task, in loops.Input) (M, error) {
	return w.writer.Write(ctx, task, w.maker.Rows(in))
}

type sinkOp[M any] struct {
	writer         partitionWriter[M]
	commitsInTasks bool
}

var errRowsLeft = Permanent(
	errors.New("the sink's Write returned no error before it had read all its rows, so the rest would be lost"),
)

// counted returns an input that sets written to the number of its records once all have been read.
func counted(in loops.Input, written *atomic.Pointer[int64]) loops.Input {
	return loops.Input{Stopped: in.Stopped, Batches: func(yield func(batch.Batch) bool) {
		records, more := int64(0), true
		in.Batches(func(b batch.Batch) bool {
			records += int64(b.Len)
			more = yield(b)
			return more
		})
		if more {
			written.Store(&records)
		}
	}}
}

func (op sinkOp[M]) Consume(s engine.Step) error {
	task := connectorTask(s)
	var message M
	var written atomic.Pointer[int64] // perhaps on another goroutine
	err := s.Call(nil, func(c *engine.Call) (err error) {
		message, err = op.writer.write(s.Task.Context, task, counted(c.InputFrom(s.Parent(0)), &written))
		return err
	})
	if err != nil || s.Task.Stopped() && written.Load() == nil {
		return err
	}
	if err := engine.ReturnMessage(s, message); err != nil {
		return err
	}
	if written.Load() == nil {
		return errRowsLeft
	}
	s.Task.Metrics.OutputRecords += *written.Load()
	s.Task.Metrics.OutputBytes += task.Bytes
	if op.commitsInTasks {
		return nil
	}
	return s.Task.AskToCommit()
}
