package write

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/scan"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/parquetio"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/task"
)

// Group is files of one partition, which one task writes again as few.
type Group struct {
	Spec      int
	Partition string // its key
	Splits    []scan.Split
}

// Compaction is a sink of groups. It needs no struct, since it makes one from the table's schema, and so loses no column.
type Compaction struct {
	*run
	Groups []Group

	reader    scan.Reader
	rewritten []icetable.FileScanTask
	tried     bool // to commit
}

// NewCompaction picks the files that are small or have deletes, among those that may have rows which meet the conditions.
func NewCompaction(files vfs.Files, at catalog.Address, action string, size output.Size, where table.Where) (*Compaction, error) {
	r, err := newRun(files, at, action, size, columns.InOrder)
	if err != nil {
		return nil, err
	}
	c := &Compaction{run: r, reader: scan.Reader{Schema: r.Schema}}
	query := table.Query{Format: parquetio.Format{}, Where: where, Schema: &r.Schema}
	_, tests, err := query.Bind(r.Schema.Columns.RowType())
	if err != nil {
		return nil, err
	}
	filter, _ := schema.Filter(tests, r.base.Schema(), r.base.Metadata().Schemas())
	tasks, err := scan.Files(files, r.base, nil, filter)
	if err != nil {
		return nil, err
	}
	for _, bin := range c.pack(tasks) {
		if err := c.add(bin); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// bin is neighbouring files of one partition that fill no more than one new file.
type bin struct {
	Group
	tasks []icetable.FileScanTask
	bytes int64
}

func (c *Compaction) pack(tasks []icetable.FileScanTask) (bins []*bin) {
	type partition struct {
		spec int
		key  string
	}
	open := map[partition]*bin{}
	for _, task := range tasks {
		// A file is large enough at three quarters of the target, as in Iceberg's own compaction.
		size := task.File.FileSizeBytes()
		if size >= c.FileBytes/4*3 && len(scan.DeletesOf(task)) == 0 {
			continue
		}
		p := partition{spec: int(task.File.SpecID())}
		p.key = schema.KeyOf(task.File, c.base.Metadata().PartitionSpecByID(p.spec))
		if open[p] == nil || open[p].bytes+size > c.FileBytes {
			open[p] = &bin{Group: Group{Spec: p.spec, Partition: p.key}}
			bins = append(bins, open[p])
		}
		open[p].tasks = append(open[p].tasks, task)
		open[p].bytes += size
	}
	return bins
}

func (c *Compaction) add(b *bin) error {
	if len(b.tasks) == 1 && len(scan.DeletesOf(b.tasks[0])) == 0 {
		return nil
	}
	for _, field := range c.base.Metadata().PartitionSpecByID(b.Spec).Fields() {
		if _, exists := c.base.Schema().FindTypeByID(field.SourceID()); !exists {
			return fmt.Errorf("some of its files are partitioned by %s, whose column has been dropped", field.Name)
		}
	}
	for _, task := range b.tasks {
		split, err := c.reader.Whole(c.base, task)
		if err != nil {
			return err
		}
		b.Splits = append(b.Splits, split)
	}
	c.Groups, c.rewritten = append(c.Groups, b.Group), append(c.rewritten, b.tasks...)
	return nil
}

// Begin implements connector.Sink.
func (c *Compaction) Begin(_ context.Context, job connector.WriteJob) (connector.WritePlan[Group, Result], error) {
	return connector.WritePlan[Group, Result]{Writer: compactor{c.Target, c.reader}}, c.begin(job)
}

type compactor struct {
	target Target
	reader scan.Reader
}

func (w compactor) Write(ctx context.Context, t *connector.Task, groups iter.Seq[Group]) (Result, error) {
	row := w.target.Schema.Columns.RowType()
	shape, _, err := w.target.Bind(row)
	if err != nil {
		return Result{}, connector.Permanent(err)
	}
	a := &attempt{Target: w.target, files: vfs.For(ctx, t.Settings), task: t, row: shape}
	a.FileBytes += a.FileBytes / 4 // so that a group which comes out a little larger leaves no small file
	for group := range groups {
		feed := func(add func(batch.Batch) error) error {
			return w.reader.Read(a.files, group.Splits, row, new(task.Metrics), add)
		}
		if err := output.EachFile(feed, nil, func(rows output.File) error { return a.write(group.Spec, group.Partition, rows) }); err != nil {
			return Result{}, err
		}
	}
	return a.Result, nil
}

// Commit implements connector.Sink.
func (c *Compaction) Commit(_ context.Context, results []Result) error { return c.commit(results, c) }

// Made implements catalog.Change.
func (c *Compaction) Made(current *catalog.Table) (bool, error) {
	if !c.tried || c.landed(current) {
		return c.tried, nil
	}
	// Its snapshot may have expired already.
	all, err := scan.Files(c.files, current, nil, ice.AlwaysTrue{})
	isOwn := func(task icetable.FileScanTask) bool { return strings.HasPrefix(task.File.FilePath(), c.location+"/") }
	return slices.ContainsFunc(all, isOwn), err
}

// Stage implements catalog.Change. Appends that came meanwhile do no harm, but deletes of the rewritten rows would be undone.
func (c *Compaction) Stage(current *catalog.Table, tx *icetable.Transaction) error {
	if err := c.checkSchema(current); err != nil {
		return err
	}
	all, err := scan.Files(c.files, current, nil, ice.AlwaysTrue{})
	if err != nil {
		return err
	}
	read := locationsOf(c.rewritten)
	var rewritten, others []icetable.FileScanTask
	for _, task := range all {
		if read[task.File.FilePath()] {
			rewritten = append(rewritten, task)
		} else {
			others = append(others, task)
		}
	}
	if !maps.Equal(read, locationsOf(rewritten)) {
		return fmt.Errorf("%w: rows of the files were replaced or deleted while they were compacted. "+
			"Nothing was changed; compact again", load.ErrConflict)
	}
	rewrite, settled := tx.NewRewrite(ice.Properties{runKey: c.id}), locationsOf(others)
	for _, task := range rewritten {
		rewrite.DeleteFile(task.File)
		for _, deletes := range scan.DeletesOf(task) {
			if !settled[deletes.FilePath()] { // no file that stays needs it
				settled[deletes.FilePath()] = true
				rewrite.DeleteFile(deletes)
			}
		}
	}
	for _, file := range c.added {
		rewrite.AddDataFile(file)
	}
	c.tried = true
	return rewrite.Commit(c.files.Context)
}
