package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/flint/flint/connector"
)

// patience is how long a DataNode may take over one read or write, before another is tried.
const patience = time.Minute

// system is a connector.FolderSystem and a connector.VersionedSystem.
type system struct {
	client *gohdfs.Client
	names  *nameService
}

func (s *system) Stat(_ context.Context, path string) (fs.FileInfo, error) {
	return s.client.Stat(path)
}
func (s *system) RemoveAll(_ context.Context, path string) error { return s.client.RemoveAll(path) }
func (s *system) MkdirAll(_ context.Context, path string) error {
	return s.client.MkdirAll(path, 0o755)
}
func (s *system) Remove(_ context.Context, path string) error { return s.client.Remove(path) }

func (s *system) ReadDir(_ context.Context, path string) (entries []fs.DirEntry, err error) {
	infos, err := s.client.ReadDir(path)
	for _, info := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Rename is exclusive: of two renames onto one name, the NameNode refuses the second. The library's own overwrites.
func (s *system) Rename(ctx context.Context, from, to string) error {
	const overwrite = false
	err := s.names.call(ctx, "rename2", message{}.withString(1, from).withString(2, to).withBool(3, overwrite))
	if err != nil {
		return &fs.PathError{Op: "rename", Path: from, Err: err}
	}
	return nil
}

func (s *system) Replace(_ context.Context, from, to string) error { return s.client.Rename(from, to) }

type reader struct{ *gohdfs.FileReader }

func (s *system) Open(_ context.Context, path string) (connector.File, error) {
	r, err := s.client.Open(path)
	return reader{r}, err
}

func (r reader) Stat() (fs.FileInfo, error) { return r.FileReader.Stat(), nil }

func (r reader) ReadAt(p []byte, at int64) (int, error) {
	_ = r.SetDeadline(time.Now().Add(patience)) // the read reports a connection that has closed
	n, err := r.FileReader.ReadAt(p, at)
	if err != nil && at+int64(n) < r.FileReader.Stat().Size() {
		// A DataNode's death must pass neither for the file's end nor for damage.
		err = &fs.PathError{Op: "read", Path: r.Name(), Err: errors.New(err.Error())}
	}
	return n, err
}

type writer struct {
	*gohdfs.FileWriter
	system *system
	path   string
	closed bool
}

func (s *system) Create(_ context.Context, path string) (connector.FileWriter, error) {
	w, err := s.client.Create(path)
	return &writer{FileWriter: w, system: s, path: path}, err
}

func (w *writer) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil // the library would start a block, and an empty one can never be closed
	}
	_ = w.SetDeadline(time.Now().Add(patience)) // the write reports a connection that has closed
	return w.FileWriter.Write(p)
}

// Close waits for the NameNode to hear of the last block, as Hadoop's own client does.
func (w *writer) Close() error {
	_ = w.SetDeadline(time.Now().Add(patience))
	for pause := time.Millisecond; ; pause *= 2 {
		if err := w.FileWriter.Close(); !errors.Is(err, gohdfs.ErrReplicating) || pause > patience {
			w.closed = err == nil
			return err
		}
		time.Sleep(pause)
	}
}

func (w *writer) Abort() {
	if !w.closed {
		w.FileWriter.Close()
		_ = w.system.client.Remove(w.path) // it goes with its folder otherwise
	}
}
