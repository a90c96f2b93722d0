package table

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/textfile"
)

const (
	// nullFolder is Hive's and Spark's value for null, and for an empty string.
	nullFolder = "__HIVE_DEFAULT_PARTITION__"
	// nullWord is what older releases of DuckDB write. In a column of strings it is a word like any other.
	nullWord = "NULL"
)

// File is one file as a struct sees it.
type File struct {
	textfile.Split
	Row *columns.Shape
	// Folders has, for each of the struct's columns, the innermost key=value folder that names it, or nil.
	Folders []*Folder
}

// NewFile looks at the folders above a split's file.
func NewFile(split textfile.Split, row *columns.Shape) *File {
	f := &File{Split: split, Row: row, Folders: make([]*Folder, len(row.Fields))}
	for name := range strings.SplitSeq(path.Dir(split.Path), "/") {
		for i, c := range row.Fields {
			if folder := folderFor(name, c); folder != nil {
				f.Folders[i] = folder
			}
		}
	}
	return f
}

// constantsOf gives a table's constants the form of folders, as both stand in for a column that a file lacks.
func constantsOf(constants map[int]string, row *columns.Shape) []*Folder {
	folders := make([]*Folder, len(row.Fields))
	for i, c := range row.Fields {
		if text, known := constants[c.Shape.Stored.ID]; known {
			folders[i] = newFolder(c.Name+"="+text, text, false, c)
		}
	}
	return folders
}

// Folder is a column's value for all the files below a folder.
type Folder struct {
	Name  string
	Value batch.Ref // of the column's type
	Err   error     // the value does not fit the column

	shape *columns.Shape
	text  string
	parse columns.Parser // nil for a null
}

// SplitFolder returns the key and the value in a folder's name.
func SplitFolder(name string) (key, value string, null, ok bool) {
	key, value, ok = strings.Cut(name, "=")
	return unescape(key), unescape(value), value == nullFolder, ok && key != ""
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// folderFor returns nil unless the folder's key is the column.
func folderFor(name string, c columns.Column) *Folder {
	key, text, null, ok := SplitFolder(name)
	if !ok {
		return nil
	}
	if at, _ := c.Find([]string{key}); at < 0 { // one name cannot match twice
		return nil
	}
	return newFolder(name, text, null, c)
}

func newFolder(name, text string, null bool, c columns.Column) *Folder {
	f := &Folder{Name: name, Value: c.Shape.Type.New(), shape: c.Shape, text: text}
	var err error
	if !null {
		if f.parse, err = (columns.Spelling{}).Parser(c.Shape); err == nil {
			err = f.parse(text, f.Value)
		}
		null = err != nil && (text == nullWord || text == "")
	}
	if null {
		f.parse, f.Value, err = nil, c.Shape.Type.New(), nil
		if !c.Shape.CanBeNull() && c.Type.Kind() != reflect.String {
			err = columns.ErrNull
		}
	}
	if err != nil {
		f.Err = fmt.Errorf("its folder %s: %w", name, err)
	}
	return f
}

// Set sets a field to the value. Err must be nil.
func (f *Folder) Set(p batch.Ref) {
	if f.parse == nil || f.shape.Type.Codec != nil && !f.shape.Type.Mutable() {
		f.shape.Type.Set(p, f.Value)
		return
	}
	f.shape.Type.Clear(batch.One(p))
	_ = f.parse(f.text, p) // so that no two rows share memory; it has parsed once
}

// appendEscaped escapes what Hive does, so that a value stays one folder's name.
func appendEscaped(dst, text []byte) []byte {
	for _, c := range text {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", c) >= 0 {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// Folderer gives each row its folder. It is for one goroutine.
type Folderer struct {
	columns  []columns.Column
	printers []columns.Printer
	value    []byte
}

// NewFolderer parts the named columns from those that go into files.
func NewFolderer(all []columns.Column, names []string) (f *Folderer, rest []columns.Column, err error) {
	f, rest = new(Folderer), slices.Clone(all)
	for _, name := range names {
		i, _ := columns.Column{Name: name}.Find(columns.Names(rest)) // Of has refused doubles
		if i < 0 {
			return nil, nil, fmt.Errorf("FolderColumns names %q; the columns are %s", name, strings.Join(columns.Names(rest), ", "))
		}
		printer, err := folderPrinter(rest[i].Shape)
		if err != nil {
			return nil, nil, fmt.Errorf("column %s: %w", name, err)
		}
		f.columns = append(f.columns, rest[i])
		f.printers = append(f.printers, printer)
		rest = slices.Delete(rest, i, i+1)
	}
	if len(rest) == 0 {
		return nil, nil, errors.New("FolderColumns leaves no column for the files")
	}
	return f, rest, nil
}

func folderPrinter(s *columns.Shape) (columns.Printer, error) {
	if s.Unwrapped().Kind != columns.Time || s.Has("date") {
		return columns.Spelling{TimeLayout: time.DateOnly}.Printer(s)
	}
	return func(dst []byte, p batch.Ref) ([]byte, error) { // a folder's name has no zone
		return batch.As[time.Time](s.Unwrap(p)).UTC().AppendFormat(dst, "2006-01-02 15:04:05.999999"), nil
	}, nil
}

// Append appends a row's folders, each with a slash.
func (f *Folderer) Append(dst []byte, row batch.Ref) (_ []byte, err error) {
	for i, c := range f.columns {
		if dst, err = f.appendName(dst, i, c.In(row)); err != nil {
			return nil, err
		}
		dst = append(dst, '/')
	}
	return dst, nil
}

// appendName appends the name of the folder for a value of one of the columns.
func (f *Folderer) appendName(dst []byte, level int, field batch.Ref) (_ []byte, err error) {
	c := &f.columns[level]
	dst = append(appendEscaped(dst, []byte(c.Name)), '=')
	null := c.Shape.IsAbsent(field)
	if f.value = f.value[:0]; !null {
		if f.value, err = f.printers[level](f.value, field); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	// Spark cannot read a name that ends in =, so that is written only where an empty string differs from null.
	if null || len(f.value) == 0 && !c.Shape.Wraps() {
		dst = append(dst, nullFolder...)
	}
	return appendEscaped(dst, f.value), nil
}

// Layout describes the files of a save that has these folders.
func (f *Folderer) Layout(ending string) output.Layout {
	layout := output.Layout{Ending: ending, Canonical: f.canonical}
	for _, c := range f.columns {
		layout.Keys = append(layout.Keys, string(appendEscaped(nil, []byte(c.Name))))
	}
	return layout
}

// canonical returns the name that Append would give the rows which a reader takes from a folder.
func (f *Folderer) canonical(level int, name string) string {
	folder := folderFor(name, f.columns[level])
	if folder == nil || folder.Err != nil {
		return name
	}
	own, err := f.appendName(nil, level, folder.Value)
	if err != nil {
		return name
	}
	return string(own)
}
