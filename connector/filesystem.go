package connector

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
)

// Scheme opens the file systems of URLs such as scheme://authority/path.
type Scheme struct {
	Name    string
	Aliases []string // other names, which Flint replaces by Name in paths
	// DefaultAuthority gives the one meant by a URL that has none. It may be nil.
	DefaultAuthority func(Settings) (string, error)
	// Open is called for every operation, on the driver and in tasks, so it should keep its clients.
	Open func(authority string, settings Settings) (FileSystem, error)
}

var schemes sync.Map

// Register adds a scheme. Call it from a package's init, so that executors have it too.
// It panics if one of the names is taken.
func Register(scheme Scheme) {
	for _, name := range append([]string{scheme.Name}, scheme.Aliases...) {
		if _, taken := schemes.LoadOrStore(strings.ToLower(name), scheme); taken || strings.EqualFold(name, "file") {
			panic("connector: the scheme " + name + " is registered twice")
		}
	}
}

// Lookup returns the scheme that is registered under a name, in any letter case.
func Lookup(name string) (Scheme, bool) {
	found, _ := schemes.Load(strings.ToLower(name))
	scheme, ok := found.(Scheme)
	return scheme, ok
}

// FileSystem is one file system or bucket. Many goroutines call it at once. Its paths start with a slash and are
// clean, and the error for a missing one wraps [fs.ErrNotExist].
//
// That is enough for reading. To take saves it must be a [FolderSystem] or an [UploadSystem] too.
type FileSystem interface {
	Stat(ctx context.Context, path string) (fs.FileInfo, error)
	// ReadDir lists a folder, sorted by name.
	ReadDir(ctx context.Context, path string) ([]fs.DirEntry, error)
	Open(ctx context.Context, path string) (File, error)
	// Create starts a file. A FolderSystem is asked only for a new file in a folder that exists.
	// On any other system the file appears when it is closed, in place of one that has its path.
	Create(ctx context.Context, path string) (FileWriter, error)
	// RemoveAll removes a file, or a folder with all that it holds. A missing path is no error.
	RemoveAll(ctx context.Context, path string) error
}

// File is open for reading, by one goroutine at a time.
type File interface {
	io.ReaderAt
	io.Closer
	Stat() (fs.FileInfo, error)
}

// FileWriter is a file that is whole once Close has succeeded.
type FileWriter interface {
	io.WriteCloser
	// Abort gives up a file that has not been closed, and otherwise does nothing.
	Abort()
}

// FolderSystem has real folders, as HDFS does. A save to it is committed by renaming a folder.
type FolderSystem interface {
	FileSystem
	MkdirAll(ctx context.Context, path string) error
	// Remove removes a file or an empty folder.
	Remove(ctx context.Context, path string) error
	// Rename moves a file or a folder in one step. Its error wraps [fs.ErrExist] if to exists.
	Rename(ctx context.Context, from, to string) error
	// Replace is Rename for a file, which takes the place of any file at to.
	Replace(ctx context.Context, from, to string) error
}

// UploadSystem lets one process write a file and another make it appear, as S3 does.
// A save to it is committed by completing uploads.
type UploadSystem interface {
	FileSystem
	// Upload is Create for a file that appears only when Complete is given what ticket returns after Close.
	Upload(ctx context.Context, path string) (w FileWriter, ticket func() string, err error)
	Complete(ctx context.Context, path, ticket string) error
	// AbortUploads drops the incomplete uploads under a folder whose paths match.
	AbortUploads(ctx context.Context, folder string, match func(path string) bool) error
}

// ExclusiveSystem can make a file only if it is missing, as S3's conditional writes do. An [UploadSystem] needs that
// for the saves that change a folder, such as flint.Append, and for Iceberg's embedded catalog.
// A [FolderSystem] has its Rename for the same purpose.
type ExclusiveSystem interface {
	FileSystem
	// WriteNew makes a whole file in one step. Of several calls for one path, only one succeeds, and the errors of
	// the others wrap [fs.ErrExist].
	WriteNew(ctx context.Context, path string, content []byte) error
}

// VersionedSystem can tell a file from another that later has its path. On other systems, Flint goes by
// the size and the time of modification, and so takes a longer replacement for a file that has grown.
type VersionedSystem interface {
	FileSystem
	// Version returns a tag for the file that Stat or ReadDir described, and its blocks if their hosts are known.
	Version(ctx context.Context, path string, info fs.FileInfo) (tag string, blocks []Block, err error)
	// OpenVersion is Open for a file whose first size bytes have the tag. It, or a later read, fails with an error
	// that wraps [ErrChanged] rather than give bytes of another version.
	OpenVersion(ctx context.Context, path string, size int64, tag string) (File, error)
}

// Block is a range of a file, and the hosts that have it.
type Block struct {
	Offset, Length int64
	Hosts          []string
}

// ErrChanged is wrapped by the error for input that no longer has the bytes that it had when it was listed.
// It is [Permanent].
var ErrChanged = Permanent(errors.New("the file has changed since it was listed"))
