package parquetio

import (
	"errors"
	"fmt"
	"io"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/table"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
)

// batchBytes is about the most that a batch's values take, by the average of their row group.
const batchBytes = 256 << 10

// fileFault marks an error as the file's, where those of later steps must pass unchanged.
type fileFault struct{ error }

// withFile opens a split's file and its footer.
func withFile(files vfs.Files, split textfile.Split, use func(io.ReaderAt, *file) error) error {
	source, err := split.Open(files)
	if err != nil {
		return textfile.FileError(split.Path, err)
	}
	defer source.Close()
	f, err := openFile(source, split.Size)
	if err == nil {
		err = use(source, f)
		own, isOwn := errors.AsType[fileFault](err)
		if !isOwn {
			return err
		}
		err = own.error
	}
	if source.Err() != nil { // a read that failed is no damage
		err = source.Err()
	}
	return textfile.FileError(split.Path, err)
}

// Count implements table.Format.
func (Format) Count(files vfs.Files, in *table.File, census *table.Census) error {
	return withFile(files, in.Split, func(_ io.ReaderAt, f *file) error {
		c := compiler{new(assembly), census}
		for _, field := range in.Row.Fields {
			column, err := c.find(f.root, field, "")
			if column != nil {
				_, err = c.field(column, field.Shape, place{}, field.Name)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// reader reads one split.
type reader struct {
	assembly
	file   *file
	out    *table.Rows
	fields []topField
}

// topField is one of the row's own. It has a column or a folder, or is missing.
type topField struct {
	batch.Field
	column *node
	filler filler
	leaves []*leaf
	// direct says that its one leaf decodes straight into the rows.
	direct bool
	folder *table.Folder
}

// Read implements table.Format.
func (Format) Read(split table.Split, out *table.Rows) error {
	return withFile(out.Files, split.Split, func(source io.ReaderAt, f *file) error {
		r := &reader{file: f, out: out}
		if err := r.compile(); err != nil {
			return fileFault{err}
		}
		open := func(spans []span) (readers []io.Reader) {
			for _, s := range spans {
				readers = append(readers, io.NewSectionReader(source, s.start, s.length()))
			}
			return readers
		}
		if !vfs.IsLocal(split.Path) {
			ahead := &fetcher{source: source}
			defer ahead.close()
			open = ahead.open
		}
		return r.readGroups(span{split.Start, split.End}, open)
	})
}

func (r *reader) compile() error {
	if stored := r.out.File.Row.Stored; stored != nil {
		if err := r.file.checkIDs(stored); err != nil {
			return err
		}
	}
	c := compiler{assembly: &r.assembly}
	for i, field := range r.out.File.Row.Fields {
		top, first := topField{Field: field.Field()}, len(r.leaves)
		var err error
		if top.column, err = c.find(r.file.root, field, ""); top.column != nil {
			top.filler, err = c.field(top.column, field.Shape, place{}, field.Name)
			top.leaves = r.leaves[first:]
			top.direct = top.column.isLeaf() && !top.column.isRepeated() && field.Shape.Kind != columns.Pointer
		} else if err == nil {
			if top.folder, err = r.out.FromFolder(i); top.folder == nil && !field.MayLack() {
				err = lacks(r.file.root, field.Name)
			}
		}
		if err != nil {
			return err
		}
		r.fields = append(r.fields, top)
	}
	if len(r.leaves) == 0 && len(r.file.leaves) > 0 { // some column must bear out the footer's count of rows
		r.fields = append(r.fields, topField{filler: structure{}, leaves: []*leaf{c.addLeaf(r.file.leaves[0], "")}})
	}
	return nil
}

// plannedGroup is a row group that is to be read.
type plannedGroup struct {
	rowGroup
	before int64 // the file's rows
	spans  []span
}

func (r *reader) plan(split span) (groups []plannedGroup, err error) {
	var before int64
	for _, group := range r.file.RowGroups {
		planned := plannedGroup{rowGroup: group, before: before}
		before += group.Rows
		if group.Rows == 0 || group.start() < split.start || group.start() >= split.end {
			continue
		}
		if !r.mayMatch(group) {
			r.out.Skip(group.Rows, group.size())
			continue
		}
		for _, l := range r.leaves {
			s, err := group.Chunks[l.column.index].span(r.file.size)
			if err != nil {
				return nil, l.explain(err)
			}
			planned.spans = append(planned.spans, s)
		}
		groups = append(groups, planned)
	}
	return groups, nil
}

func (l *leaf) explain(err error) error { return fileFault{fmt.Errorf("column %s: %w", l.path, err)} }

func (r *reader) readGroups(split span, open func([]span) []io.Reader) error {
	groups, err := r.plan(split)
	if err != nil || len(groups) == 0 {
		return err
	}
	sources := open(groups[0].spans)
	for i, group := range groups {
		for j, l := range r.leaves {
			l.start(sources[j], &group.Chunks[l.column.index])
		}
		if i+1 < len(groups) {
			sources = open(groups[i+1].spans)
		}
		if err := r.readGroup(group); err != nil {
			return err
		}
	}
	return nil
}

// batchLen keeps a batch of rows with long values, or long lists, as small as any other.
func (r *reader) batchLen(group rowGroup) int {
	const leastValue = 8
	var bytes float64
	for _, l := range r.leaves {
		meta := &group.Chunks[l.column.index].Meta
		bytes += float64(max(meta.PlainSize, leastValue*meta.Values, 1))
	}
	return int(max(1, min(float64(r.out.Array().Len), batchBytes*float64(group.Rows)/bytes)))
}

func (r *reader) readGroup(group plannedGroup) error {
	longest := int64(r.batchLen(group.rowGroup))
	for done := int64(0); done < group.Rows; {
		length := int(min(longest, group.Rows-done))
		for _, l := range r.leaves {
			length = min(length, l.safeRows())
		}
		rows := r.out.Array().Range(0, length)
		if err := r.fill(rows); err != nil {
			return err
		}
		if err := r.pass(rows, group.before+done); err != nil {
			return err
		}
		done += int64(length)
	}
	for _, l := range r.leaves {
		if !l.exhausted() {
			return l.explain(damaged("it has more values than its row group has rows"))
		}
	}
	return nil
}

func (r *reader) fill(rows batch.Batch) error {
	for i := range r.fields {
		f := &r.fields[i]
		dst := rows.Column(f.Field)
		for row := 0; f.folder != nil && row < dst.Len; row++ {
			f.folder.Set(dst.Ref(row))
		}
		var into batch.Batch
		if f.direct {
			into = dst
		}
		for _, l := range f.leaves {
			if err := l.load(rows.Len, into); err != nil {
				return l.explain(err)
			}
		}
		if f.filler == nil {
			continue
		}
		if f.filler.fill(dst); r.err != nil {
			return f.leaves[0].explain(r.err)
		}
	}
	return nil
}

// pass passes on the good rows and the bad, in their order.
func (r *reader) pass(rows batch.Batch, before int64) error {
	start := 0
	for _, f := range r.firstFaults() {
		if err := r.out.Pass(rows.Range(start, f.at), before+int64(start)); err != nil {
			return err
		}
		bad := table.BadRow{Line: before + int64(f.at) + 1, Column: f.column, Value: f.value, Reason: f.err.Error()}
		if err := r.out.PassBad(bad); err != nil {
			return err
		}
		start = f.at + 1
	}
	return r.out.Pass(rows.Range(start, rows.Len), before+int64(start))
}
