package parquetio

import (
	"fmt"

	"github.com/klauspost/compress/s2"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/table"
)

const (
	// A row group waits in memory, and ends once its values take this much.
	rowGroupBytes = 64 << 20
	// The library is given values once there are so many rows or bytes.
	handOverRows  = 1024
	handOverBytes = 1 << 20
)

var codecs = map[string]compress.Codec{"": quickSnappy{&pq.Snappy}, "gzip": &pq.Gzip, "zstd": &pq.Zstd}

// quickSnappy takes half the time of the library's encoder, for files that are a few percent larger.
type quickSnappy struct{ compress.Codec }

func (quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

type writer struct {
	shredder
	library *pq.Writer //nolint:staticcheck // its successor needs the rows' type
	rows    int        // that wait in the shredder
	grouped int        // bytes in the row group
}

// Write implements table.Format.
func (f Format) Write(part *output.Part, wanted []columns.Column, feed table.Feed) error {
	return new(writer).write(part, codecs[f.Compression], wanted, feed)
}

// WriteStored is Write for fields that are bound to a table's columns.
func (f Format) WriteStored(part *output.Part, wanted []columns.Column, feed table.Feed) (Summary, error) {
	w := new(writer)
	if err := w.write(part, codecs[f.Compression], wanted, feed); err != nil {
		return Summary{}, err
	}
	return w.summary(), nil
}

func (w *writer) write(part *output.Part, codec compress.Codec, wanted []columns.Column, feed table.Feed) error {
	root, fields, err := w.group(wanted, levels{})
	if err != nil {
		return err
	}
	w.library = pq.NewWriter(part, pq.NewSchema("flint", root), pq.Compression(codec), pq.DataPageVersion(1),
		pq.DefaultEncodingFor(pq.ByteArray, &pq.RLEDictionary), pq.DictionaryMaxBytes(64<<10),
		pq.PageBufferSize(pageBytes(part.Limit, len(w.leaves))))
	part.Estimate = w.library.Size
	err = feed(func(rows batch.Batch) error {
		for i, field := range fields {
			values := rows.Column(wanted[i].Field())
			for row := range values.Len {
				if err := field(values.Ref(row), 0); err != nil {
					return connector.Permanent(fmt.Errorf("column %s: %w", wanted[i].Name, err))
				}
			}
		}
		if w.rows += rows.Len; w.rows < handOverRows && len(w.bytes) < handOverBytes {
			return nil
		}
		return w.handOver()
	})
	if err == nil && w.rows > 0 {
		err = w.handOver()
	}
	if err != nil {
		return err
	}
	return w.library.Close()
}

// pageBytes makes the pages of a small part smaller. The estimate of a file's size counts its open pages as they are
// before compression, so together they must be a small share of it.
func pageBytes(partBytes int64, leaves int) int {
	const least, share = 4 << 10, 8
	if partBytes == 0 {
		return pq.DefaultPageBufferSize
	}
	return int(min(max(partBytes/share/int64(leaves), least), pq.DefaultPageBufferSize))
}

func (w *writer) handOver() error {
	const valueBytes = 8
	for i, column := range w.library.ColumnWriters() {
		leaf := w.leaves[i]
		if _, err := column.WriteRowValues(leaf.values); err != nil {
			return err
		}
		w.grouped += valueBytes * len(leaf.values)
		leaf.values = leaf.values[:0]
	}
	w.grouped += len(w.bytes)
	w.rows, w.bytes = 0, w.bytes[:0]
	if w.grouped < rowGroupBytes {
		return nil
	}
	w.grouped = 0
	return w.library.Flush()
}
