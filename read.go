package flint

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/model/openfile"
	"github.com/flint/flint/internal/plan"
)

// Read makes an RDD of a source's rows, with a partition for each of its splits.
// The source is planned by the first action that needs the RDD.
func Read[T, S any](sc *Context, source connector.Source[T, S]) RDD[T] {
	return RDD[T]{declareSource(sc, reflect.TypeFor[T](), source, plainRows[T]{})}
}

// rowsAsRecords makes a step's records of a source's rows.
type rowsAsRecords[R any] interface {
	Yield(s engine.Step, out *loops.Guard) func(R) bool
}

// plainRows are the step's records as they are.
type plainRows[T any] struct{}

func (plainRows[T]) Yield(_ engine.Step, out *loops.Guard) func(T) bool { return loops.Yield[T](out) }

// declareSource declares records of type t, which come from a source's rows.
func declareSource[R, S any](sc *Context, t reflect.Type, source connector.Source[R, S], rows rowsAsRecords[R]) *plan.Node {
	planSource := func(p *plan.Planner) error {
		job := connector.ReadJob{Settings: sc.app.Settings.All(), Parallelism: sc.DefaultParallelism()}
		planned, err := source.Plan(p.Context, job)
		if err != nil {
			return err
		}
		if planned.Reader == nil {
			return errors.New("the source's plan has no Reader")
		}
		level, known := repeatabilities[planned.Repeatability]
		if !known {
			return errors.New("the source's Repeatability is none of SameOrder, AnyOrder and AnyRows")
		}
		p.RDD.Repeatability, p.RDD.Origins = level, lineageOrigins(planned.Origins)
		return errors.Join(p.SetOperator(sourceOp[R, S]{planned.Reader, rows}), planSourceSplits(p.RDD, planned.Splits))
	}
	return declare(declaration{
		name: source.Name(), sc: sc, typ: t, op: engine.Pass{}, plan: planSource, err: engine.TypeFor[S]().Refusal,
	})
}

func lineageOrigins(origins []connector.Origin) (converted []lineage.Origin) {
	for _, origin := range origins {
		converted = append(converted, lineage.Origin(origin))
	}
	return converted
}

var repeatabilities = map[connector.Repeatability]lineage.Repeatability{
	connector.SameOrder: lineage.SameOrder, connector.AnyOrder: lineage.AnyOrder, connector.AnyRows: lineage.AnyRows,
}

// sourceSplit is what a task gets of a split.
type sourceSplit[S any] struct {
	value S
	bytes int64
}

func planSourceSplits[S any](rdd *lineage.RDD, splits []connector.Split[S]) error {
	values, locations := make([]sourceSplit[S], len(splits)), map[int][]lineage.Location{}
	for i, split := range splits {
		values[i] = sourceSplit[S]{split.Value, split.Bytes}
		rdd.InputBytes = plan.SaturatingAdd(rdd.InputBytes, max(split.Bytes, 0))
		rdd.Files = append(rdd.Files, split.Files...)
		for _, host := range split.Hosts {
			locations[i] = append(locations[i], lineage.Location{Host: host})
		}
	}
	rdd.Files = slices.Compact(rdd.Files)
	if len(locations) > 0 {
		rdd.Preferred = func(partition int) []lineage.Location { return locations[partition] }
	}
	return engine.SetSplits(rdd, values)
}

// thinner is a reader that can turn a split into a sample of it.
type thinner[S any] interface {
	thin(context.Context, *connector.Task, S, *engine.Thinning) (S, error)
}

type sourceOp[R, S any] struct {
	reader connector.Reader[R, S]
	rows   rowsAsRecords[R]
}

func (op sourceOp[R, S]) Compute(s engine.Step, yield engine.Yield) error {
	split, err := engine.SplitOf[sourceSplit[S]](s)
	if err != nil {
		return err
	}
	if reader, batches := op.reader.(engine.BatchReader[S]); batches {
		return reader.ReadBatches(s, split.value, s.CountingInput(yield))
	}
	_, countsBytes := any(op.reader).(lineReader)
	return readSplit(s, split.bytes, countsBytes, yield, func(ctx context.Context, task *connector.Task, out *loops.Guard) error {
		if reader, thins := op.reader.(thinner[S]); thins && s.Task.Thinning != nil {
			if split.value, err = reader.thin(s.Task.Context, task, split.value, s.Task.Thinning); err != nil {
				return err
			}
		}
		return op.reader.Read(ctx, task, split.value, op.rows.Yield(s, out))
	})
}

// startFile tells the engine which file a reader's next rows are of.
func startFile(ctx context.Context, file textfile.Split) error { return openfile.Start(ctx, file.Path) }

// readSplit has read fill the step's output from a split of so many bytes, and counts that as the task's input.
// countsBytes says that the reader's count of bytes may be looked at while it yields. Another's may belong to a goroutine.
func readSplit(
	s engine.Step,
	bytes int64,
	countsBytes bool,
	yield engine.Yield,
	read func(context.Context, *connector.Task, *loops.Guard) error,
) error {
	task, out := connectorTask(s), s.Guard(s.Task.Advancing(yield))
	s.Task.BeginRead(func(soFar *engine.Counts) {
		soFar.InputRecords += out.Passed
		if countsBytes {
			soFar.InputBytes += min(task.Bytes, bytes) // the lines of a compressed file add up to more than it has
		}
	})
	defer s.Task.EndRead()
	err := s.Gathering(out.Finish).ReadFiles(func(ctx context.Context) error { return read(ctx, task, out) })
	if err == nil {
		err = out.Finish()
	}
	if task.Bytes == 0 && err == nil {
		task.Bytes = bytes
	}
	s.Task.Metrics.InputBytes += task.Bytes
	s.Task.Metrics.InputRecords += out.Passed + int64(out.Len) + out.Refused
	return err
}

func connectorTask(s engine.Step) *connector.Task {
	return &connector.Task{
		Attempt:  connector.Attempt{Partition: s.Partition, ID: int64(s.Task.ID)},
		Settings: s.Task.Settings().All(),
	}
}
