package parquetio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of parquet.thrift that a reader needs. Unlike the library's structs, they tell a field that is
// absent from one that is zero or unknown.
type (
	footer struct {
		Schema       thrift.Slice[element]            `thrift:"2,required"`
		Rows         int64                            `thrift:"3,required"`
		RowGroups    thrift.Slice[rowGroup]           `thrift:"4,required"`
		Marks        thrift.Slice[format.KeyValue]    `thrift:"5,optional"`
		ColumnOrders thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
	}
	element struct {
		Type        thrift.Null[format.Type]              `thrift:"1,optional"`
		Length      int32                                 `thrift:"2,optional"`
		Repetition  format.FieldRepetitionType            `thrift:"3,optional"`
		Name        string                                `thrift:"4,required"`
		NumChildren int32                                 `thrift:"5,optional"`
		Converted   thrift.Null[deprecated.ConvertedType] `thrift:"6,optional"`
		Scale       int32                                 `thrift:"7,optional"`
		Precision   int32                                 `thrift:"8,optional"`
		FieldID     thrift.Null[int32]                    `thrift:"9,optional"`
		Logical     thrift.Null[format.LogicalType]       `thrift:"10,optional"`
	}
	rowGroup struct {
		Chunks thrift.Slice[chunk] `thrift:"1,required"`
		Rows   int64               `thrift:"3,required"`
	}
	chunk struct {
		File   string                `thrift:"1,optional"`
		Meta   chunkMeta             `thrift:"3,optional"`
		Crypto thrift.Null[struct{}] `thrift:"8,optional"`
	}
	chunkMeta struct {
		Codec            format.CompressionCodec `thrift:"4,required"`
		Values           int64                   `thrift:"5,required"`
		PlainSize        int64                   `thrift:"6,required"`
		Size             int64                   `thrift:"7,required"`
		DataOffset       int64                   `thrift:"9,required"`
		DictionaryOffset int64                   `thrift:"11,optional"`
		Statistics       statistics              `thrift:"12,optional"`
	}
	statistics struct {
		SignedMax []byte             `thrift:"1,optional"`
		SignedMin []byte             `thrift:"2,optional"`
		Nulls     thrift.Null[int64] `thrift:"3,optional"`
		Max       []byte             `thrift:"5,optional"`
		Min       []byte             `thrift:"6,optional"`
	}
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	tailSize       = 8 // the footer's length, and the magic
	// usualFooter is read at once, so that a store is most often asked only once.
	usualFooter = 64 << 10
)

var (
	errNoParquet = errors.New("it is not Parquet, or is cut short")
	errEncrypted = errors.New("it is encrypted, which Flint cannot read")
)

// file is a footer, with its schema as a tree.
type file struct {
	footer
	size   int64
	root   *node
	leaves []*node
}

func openFile(source io.ReaderAt, size int64) (*file, error) {
	if size < int64(len(magic))+tailSize {
		return nil, errNoParquet
	}
	end := make([]byte, min(size, usualFooter))
	if err := readAt(source, end, size-int64(len(end))); err != nil {
		return nil, err
	}
	raw, tail := end[:len(end)-tailSize], end[len(end)-tailSize:]
	length := int64(binary.LittleEndian.Uint32(tail))
	switch {
	case string(tail[4:]) == encryptedMagic:
		return nil, errEncrypted
	case string(tail[4:]) != magic || length > size-tailSize:
		return nil, errNoParquet
	case length <= int64(len(raw)):
		raw = raw[int64(len(raw))-length:]
	default:
		raw = make([]byte, length)
		if err := readAt(source, raw, size-tailSize-length); err != nil {
			return nil, err
		}
	}
	f := &file{size: size}
	if _, err := decodeThrift(raw, &f.footer); err != nil {
		return nil, damaged("its footer: %.200s", err.Error())
	}
	if err := f.buildSchema(); err != nil {
		return nil, err
	}
	f.applyMarks()
	return f, f.checkRowGroups()
}

func readAt(source io.ReaderAt, p []byte, offset int64) error {
	if n, err := source.ReadAt(p, offset); n < len(p) {
		return err
	}
	return nil
}

// checkRowGroups makes sure that each one belongs to some split, so that none can be passed over.
func (f *file) checkRowGroups() error {
	var rows int64
	for i, group := range f.RowGroups {
		rows += group.Rows
		if len(f.leaves) == 0 && group.Rows > 0 {
			return errors.New("it has rows but no columns")
		}
		if group.Rows < 0 || len(group.Chunks) != len(f.leaves) || group.Rows == 0 && slices.ContainsFunc(group.Chunks, hasValues) {
			return damaged("row group %d does not fit the schema", i)
		}
		if group.Rows > 0 && (group.start() < 0 || group.start() >= f.size) {
			return damaged("row group %d lies outside the file", i)
		}
	}
	if rows < f.Rows { // some writers leave the total at zero
		return damaged("its row groups have %d of its %d rows", rows, f.Rows)
	}
	return nil
}

func hasValues(c chunk) bool { return c.Meta.Values > 0 }

// start is the offset that decides which split a row group belongs to.
func (g rowGroup) start() int64 { return g.Chunks[0].Meta.DataOffset }

func (g rowGroup) size() (bytes int64) {
	for i := range g.Chunks {
		bytes += g.Chunks[i].Meta.Size
	}
	return bytes
}

// span is a range of a file's bytes.
type span struct{ start, end int64 }

func (s span) length() int64 { return s.end - s.start }

// span returns where a column's pages lie.
func (c *chunk) span(fileSize int64) (span, error) {
	start := c.Meta.DataOffset
	if dictionary := c.Meta.DictionaryOffset; dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	switch {
	case c.Crypto.Valid:
		return span{}, errEncrypted
	case c.File != "":
		return span{}, fmt.Errorf("its data is in the file %.200q; read that one", c.File)
	case start < 0 || c.Meta.Size < 0 || c.Meta.Size > fileSize-start:
		return span{}, damaged("its pages lie outside the file")
	}
	return span{start, start + c.Meta.Size}, nil
}

func (f *file) mark(key string) (value string, ok bool) {
	for _, mark := range f.Marks {
		if mark.Key == key {
			return mark.Value, true
		}
	}
	return "", false
}
