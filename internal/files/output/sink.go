package output

import (
	"context"
	"errors"
	"iter"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
)

// Encoder writes a partition's rows as files. It travels to the tasks.
type Encoder[T any] interface {
	Encode(attempt *Attempt, rows iter.Seq[T]) error
}

// Sink is a save of rows of type T to a folder, as a connector.Sink.
type Sink[T any] struct {
	Save
	Encoder Encoder[T]
}

// Save is the part of a Sink that does not depend on its rows.
type Save struct {
	Action    string // its name
	Path      string
	Overwrite bool
	Mode      Mode
	Size      Size
	Layout    Layout
	Err       error // in its arguments

	job     *Job
	untrack func()
}

// Name returns that of the action.
func (s *Save) Name() string { return s.Action }

// Check refuses a save that could not begin, before any work is spent on its rows.
func (s *Save) Check(ctx context.Context, settings connector.Settings) error {
	files := vfs.For(ctx, settings)
	if s.Overwrite && len(s.Layout.Keys) > 0 && conf.PartitionOverwriteMode.Get(files.Settings) == conf.DynamicOverwrite {
		s.Overwrite, s.Mode.ReplaceFolders = false, true
	}
	if err := errors.Join(s.Err, s.Mode.check(s.Overwrite, s.Layout)); err != nil {
		return err
	}
	job, err := s.newJob(files, connector.WriteJob{})
	if err != nil || job.Folder == job.path {
		return err // a job that writes straight to its path has made nothing yet
	}
	return job.Abort()
}

func (s *Save) newJob(files vfs.Files, job connector.WriteJob) (*Job, error) {
	if s.Mode.changes() {
		return beginChange(files, s.Path, s.Mode, s.Layout, job)
	}
	return Begin(files, s.Path, s.Overwrite)
}

// Begin makes the place where attempts write.
func (s *Sink[T]) Begin(ctx context.Context, job connector.WriteJob) (planned connector.WritePlan[T, Result], err error) {
	if err = s.begin(ctx, job); err == nil {
		planned.Writer = writer[T]{s.job.Target, job.Partitions, s.Encoder}
	}
	return planned, err
}

func (s *Save) begin(ctx context.Context, job connector.WriteJob) (err error) {
	if s.job, err = s.newJob(vfs.For(ctx, job.Settings), job); err != nil {
		return err
	}
	s.job.PartBytes = s.Size.For(s.Mode)
	if vfs.IsLocal(s.job.Folder) {
		s.untrack, err = job.RemoveOnExit(s.job.Folder)
	}
	if err == nil && s.Overwrite {
		err = s.job.RefuseInputs(job.InputFiles)
	}
	if err != nil {
		return errors.Join(err, s.Abort(ctx, nil))
	}
	return nil
}

// Commit publishes the winners' files.
func (s *Save) Commit(_ context.Context, results []Result) error {
	var all Result
	for _, result := range results {
		all.Receipts = append(all.Receipts, result.Receipts...)
		all.Fingerprint.Merge(result.Fingerprint)
	}
	if c, changes := s.job.committer.(*changer); changes {
		c.fingerprint = all.Fingerprint
	}
	return s.job.Commit(all.Receipts)
}

// Abort removes all that was not published. What cannot be removed now gets another try when the application ends.
func (s *Save) Abort(context.Context, []connector.Aborted[Result]) error {
	err := s.job.Abort()
	if err == nil && s.untrack != nil {
		s.untrack()
	}
	return err
}

type writer[T any] struct {
	target     Target
	partitions int
	encoder    Encoder[T]
}

func (w writer[T]) Write(ctx context.Context, task *connector.Task, rows iter.Seq[T]) (Result, error) {
	attempt := &Attempt{
		Files: vfs.For(ctx, task.Settings), Target: w.target, Partition: task.Partition, Partitions: w.partitions, ID: task.ID,
	}
	err := w.encoder.Encode(attempt, rows)
	task.Bytes = attempt.Bytes
	return attempt.Result, err
}
