package table

import (
	"reflect"
	"slices"
	"sync"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
)

// Query is what a task needs to read its splits, but for the type of the rows.
type Query struct {
	Format Format
	Where  Where
	// Schema is set for a table that has one. Its columns are then found in the files by their ids.
	Schema *Schema
}

// Schema is a table's own, and the way in which a struct is matched with it.
type Schema struct {
	Columns columns.Stored
	Tag     string
	Binding columns.Binding
}

// Shape returns a struct's shape, bound to the table's columns.
func (s *Schema) Shape(t reflect.Type) (*columns.Shape, error) {
	row, err := columns.ShapeOf(t, s.Tag)
	if err != nil {
		return nil, err
	}
	return s.Columns.Bind(row, s.Binding)
}

func (q Query) shape(t reflect.Type) (*columns.Shape, error) {
	if q.Schema != nil {
		return q.Schema.Shape(t)
	}
	row, err := columns.ShapeOf(t, q.Format.Tag())
	if err != nil {
		return nil, err
	}
	return row, q.Format.Check(row.Fields)
}

// Bind returns the shape of the rows, and the conditions on it.
func (q Query) Bind(t reflect.Type) (*columns.Shape, []*Test, error) {
	row, err := q.shape(t)
	if err != nil {
		return nil, nil, err
	}
	tests, err := q.Where.Bind(row)
	return row, tests, err
}

// Plan lists the files, and gives each task a run of splits.
func (q Query) Plan(files vfs.Files, in textfile.Input, t reflect.Type) ([]connector.Split[[]Split], error) {
	row, tests, err := q.Bind(t)
	if err != nil {
		return nil, err
	}
	in.Columns, in.Binary = true, q.Format.Binary()
	everything := in
	skipped, skippedBy := map[string]bool{}, []string(nil)
	in.Skip = func(path, name string) bool {
		i := slices.IndexFunc(tests, func(test *Test) bool { return test.excludes(name) })
		if i >= 0 {
			skipped[path] = true
			if column := tests[i].Column.Name; !slices.Contains(skippedBy, column) {
				skippedBy = append(skippedBy, column)
			}
		}
		return i >= 0
	}
	ranges, err := textfile.Plan(files, in)
	if err != nil {
		return nil, err
	}
	if err = q.findColumns(files, ranges, row); err != nil && len(skipped) > 0 {
		// The column may be only in the folders that were skipped.
		var all []textfile.Split
		if all, err = textfile.Plan(files, everything); err == nil {
			err = q.findColumns(files, all, row)
		}
	}
	if err != nil {
		return nil, err
	}
	var tasks []connector.Split[[]Split]
	for _, run := range textfile.Pack(ranges, in.MinPartitions, in.Parallelism, files.Settings) {
		splits := make([]Split, len(run))
		for i := range run {
			splits[i] = Split{Split: run[i], SkippedBy: skippedBy}
		}
		tasks = append(tasks, textfile.Describe(run, splits))
	}
	if len(tasks) > 0 {
		tasks[0].Value[0].SkippedFolders = int64(len(skipped))
	}
	return tasks, nil
}

// Origins describes a read for which Plan has given some tasks.
func (q Query) Origins(files vfs.Files, paths []string, t reflect.Type, tasks []connector.Split[[]Split]) (origins []connector.Origin) {
	for _, given := range paths {
		path, _ := files.Resolve(given) // Plan has tried it
		origins = append(origins, connector.Origin{Path: path})
	}
	row, tests, _ := q.Bind(t)
	if len(tests) == 0 {
		return origins
	}
	for _, task := range tasks {
		for _, split := range task.Value {
			folders := NewFile(split.Split, row).Folders
			// A condition on a folder's column holds for all of a file's rows, or for none.
			leavesOut := func(test *Test) bool {
				folder := folders[test.Index]
				return folder == nil || folder.Err != nil || !test.Holds(folder.Value)
			}
			if split.Start == 0 && slices.ContainsFunc(tests, leavesOut) {
				origins[0].Filtered = append(origins[0].Filtered, split.Path)
			}
		}
	}
	return origins
}

// mostFilesAtOnce bounds the files that a census has open.
const mostFilesAtOnce = 16

// findColumns looks at as few files as it takes to find each column that can be null. It starts with the last,
// which is the likeliest to have one that was added.
func (q Query) findColumns(files vfs.Files, ranges []textfile.Split, row *columns.Shape) error {
	if !needsCensus(row, map[*columns.Shape]bool{}) {
		return nil
	}
	left := slices.DeleteFunc(slices.Clone(ranges), func(split textfile.Split) bool { return split.Start > 0 })
	slices.Reverse(left)
	total := newCensus()
	var lack error
	for atOnce := 1; len(left) > 0; atOnce = min(2*atOnce, mostFilesAtOnce, len(left)) {
		counted := make([]*Census, atOnce)
		var counters sync.WaitGroup
		for i, split := range left[:atOnce] {
			counters.Go(func() { counted[i] = q.count(files, NewFile(split, row)) })
		}
		counters.Wait()
		for _, census := range counted {
			total.add(census)
		}
		left = left[atOnce:]
		if total.found[""] {
			return nil
		}
		if len(total.names) > 0 { // blank files say nothing
			if lack = total.lack(row, ""); lack == nil {
				return nil
			}
		}
	}
	return lack
}

func (q Query) count(files vfs.Files, file *File) *Census {
	census := newCensus()
	for i, folder := range file.Folders {
		if folder != nil {
			census.FoundAll(file.Row.Fields[i].Name)
		}
	}
	if q.Format.Count(files, file, census) != nil {
		census.FoundAll("") // its task will report the file, after the retries that a passing fault deserves
	}
	return census
}
