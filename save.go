package flint

import (
	"context"
	"fmt"

	"github.com/flint/flint/internal/engine"
	"github.com/flint/flint/internal/output"
)

// SaveAsTextFile writes the folder path, with a file part-NNNNN for each partition and an empty
// _SUCCESS. Each record is one line: a string or []byte as it is, and any other as [fmt.Print] prints it.
//
// path must not exist; the error for one that does is [io/fs.ErrExist]. The folder appears whole or
// not at all, with each record once, however many attempts fail or are speculated.
func (r RDD[T]) SaveAsTextFile(ctx context.Context, path string) error {
	return save(ctx, "SaveAsTextFile", r.node, path, func(staging string) engine.Sink { return textSink[T]{staging} })
}

// save runs the commit protocol around a job whose tasks each call writePart.
func save(ctx context.Context, name string, n *node, path string, sink func(staging string) engine.Sink) error {
	a, err := check(ctx, name, n)
	if err != nil {
		return err
	}
	job, err := output.Begin(path)
	if err != nil {
		return a.blame(err)
	}
	untrack, err := a.sc.driver.Scratch().Track(job.Staging())
	defer func() {
		// The janitor gets another try at what cannot be removed now.
		if job.Abort() == nil && untrack != nil {
			untrack()
		}
	}()
	if err != nil {
		return a.blame(err)
	}
	if a.rdd, err = n.resolve(ctx); err != nil {
		return err
	}
	attempts, err := gatherFrom[int64](a, sink(job.Staging()), span(0, a.rdd.Partitions))
	if err == nil {
		err = job.Commit(attempts)
	}
	return a.blame(err)
}

// writePart has write fill this attempt's file, and offers that to the driver if no other attempt has offered its own.
func writePart(s engine.Step, staging string, write func(*output.Part) error) error {
	part, err := output.CreatePart(staging, s.Partition, int64(s.Task.ID))
	if err != nil {
		return err
	}
	defer part.Discard()
	if err := write(part); err != nil {
		return err
	}
	s.Task.Metrics.OutputBytes += part.Bytes()
	if err := s.Task.AskToCommit(); err != nil {
		return err
	}
	if err := part.Close(); err != nil {
		return err
	}
	return returnRecords(s, int64(s.Task.ID))
}

type textSink[T any] struct{ staging string }

func (op textSink[T]) Consume(s engine.Step) error {
	return writePart(s, op.staging, func(part *output.Part) error {
		writeLine := lineWriter[T](part)
		return engine.Each(s.Parent(0), func(record T) error {
			s.Enter()
			s.Task.Metrics.OutputRecords++
			return writeLine(record)
		})
	})
}

// lineWriter chooses how to write a T once, rather than for each record.
func lineWriter[T any](part *output.Part) func(T) error {
	if write, ok := any(part.WriteLine).(func(T) error); ok {
		return write
	}
	if write, ok := any(func(line []byte) error { return part.WriteLine(string(line)) }).(func(T) error); ok {
		return write
	}
	return func(record T) error {
		_, err := fmt.Fprintln(part, record)
		return err
	}
}
