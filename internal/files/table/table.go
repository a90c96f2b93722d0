// Package table is what the readers and writers of CSV, JSON Lines and Parquet share: the plan of a read, batches of
// rows, bad rows, key=value folders and conditions. Only Fill is generic, so a program compiles the rest once.
package table

import (
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/infer"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/textfile"
	"github.com/flint/flint/internal/files/vfs"
)

// Format is a struct that travels to the executors.
type Format interface {
	// Tag is that of the struct's fields.
	Tag() string
	// Binary reports whether the files are no text.
	Binary() bool
	// Check refuses columns of types that the format lacks.
	Check([]columns.Column) error
	// Count tells the census which columns a file has.
	Count(files vfs.Files, file *File, census *Census) error
	// Read gives out each row of a split, until that returns an error.
	Read(split Split, out *Rows) error
	// Describe returns the type of a file's rows. It may go by the first so many, and then reports whether there are more.
	Describe(files vfs.Files, file textfile.Split, rows int) (t *infer.Type, more bool, err error)
	// Write writes some columns of the rows that feed gives to add.
	Write(part *output.Part, wanted []columns.Column, feed Feed) error
}

// Feed passes rows to a format.
type Feed = output.Feed

// Split is part of a file.
type Split struct {
	textfile.Split
	Lines  int64 // before it, if they have been counted
	Quoted bool  // it starts inside a quoted field
	// SkippedFolders are those of the whole listing, in its first split.
	SkippedFolders int64
	// SkippedBy names the columns for which folders were skipped.
	SkippedBy []string
	// Constants has, by id, the text of the columns that a table's metadata says are the same in all of the file.
	Constants map[int]string
}

// BadRow has the fields of format.BadRow.
type BadRow struct {
	File   string
	Line   int64
	Offset int64
	Text   string
	Column string
	Value  string
	Reason string
}
