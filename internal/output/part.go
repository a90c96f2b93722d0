package output

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
)

const bufferSize = 128 << 10

// Part is the file that one attempt writes. It is for one goroutine.
// Once a write has failed, every later write and Close fail too.
type Part struct {
	file   *os.File
	buffer *bufio.Writer
	path   string // the file's name once it is closed, and the only one that Commit takes
	bytes  int64
}

// CreatePart starts an attempt's file in a job's staging folder. It fails if the job has ended.
func CreatePart(staging string, partition int, attempt int64) (*Part, error) {
	path := attemptPath(staging, partition, attempt)
	file, err := os.OpenFile(path+".open", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if os.IsNotExist(err) {
		return nil, fmt.Errorf("the save has ended, or this executor does not share the driver's file system: %w", err)
	}
	if err != nil {
		return nil, err
	}
	return &Part{file: file, buffer: bufio.NewWriterSize(file, bufferSize), path: path}, nil
}

func attemptPath(staging string, partition int, attempt int64) string {
	return filepath.Join(staging, fmt.Sprintf("partition-%d-attempt-%d", partition, attempt))
}

// Write appends b.
func (p *Part) Write(b []byte) (int, error) {
	n, err := p.buffer.Write(b)
	p.bytes += int64(n)
	return n, err
}

// WriteLine appends line and an LF.
func (p *Part) WriteLine(line string) error {
	n, _ := p.buffer.WriteString(line) // its error stays, and WriteByte returns it
	p.bytes += int64(n) + 1
	return p.buffer.WriteByte('\n')
}

// Bytes returns the number of bytes written so far.
func (p *Part) Bytes() int64 { return p.bytes }

// Close finishes the file, so that the driver may commit it. If it fails it discards the file.
func (p *Part) Close() error {
	err := p.buffer.Flush()
	if err == nil {
		err = p.file.Close()
	}
	if err == nil {
		err = os.Rename(p.file.Name(), p.path)
	}
	if err != nil {
		p.Discard()
	}
	return err
}

// Discard removes an unfinished file. It is safe to defer: after Close it does nothing,
// and a closed file that is not committed goes with the staging folder.
func (p *Part) Discard() {
	p.file.Close()
	os.Remove(p.file.Name())
}
