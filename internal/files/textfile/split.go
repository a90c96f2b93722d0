// Package textfile cuts text files into splits on the driver, and reads a split's lines on an executor.
//
// Splits fall where Spark's do. LF, CR and CRLF end lines. Bytes pass through unchanged, valid UTF-8
// or not, except that a leading byte order mark is dropped and UTF-16 that has one becomes UTF-8.
// Files ending in .gz, .zst or .bz2 are decompressed.
package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
)

// ErrBadInput marks the errors that no retry can mend.
var ErrBadInput = connector.Permanent(errors.New("bad input"))

// Split is the part of a file that one task reads: the lines that start after Start and at or before End,
// and the first line if Start is 0.
type Split struct {
	Path       string // absolute
	Start, End int64
	Size       int64 // of the file when it was planned; what is appended later is not read
	Version    vfs.Version
	Hosts      []string // that have it
}

// wholeOf returns the split that covers all of a file.
func wholeOf(file vfs.Listed) Split {
	return Split{Path: file.Path, End: file.Size, Size: file.Size, Version: file.Version}
}

// Open opens the split's file as it was listed.
func (s Split) Open(files vfs.Files) (*vfs.ListedFile, error) {
	return files.OpenListed(vfs.Listed{Path: s.Path, Size: s.Size, Version: s.Version})
}

const (
	largestDefaultBlock = 128 * conf.MiB
	splitsPerCore       = 4
	filesAtOnce         = 16 // that a plan asks a store about
	// maxSplits stops a block size in the wrong unit before it exhausts the driver's memory.
	maxSplits = 1 << 22
)

// Input is what to read.
type Input struct {
	Paths         []string // each a file, a folder or a glob
	MinPartitions int      // 0 means Spark's default
	Parallelism   int      // the cores that will read

	Delimiter string // if not line endings
	Columns   bool   // folders named key=value are part of their parent
	Binary    bool   // the files are no text, and can be cut anywhere
	// Skip, if set, reports whether to leave a key=value folder unlisted. It is given the folder's path and name.
	Skip func(path, name string) bool
}

// Plan lists the files and cuts them into splits.
func Plan(files vfs.Files, in Input) ([]Split, error) {
	listed, err := list(files, in)
	if err != nil {
		return nil, err
	}
	return Cut(files, listed, in)
}

// Cut cuts files into splits, which keep their order.
func Cut(files vfs.Files, listed []vfs.Pinned, in Input) ([]Split, error) {
	var total int64
	for _, f := range listed {
		total += f.Size
	}
	size := splitSize(total, in.MinPartitions, max(in.Parallelism, 1), files.Settings)
	if total/size > maxSplits {
		return nil, fmt.Errorf("%w: %d bytes in splits of %d bytes are more than %d splits; ask for fewer partitions or raise %s",
			ErrBadInput, total, size, maxSplits, conf.LocalBlockSize.Name())
	}
	splits := make([][]Split, len(listed))
	var group errgroup.Group
	group.SetLimit(filesAtOnce)
	for i, f := range listed {
		group.Go(func() (err error) {
			if splits[i], err = in.cut(files, f, size, total); err != nil {
				return FileError(f.Path, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(splits...), err
}

func splitSize(total int64, minPartitions, parallelism int, s *conf.Settings) int64 {
	if minPartitions <= 0 {
		minPartitions = min(parallelism, 2)
	}
	block := conf.LocalBlockSize.Get(s)
	if !conf.LocalBlockSize.IsSet(s) {
		// Fewer, larger map tasks combine more and write fewer shuffle blocks.
		block = max(block, min(total/int64(parallelism)/splitsPerCore, largestDefaultBlock))
	}
	return max(1, min(total/int64(minPartitions), block))
}

func (in Input) cut(files vfs.Files, f vfs.Pinned, size, total int64) (splits []Split, err error) {
	if f.Size == 0 {
		return nil, nil
	}
	blocks := f.Blocks
	if len(blocks) > 0 {
		// A split is a block, unless more partitions were asked for.
		size = max(blocks[0].Length, 1)
		if in.MinPartitions > 0 || len(blocks) == 1 {
			size = max(1, min(size, total/int64(cmp.Or(in.MinPartitions, 2))))
		}
	}
	// The last split may be a tenth larger than the others.
	tooLarge := func(rest int64) bool { return float64(rest)/float64(size) > 1.1 }
	cut := tooLarge(f.Size)
	if !in.Binary {
		compression, err := compressionOf(f.Path)
		if cut = cut && compression == nil && !overlapsItself(in.Delimiter); cut && err == nil {
			cut, err = canCut(files, f.Listed)
		}
		if err != nil {
			return nil, err
		}
	}
	for start := int64(0); start < f.Size; start = splits[len(splits)-1].End {
		split := wholeOf(f.Listed)
		split.Start = start
		if cut && tooLarge(f.Size-start) {
			split.End = start + size
		}
		if i := sort.Search(len(blocks), func(i int) bool { return blocks[i].Offset > (start+split.End)/2 }); i > 0 {
			split.Hosts = blocks[i-1].Hosts
		}
		splits = append(splits, split)
	}
	return splits, nil
}

// overlapsItself reports whether a delimiter, such as "||", can be found in two ways, so that only a read from the top is right.
func overlapsItself(delimiter string) bool {
	for i := 1; i < len(delimiter); i++ {
		if strings.HasPrefix(delimiter, delimiter[i:]) {
			return true
		}
	}
	return false
}

// FileError names the file that err is about. All but a system's passing faults are bad input.
func FileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		if err = pathErr.Err; !vfs.Lasting(err) {
			return fmt.Errorf("read %q: %w", path, err)
		}
	}
	return fmt.Errorf("%w: %q: %w", ErrBadInput, path, err)
}
