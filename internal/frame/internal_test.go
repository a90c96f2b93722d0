package frame

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"
)

type fullDisk struct{ errno syscall.Errno }

func (d fullDisk) Write([]byte) (int, error) {
	return 0, &fs.PathError{Op: "write", Path: "/scratch/map_1.data", Err: d.errno}
}

func TestAFullDiskNamesTheFileAndTheSetting(t *testing.T) {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		var block Extents
		f := &File{out: bufio.NewWriter(fullDisk{errno})}
		for _, err := range []error{f.Append(&block, make([]byte, Size)), f.Flush()} {
			if !errors.Is(err, errno) || !strings.Contains(err.Error(), "map_1.data") || !strings.Contains(err.Error(), "spark.local.dir") {
				t.Errorf("%v: got %v", errno, err)
			}
		}
		if block != nil {
			t.Errorf("%v: the block has %v, which was not written", errno, block)
		}
	}
}

// FuzzReader reads any bytes as a block, and also as the payload of a frame whose checksum is right.
func FuzzReader(f *testing.F) {
	payload := bytes.Repeat(AppendRecord(nil, []byte("key"), make([]byte, 200)), 3)
	for _, c := range []Compression{Uncompressed, S2, Zstd} {
		frame := NewPacker(c).pack(append(make([]byte, headerSize), payload...))
		f.Add(bytes.Clone(frame), uint32(0), byte(0))
		f.Add(bytes.Clone(frame[headerSize:]), uint32(len(payload)), byte(c))
		f.Add(bytes.Clone(frame[headerSize:]), uint32(len(payload)-1), byte(c+1))
	}
	f.Add(payload[:300], uint32(300), byte(Uncompressed))
	f.Fuzz(func(t *testing.T, data []byte, rawLen uint32, c byte) {
		for _, block := range [][]byte{data, seal(append(make([]byte, headerSize), data...), int(rawLen), Compression(c))} {
			var r Reader
			r.Reset(bytes.NewReader(block), int64(len(block)))
			for more := true; more; {
				_, _, more = r.Next()
			}
			if err := r.Err(); err != nil && !errors.Is(err, ErrCorrupt) || (err == nil) != (r.Remaining() == 0) {
				t.Errorf("error %v with %d bytes remaining", err, r.Remaining())
			}
			if cap(r.stored) > 2*len(block)+16 || cap(r.raw) > maxCompressed {
				t.Errorf("buffers of %d and %d bytes for a block of %d", cap(r.stored), cap(r.raw), len(block))
			}
		}
	})
}
