package table

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/openfile"
	"github.com/flint/flint/internal/model/task"
)

// Output is where a read's results go.
type Output struct {
	Good    func(batch.Batch) error
	Bad     func(BadRow) error
	Metrics *task.Metrics

	// These are for Parquet, whose reader knows the position of each row in its file, from 0.
	Deleted  func(position int64) bool                 // may be set to leave out rows, good or bad
	Numbered func(rows batch.Batch, first int64) error // may be set to take all rows in place of Good
}

// Rows takes the rows of a task from a format. One that reads by columns calls Array and Pass.
// One that reads by rows calls Next, and then Good or Bad.
type Rows struct {
	Files vfs.Files
	File  *File // that is being read
	Tests []*Test

	out        Output
	typ        *batch.Type
	array      batch.Batch
	matching   batch.Buffer
	pathFields []batch.Field
	skippedBy  []string
	doubles    []int // the columns that both the file and a folder may have, and that agree so far

	waiting, waitingBytes int // in array, of a format that reads by rows
}

// batchBytes is the text whose rows fill a batch, however few they are.
const batchBytes = 64 << 10

// Read reads a task's splits into structs of a type.
func (q Query) Read(files vfs.Files, splits []Split, t reflect.Type, out Output) error {
	row, tests, err := q.Bind(t)
	if err != nil {
		return err
	}
	r := &Rows{Files: files, Tests: tests, out: out, typ: row.Type, matching: batch.Buffer{Type: row.Type}}
	r.array = r.typ.NewArray(r.typ.BatchLen)
	for _, index := range columns.PathFields(t) {
		field := batch.Field{Type: r.typ}
		for _, i := range index {
			field = field.Field(i)
		}
		r.pathFields = append(r.pathFields, field)
	}
	for _, split := range splits {
		if err := openfile.Start(files.Context, split.Path); err != nil {
			return err
		}
		out.Metrics.InputBytes += split.End - split.Start
		out.Metrics.SkippedFolders += split.SkippedFolders
		r.start(split, row)
		err := q.Format.Read(split, r)
		if flushErr := r.flush(); flushErr != nil { // the rows before a fault come first
			return flushErr
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Rows) start(split Split, row *columns.Shape) {
	r.File, r.skippedBy, r.doubles = NewFile(split.Split, row), split.SkippedBy, nil
	if row.Stored != nil {
		r.File.Folders = constantsOf(split.Constants, row)
	}
	for i, folder := range r.File.Folders {
		if row.Stored == nil && folder != nil && folder.Err == nil && row.Fields[i].Shape.Unwrapped().Comparer() != nil {
			r.doubles = append(r.doubles, i)
		}
	}
	r.typ.Clear(r.array)
}

// FromFolder returns the folder that stands in for a column which the whole file lacks, or nil if there is none.
func (r *Rows) FromFolder(column int) (*Folder, error) {
	folder := r.File.Folders[column]
	if folder == nil {
		return nil, nil
	}
	r.doubles = slices.DeleteFunc(r.doubles, func(i int) bool { return i == column })
	return folder, folder.Err
}

// Array returns the rows that a reader of columns fills. They are zero when a split starts.
func (r *Rows) Array() batch.Batch { return r.array }

// Next returns a zero row.
func (r *Rows) Next() batch.Ref { return r.array.Ref(r.waiting) }

// Good takes the row from Next, which was so many bytes of text.
func (r *Rows) Good(bytes int) error {
	r.waiting++
	r.waitingBytes += bytes
	if r.waiting < r.array.Len && r.waitingBytes < batchBytes {
		return nil
	}
	return r.flush()
}

// Bad reports a bad row, after the good ones before it.
func (r *Rows) Bad(row BadRow) error {
	r.typ.Clear(batch.One(r.Next()))
	if err := r.flush(); err != nil {
		return err
	}
	return r.PassBad(row)
}

func (r *Rows) flush() error {
	rows := r.array.Range(0, r.waiting)
	r.waiting, r.waitingBytes = 0, 0
	err := r.Pass(rows, 0)
	r.typ.Clear(rows)
	return err
}

// PassBad is Bad for a reader of columns.
func (r *Rows) PassBad(row BadRow) error {
	if r.out.Deleted != nil && r.out.Deleted(row.Line-1) {
		return nil
	}
	row.File = r.File.Path
	return r.out.Bad(row)
}

// Pass passes on those of some rows that meet the conditions. first is the position of the first in its file.
func (r *Rows) Pass(rows batch.Batch, first int64) error {
	if rows.Len == 0 {
		return nil
	}
	if r.out.Numbered != nil {
		return r.out.Numbered(rows, first)
	}
	if err := r.compareWithFolders(rows); err != nil {
		return err
	}
	for _, field := range r.pathFields {
		for i := range rows.Len {
			*batch.As[string](field.In(rows.Ref(i))) = r.File.Path
		}
	}
	if rows = r.filter(rows, first); rows.Len == 0 {
		return r.Files.Context.Err()
	}
	return r.out.Good(rows)
}

func (r *Rows) filter(rows batch.Batch, first int64) batch.Batch {
	if len(r.Tests) == 0 && r.out.Deleted == nil {
		return rows
	}
	all := batch.Rows
	kept := all[:rows.Len]
	if r.out.Deleted != nil {
		kept = slices.DeleteFunc(kept, func(i uint32) bool { return r.out.Deleted(first + int64(i)) })
	}
	for _, test := range r.Tests {
		fields := rows.Column(test.Column.Field())
		kept = slices.DeleteFunc(kept, func(i uint32) bool { return !test.Holds(fields.Ref(int(i))) })
	}
	if len(kept) == rows.Len {
		return rows
	}
	matching := r.matching.Take(len(kept))
	r.typ.Gather(matching, rows, kept)
	return matching
}

// Skip counts rows that the conditions have ruled out unread, and their bytes in the file.
func (r *Rows) Skip(rows, bytes int64) {
	r.out.Metrics.SkippedRecords += rows
	r.out.Metrics.SkippedBytes += bytes
	r.out.Metrics.InputBytes -= min(bytes, r.out.Metrics.InputBytes)
}

// Warn has the driver log a doubt about the file, unless the task has one already.
func (r *Rows) Warn(doubt string) {
	if r.out.Metrics.Warning == "" {
		r.out.Metrics.Warning = fmt.Sprintf("%s: %s", r.File.Path, doubt)
	}
}

// compareWithFolders looks for a column of the file's own that is not what its folder says.
func (r *Rows) compareWithFolders(rows batch.Batch) error {
	for _, i := range slices.Clone(r.doubles) {
		column, folder := r.File.Row.Fields[i], r.File.Folders[i]
		if allEqual(column.Shape, rows.Column(column.Field()), folder.Value) {
			continue
		}
		doubt := fmt.Sprintf("its own column %s disagrees with its folder %s", column.Name, folder.Name)
		if slices.Contains(r.skippedBy, column.Name) {
			return textfile.FileError(r.File.Path,
				fmt.Errorf("%s, so the folders that format.Where has skipped may have rows that match; use Filter", doubt))
		}
		r.Warn(doubt + "; Flint takes the file's value, where Spark and DuckDB take the folder's")
		r.doubles = slices.DeleteFunc(r.doubles, func(other int) bool { return other == i })
	}
	return nil
}

func allEqual(s *columns.Shape, fields batch.Batch, value batch.Ref) bool {
	compare := s.Unwrapped().Comparer()
	for i := range fields.Len {
		p := fields.Ref(i)
		if s.IsAbsent(p) || s.IsAbsent(value) {
			if s.IsAbsent(p) != s.IsAbsent(value) {
				return false
			}
		} else if order := compare(s.Unwrap(p), s.Unwrap(value)); order == -1 || order == 1 {
			return false
		}
	}
	return true
}
