package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/retry"
)

// builtInCellSize is that of Hadoop's own policies of erasure coding, for which a file's status gives none.
const builtInCellSize = 1 << 20

var errNoReplica = errors.New("no DataNode gives the block")

// locatedFile is an open file, with its blocks as the NameNode gave them.
type locatedFile struct {
	*gohdfs.FileReader
	session *session
	info    fs.FileInfo
	blocks  []block
}

// openFile opens a file of which size bytes are wanted. If the NameNode knows of fewer, the rest may be in a block
// that is being written.
func (s *system) openFile(ctx context.Context, path string, size int64) (*locatedFile, error) {
	se, err := s.newSession(ctx)
	if err != nil {
		return nil, err
	}
	file, err := locate(se, path, size)
	if err != nil {
		err = se.explain(err)
		se.close()
	}
	return file, err
}

func locate(se *session, path string, size int64) (*locatedFile, error) {
	r, err := se.Open(path)
	if err != nil {
		return nil, err
	}
	info := r.Stat()
	// The first cell of a striped file lies in one block as it is, so a file within it can be read.
	policy := info.Sys().(*gohdfs.FileStatus).GetEcPolicy()
	if policy != nil && info.Size() > cmp.Or(int64(policy.GetCellSize()), builtInCellSize) {
		return nil, connector.Permanent(errors.New("it is erasure-coded, which Flint cannot read; " +
			"copy it to a replicated folder, as with hadoop distcp"))
	}
	se.relay.wantsOpenBlock = size > info.Size()
	// An empty read makes the library ask the NameNode for the blocks.
	if _, err := r.Read(nil); err != nil && !errors.Is(err, io.EOF) {
		if se.relay.wantsOpenBlock && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w that is being written: %w", errNoReplica, err)
		}
		return nil, err
	}
	blocks := blocksOf(r)
	if se.relay.wantsOpenBlock && len(blocks) > 0 {
		last := blocks[len(blocks)-1]
		info = sizedInfo{FileInfo: info, size: max(info.Size(), last.Offset+last.Length)}
	}
	return &locatedFile{FileReader: r, session: se, info: info, blocks: blocks}, nil
}

func (f *locatedFile) close() {
	f.Close()
	f.session.close()
}

// reader reads one version of a file. When no replica of a block answers, it asks the NameNode again where they are.
type reader struct {
	ctx    context.Context
	system *system
	path   string
	size   int64
	tag    string
	info   fs.FileInfo
	file   *locatedFile // nil after a failed read
	closed bool
}

func (s *system) Open(ctx context.Context, path string) (connector.File, error) {
	info, err := s.Stat(ctx, path)
	if err != nil {
		return nil, err
	}
	file, err := s.openFile(ctx, path, info.Size())
	if err != nil {
		return nil, err
	}
	size := file.info.Size()
	return &reader{ctx: ctx, system: s, path: path, size: size, tag: versionTag(file.info, file.blocks, size), info: file.info, file: file}, nil
}

// reopen checks the version. The library keeps the blocks that were checked, so a read cannot stray into another file.
func (r *reader) reopen() error {
	file, err := r.system.openFile(r.ctx, r.path, r.size)
	if err != nil {
		return err
	}
	if versionTag(file.info, file.blocks, r.size) != r.tag {
		file.close()
		return fmt.Errorf("%w: it was replaced or rewritten", connector.ErrChanged)
	}
	r.file = file
	r.info = file.info
	return nil
}

func (r *reader) Stat() (fs.FileInfo, error) { return r.info, nil }

func (r *reader) ReadAt(p []byte, at int64) (n int, err error) {
	if r.closed {
		return 0, fs.ErrClosed
	}
	caller := r.system.replicaCaller()
	for n < len(p) {
		if at+int64(n) >= r.info.Size() {
			return n, io.EOF
		}
		// Each byte that arrives renews the retries.
		err := caller.Do(r.ctx, func() error {
			more, err := r.readSome(p[n:], at+int64(n))
			n += more
			return err
		})
		if err != nil {
			return n, &fs.PathError{Op: "read", Path: r.path, Err: err}
		}
	}
	return n, nil
}

// replicaCaller retries a call for which no DataNode has answered.
func (s *system) replicaCaller() retry.Caller {
	return retry.Caller{LogLevel: s.settings.logLevel, PolicyFor: func(err error) *retry.Policy {
		if errors.Is(err, errNoReplica) {
			return &s.settings.unreadable
		}
		return nil
	}}
}

// readSome fails only if it gets no byte.
func (r *reader) readSome(p []byte, at int64) (int, error) {
	if r.file == nil {
		if err := r.reopen(); err != nil {
			return 0, err
		}
	}
	left := r.info.Size() - at
	if left <= 0 {
		return 0, nil // it has shrunk, and the caller finds its end
	}
	p = p[:min(int64(len(p)), left)]
	n, err := r.file.ReadAt(p, at)
	if n == len(p) {
		return n, nil
	}
	r.release()
	if n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("%w at byte %d: %v", errNoReplica, at, err) //nolint:errorlint // it must not pass for the file's end
}

func (r *reader) release() {
	if r.file != nil {
		r.file.close()
		r.file = nil
	}
}

func (r *reader) Close() error {
	r.release()
	r.closed = true
	return nil
}
