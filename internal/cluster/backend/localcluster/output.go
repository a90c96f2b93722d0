package localcluster

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/flint/flint/internal/base/child"
)

// pipeSize is the most that a pipe holds, so one read takes all that has been written.
// A longer line is passed on in pieces.
const pipeSize = 64 << 10

// output passes on what an executor prints, in whole lines, and remembers the end of it.
//
// It is muted until the executor joins: the driver has already printed what comes before the hand-over.
type output struct {
	stdout, stderr *pipe
	pumps          sync.WaitGroup

	mu      sync.Mutex
	muted   bool
	scratch []byte
	last    child.LastWords
	kept    *transcript
}

type pipe struct {
	readEnd, writeEnd *os.File
	raw               syscall.RawConn
	to                io.Writer
	partial           []byte // a line that has not ended
}

func newOutput(stdout, stderr io.Writer, kept *transcript) (o *output, err error) {
	o = &output{muted: true, kept: kept, scratch: make([]byte, pipeSize)}
	if o.stdout, err = newPipe(stdout); err != nil {
		return nil, err
	}
	if o.stderr, err = newPipe(stderr); err != nil {
		o.stdout.close()
		return nil, err
	}
	for _, p := range o.pipes() {
		o.pumps.Go(func() {
			// Read calls the func whenever there is news, until the pipe is closed.
			_ = p.raw.Read(func(fd uintptr) bool {
				for o.read(p, fd) {
				}
				return false
			})
		})
	}
	return o, nil
}

func newPipe(to io.Writer) (p *pipe, err error) {
	p = &pipe{to: to}
	if p.readEnd, p.writeEnd, err = os.Pipe(); err != nil {
		return nil, err
	}
	if p.raw, err = p.readEnd.SyscallConn(); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pipe) close() {
	p.writeEnd.Close()
	p.readEnd.Close()
}

func (o *output) pipes() [2]*pipe { return [2]*pipe{o.stdout, o.stderr} }

// read passes on what is in a pipe now, without waiting, and reports whether there may be more.
func (o *output) read(p *pipe, fd uintptr) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := syscall.Read(int(fd), o.scratch)
	if n <= 0 || p.to == nil {
		return errors.Is(err, syscall.EINTR)
	}
	p.partial = append(p.partial, o.scratch[:n]...)
	whole := bytes.LastIndexByte(p.partial, '\n') + 1
	if len(p.partial)-whole >= pipeSize {
		whole = len(p.partial)
	}
	o.pass(p, whole)
	return true
}

func (o *output) pass(p *pipe, n int) {
	if n == 0 {
		return
	}
	o.last.Add(p.partial[:n])
	o.kept.add(p.partial[:n])
	if !o.muted {
		_, _ = p.to.Write(p.partial[:n]) // a task's print has no error to return either
	}
	p.partial = append(p.partial[:0], p.partial[n:]...)
}

// flush passes on the lines that were printed before the call.
func (o *output) flush() {
	for _, p := range o.pipes() {
		_ = p.raw.Control(func(fd uintptr) { o.read(p, fd) }) // fails once the pipe is closed, and so flushed
	}
}

func (o *output) unmute() {
	o.flush()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.pipes() {
		o.pass(p, len(p.partial))
	}
	o.muted = false
}

// close passes on the rest, and returns the last output as the end of a message.
// It does not wait for the pipes' ends, which a daemon that a task started may hold open.
func (o *output) close() string {
	o.flush()
	o.mu.Lock()
	for _, p := range o.pipes() {
		o.pass(p, len(p.partial))
		p.to = nil
	}
	o.mu.Unlock()
	for _, p := range o.pipes() {
		p.close()
	}
	o.pumps.Wait()
	return o.last.String()
}
