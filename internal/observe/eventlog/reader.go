package eventlog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/observe/eventbus"
)

const longestLine = 64 << 20

// ErrReplaced says that a log is no longer the one that a Follower has read, as after a compaction.
var ErrReplaced = errors.New("the log has been replaced")

// Follower reads a log as it grows, and each line once.
type Follower struct {
	files   vfs.Files
	decoder *decoder
	listing listing // as of the last read
	listed  time.Time
	// These say how far it has read.
	part, line int
	offset     int64 // in the part's text, after any decompression
}

// Follow returns a follower that tells a listener of a log's events.
// With none it keeps only the Summary, which is several times quicker.
func Follow(files vfs.Files, to eventbus.Listener) *Follower {
	return &Follower{files: files, decoder: &decoder{to: to, submitted: map[[2]int]bool{}}}
}

// Summary returns what has been read so far.
func (f *Follower) Summary() Summary { return f.decoder.summary }

// CatchUp reads what is new in a log, whose path may have changed with its end. entry is the log's in its folder, or nil.
// It passes over bad lines, and notes the first in the Summary. Its only error is ErrReplaced, after which the
// follower is of no more use.
func (f *Follower) CatchUp(log string, entry fs.DirEntry) error {
	s, listedAt := &f.decoder.summary, time.Now()
	now, err := list(f.files, log, entry)
	if err != nil {
		s.Unreadable = err
		return nil //nolint:nilerr // the summary has it, and the next call tries again
	}
	// A rolling log's folder is made before its files, and was taken for an empty log until then.
	filled := s.Damage != nil && len(f.listing.parts) == 0 && len(now.parts) > 0
	if filled || !now.continues(f.listing) {
		return ErrReplaced
	}
	grew := !slices.EqualFunc(now.parts, f.listing.parts, samePart)
	if grew { // which this process's clock knows to be after the last listing, whatever the file system's says
		s.Changed = f.listed
	}
	f.listed = listedAt
	if !grew && now.inProgress == f.listing.inProgress && s.Unreadable == nil && s.Read {
		return nil
	}
	f.listing = now
	s.describeFiles(now)
	if !errors.Is(s.Unreadable, ErrNewer) {
		s.Unreadable = f.readParts()
		if errors.Is(s.Unreadable, connector.ErrChanged) { // a mirror has stored its last part anew, with more at its end
			s.Unreadable = f.readParts()
		}
		f.decoder.caughtUp()
	}
	s.Read, s.Damage = true, cmp.Or(s.Damage, now.missing)
	if s.Unreadable == nil && !s.InProgress && f.decoder.events == 0 {
		s.Damage = cmp.Or(s.Damage, fmt.Errorf("%s is empty", log))
	}
	return nil
}

func (f *Follower) readParts() error {
	for f.part < len(f.listing.parts) {
		last := f.part == len(f.listing.parts)-1
		if err := f.readPart(f.listing.parts[f.part], last && f.listing.inProgress); err != nil || last {
			return err
		}
		f.part, f.line, f.offset = f.part+1, 0, 0
	}
	return nil
}

// readPart returns what kept it from reading. Faults of the part itself are damage.
func (f *Follower) readPart(p part, growing bool) error {
	if slices.Contains(otherCodecs, p.codec()) {
		return fmt.Errorf("%s: only plain logs and those in zstd can be read; set spark.eventLog.compression.codec=zstd", p.path)
	}
	file, err := f.files.Stream(p.path)
	if err != nil {
		return err
	}
	defer file.Close()
	source := &watchedReader{Reader: file}
	text := io.Reader(source)
	if p.codec() == compressed {
		decompressor, _ := zstd.NewReader(source, zstd.WithDecoderConcurrency(1)) // the option is valid
		defer decompressor.Close()
		text = decompressor
		_, err = io.CopyN(io.Discard, text, f.offset)
	} else if _, err := file.Seek(f.offset, io.SeekStart); err != nil {
		return err
	}
	if err == nil {
		err = f.readLines(bufio.NewReaderSize(text, 64<<10), p, growing)
	}
	switch {
	case source.err != nil:
		return source.err
	case errors.Is(err, ErrNewer):
		return err
	case err != nil && (!growing || !errors.Is(err, io.ErrUnexpectedEOF)):
		f.noteDamage(p, f.line+1, err)
	}
	return nil
}

func (f *Follower) readLines(text *bufio.Reader, p part, growing bool) error {
	var line []byte
	for {
		var size int64
		var err error
		line, size, err = readLine(text, line[:0])
		atEnd := errors.Is(err, io.EOF)
		switch {
		case err != nil && !atEnd:
			return err
		case atEnd && (growing || size == 0): // the rest of the line may yet come
			return nil
		}
		f.line, f.offset = f.line+1, f.offset+size
		if size > longestLine {
			f.noteDamage(p, f.line, errors.New("the line is too long"))
		} else if err := f.decoder.decode(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))); errors.Is(err, ErrNewer) {
			return fmt.Errorf("%s: %w", p.path, err)
		} else if err != nil {
			f.noteDamage(p, f.line, err)
		}
	}
}

// readLine appends a line to buffer, up to about longestLine, and returns its whole size.
func readLine(text *bufio.Reader, buffer []byte) (line []byte, size int64, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = text.ReadSlice('\n')
		size += int64(len(piece))
		if size <= longestLine {
			buffer = append(buffer, piece...)
		}
	}
	return buffer, size, err
}

func (f *Follower) noteDamage(p part, line int, err error) {
	if s := &f.decoder.summary; s.Damage == nil {
		s.Damage = fmt.Errorf("%s:%d: %w", p.path, line, err)
	}
}

// watchedReader tells a file system's errors from those of a decompressor that reads from it.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}
