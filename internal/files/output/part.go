package output

import (
	"bufio"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/flint/flint/connector"
)

const bufferSize = 128 << 10

// Compressions maps each way to compress a whole file to its ending.
var Compressions = map[string]string{"": "", "gzip": ".gz", "zstd": ".zst"}

// Part is a file that is being written. Once a write has failed, every later one does.
type Part struct {
	*bufio.Writer
	Limit int64 // at which it is full, unless that is 0
	// Estimate may be set by a format that holds rows back, to give the size that the file would have with them.
	Estimate func() int64

	file       counter
	compressed bool
}

// WritePart has fill write a file, which is full at limit bytes unless that is 0. It closes the file or aborts it,
// and returns how many bytes it wrote.
func WritePart(file connector.FileWriter, compression string, limit int64, fill func(*Part) error) (int64, error) {
	defer file.Abort()
	part := &Part{file: counter{Writer: file}, Limit: limit, compressed: compression != ""}
	out, err := compressor(&part.file, compression)
	if err != nil {
		return 0, err
	}
	part.Writer = bufio.NewWriterSize(out, bufferSize)
	for _, step := range []func() error{func() error { return fill(part) }, part.Flush, out.Close, file.Close} {
		if err := step(); err != nil {
			return part.file.bytes, err
		}
	}
	return part.file.bytes, nil
}

func compressor(file io.Writer, compression string) (io.WriteCloser, error) {
	switch compression {
	case "gzip":
		return gzip.NewWriter(file), nil
	case "zstd":
		return zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	}
	return uncompressed{file}, nil
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

// Full reports whether the part has reached the size at which it should end.
func (p *Part) Full() bool {
	switch {
	case p.Limit == 0:
		return false
	case p.Estimate != nil:
		return p.Estimate() >= p.Limit
	case p.compressed:
		return p.file.bytes >= p.Limit
	}
	return p.file.bytes+int64(p.Buffered()) >= p.Limit
}

// WriteLine appends line and an LF.
func (p *Part) WriteLine(line string) error {
	_, _ = p.WriteString(line) // its error stays, and WriteByte returns it
	return p.WriteByte('\n')
}

type counter struct {
	io.Writer
	bytes int64
}

func (c *counter) Write(b []byte) (int, error) {
	n, err := c.Writer.Write(b)
	c.bytes += int64(n)
	return n, err
}
