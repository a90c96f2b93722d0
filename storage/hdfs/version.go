package hdfs

import (
	"context"
	"fmt"
	"io/fs"
	"reflect"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"github.com/flint/flint/connector"
)

// block is one of a file's blocks, with the id that the NameNode gave it.
type block struct {
	connector.Block
	id uint64
}

// versionTag identifies the first size bytes of a file. HDFS never reuses an id, and an append changes none.
// The file's id shows a replacement. That of the last of those bytes' blocks shows a file that was truncated
// and written again, which keeps its own id.
func versionTag(info fs.FileInfo, blocks []block, size int64) string {
	var last uint64
	for _, b := range blocks {
		if b.Offset < size {
			last = b.id
		}
	}
	return fmt.Sprintf("%d/%d", info.Sys().(*gohdfs.FileStatus).GetFileId(), last)
}

func (s *system) Version(ctx context.Context, path string, info fs.FileInfo) (tag string, placed []connector.Block, err error) {
	if info.Size() == 0 {
		return versionTag(info, nil, 0), nil, nil
	}
	file, err := s.openFile(ctx, path, info.Size())
	if err != nil {
		return "", nil, err
	}
	defer file.close()
	for _, b := range file.blocks {
		placed = append(placed, b.Block)
	}
	return versionTag(info, file.blocks, info.Size()), placed, nil
}

func (s *system) OpenVersion(ctx context.Context, path string, size int64, tag string) (connector.File, error) {
	r := &reader{ctx: ctx, system: s, path: path, size: size, tag: tag}
	if err := r.reopen(); err != nil {
		return nil, err
	}
	return r, nil
}

// blocksOf reads the NameNode's answer from a field of the library's reader, which has no method for it.
// If a later version has no such field, tasks lose their preferred hosts, and only the file's id is checked.
func blocksOf(r *gohdfs.FileReader) (blocks []block) {
	defer func() {
		if recover() != nil {
			blocks = nil
		}
	}()
	for _, located := range field(reflect.ValueOf(r), "blocks").Seq2() {
		b := block{id: field(located, "B", "BlockId").Uint()}
		b.Offset = int64(field(located, "Offset").Uint())
		b.Length = int64(field(located, "B", "NumBytes").Uint())
		for _, node := range field(located, "Locs").Seq2() {
			// An executor's host may be known by either.
			b.Hosts = append(b.Hosts, field(node, "Id", "HostName").String(), field(node, "Id", "IpAddr").String())
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func field(v reflect.Value, names ...string) reflect.Value {
	for _, name := range names {
		v = reflect.Indirect(reflect.Indirect(v).FieldByName(name))
	}
	return v
}
