// Package catalog finds a table's current metadata, and swaps it for the next. The library reads and builds that
// metadata, and reaches its files through Flint's file systems.
package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint/internal/files/vfs"
)

// Address says where a table is.
type Address struct {
	Name       string // a folder or a metadata file; with a URI, namespace.table
	URI        string // of a REST catalog
	Properties map[string]string
}

// Catalog keeps one table. It is for one action, whose context it holds.
type Catalog interface {
	// Load returns the table as it now is. The error for one that is missing wraps fs.ErrNotExist.
	Load() (*Table, error)
	// Create makes the table, unless it exists.
	Create(schema *ice.Schema, spec ice.PartitionSpec, properties ice.Properties) error
	// swap commits changes that were made to base. Its error wraps errMoved if another commit came first.
	swap(base *Table, commit icetable.TableCommit) error
	// prepareWrite refuses a table that cannot be written, and mends what a crashed commit has left.
	prepareWrite(t *Table) error
}

var (
	errMoved = errors.New("another commit came first")
	// errRefused marks a commit that surely was not made.
	errRefused = errors.New("the catalog refuses the commit")
)

// Open returns the catalog of a table, which need not exist.
func Open(files vfs.Files, at Address) (Catalog, error) {
	if at.URI != "" {
		return openREST(files, at)
	}
	path, err := files.Resolve(at.Name)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(path, metadataEnding) {
		return frozen{files, path}, nil
	}
	return embedded{files, path}, nil
}

// Table is one version of a table's metadata.
type Table struct {
	*icetable.Table
	io      *fileIO
	version int // in the embedded catalog
}

// Resolve returns Flint's form of a location in the table's metadata.
func (t *Table) Resolve(location string) (string, error) { return t.io.files.Resolve(location) }

// Load opens a catalog and loads its table.
func Load(files vfs.Files, at Address) (Catalog, *Table, error) {
	c, err := Open(files, at)
	if err != nil {
		return nil, nil, err
	}
	t, err := c.Load()
	return c, t, err
}

type missingError struct{}

func (missingError) Error() string { return "there is no such Iceberg table; iceberg.Create makes one" }
func (missingError) Unwrap() error { return fs.ErrNotExist }

func loadFile(files vfs.Files, path string) (*Table, error) {
	io := &fileIO{files: files}
	t, err := icetable.NewFromLocation(files.Context, icetable.Identifier{path}, path, io.provide, nil)
	if _, unreachable := errors.AsType[*fs.PathError](err); err != nil && !unreachable {
		err = fmt.Errorf("its metadata file %q cannot be read: %w", path, err)
	}
	return &Table{Table: t, io: io}, err
}

// frozen is a table as one of its metadata files has it. That is how a table of any other catalog can be read.
type frozen struct {
	files vfs.Files
	path  string
}

var errFrozen = errors.New("a table that is named by a metadata file can only be read")

func (f frozen) Load() (*Table, error)                                     { return loadFile(f.files, f.path) }
func (frozen) Create(*ice.Schema, ice.PartitionSpec, ice.Properties) error { return errFrozen }
func (frozen) swap(*Table, icetable.TableCommit) error                     { return errFrozen }
func (frozen) prepareWrite(*Table) error                                   { return errFrozen }
