package worker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flint/flint/internal/base/child"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

const (
	// older ends the name of the log before the present one.
	older = ".1"
	// cutMark ends the name of an empty file, which says that rotation has removed the start of a log.
	cutMark = ".cut"
	// cutNote comes before such a log.
	cutNote = "[flint: earlier output was removed, to keep this log within spark.executor.logs.rolling.maxSize]\n"
)

// rotatingLog takes a process's output. A full disk costs lines, and never stops the process.
type rotatingLog struct {
	path        string
	limit, size int64
	file        *os.File
	last        child.LastWords
}

func (l *rotatingLog) Write(text []byte) (int, error) {
	l.last.Add(text)
	if l.size >= l.limit {
		l.close()
		if exists(l.path + older) {
			_ = os.WriteFile(l.path+cutMark, nil, 0o600)
		}
		_ = os.Rename(l.path, l.path+older)
	}
	l.open()
	n, _ := l.file.Write(text)
	l.size += int64(n)
	return len(text), nil
}

// open makes the file, unless it is open. So a process that prints nothing has a log too.
func (l *rotatingLog) open() {
	if l.file == nil && os.MkdirAll(filepath.Dir(l.path), 0o700) == nil {
		l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (l *rotatingLog) close() {
	l.file.Close()
	l.file, l.size = nil, 0
}

// Read implements api.LogsServer.
func (w *Worker) Read(request *api.LogRequest, stream api.Logs_ReadServer) error {
	return w.CopyLog(stream.Context(), api.ChunkWriter(stream.Send), request)
}

// CopyLog writes a process's log to out: all that is kept, and with Follow all that comes until the process ends.
func (w *Worker) CopyLog(ctx context.Context, out io.Writer, request *api.LogRequest) error {
	if !api.IsID(request.Application) {
		return status.Errorf(codes.InvalidArgument, "%.80q is no application's id", request.Application)
	}
	path := w.Folder.log(request.Application, request.Process)
	if !w.runs(request.Application, request.Process) && !exists(path) && !exists(path+older) {
		return status.Error(codes.NotFound, "there is no such log")
	}
	// It is opened first, so that a rotation while the older log is copied leaves no gap. The loop reports a failure.
	file, _ := os.Open(path)
	defer func() { file.Close() }()
	if err := copyOlder(out, path, file); err != nil {
		return err
	}
	for {
		more := request.Follow && w.runs(request.Application, request.Process)
		next, err := os.Open(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, f := range []*os.File{file, next} {
			if f == nil || f != file && sameFile(f, file) {
				f.Close()
				continue
			}
			if f != file {
				file.Close()
				file = f
			}
			if _, err := io.Copy(out, f); err != nil {
				return err
			}
		}
		if !more {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// copyOlder writes what comes before the present file of the log at path.
func copyOlder(out io.Writer, path string, present *os.File) error {
	if exists(path + cutMark) {
		if _, err := io.WriteString(out, cutNote); err != nil {
			return err
		}
	}
	before, err := os.Open(path + older)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer before.Close()
	if !sameFile(before, present) {
		_, err = io.Copy(out, before)
	}
	return err
}

func sameFile(a, b *os.File) bool {
	aInfo, aErr := a.Stat()
	bInfo, bErr := b.Stat()
	return aErr == nil && bErr == nil && os.SameFile(aInfo, bInfo)
}

func (w *Worker) runs(application string, id int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.apps[application]
	return a != nil && slices.ContainsFunc(a.processes, func(p *process) bool { return p.Id == id && p.End == nil })
}
