// Package textfile cuts text files into splits on the driver, and reads a split's lines on an executor.
//
// Splits fall where Spark's do. LF, CR and CRLF end lines. Bytes pass through unchanged, valid UTF-8
// or not, except that a leading byte order mark is dropped and UTF-16 that has one becomes UTF-8.
// Files ending in .gz, .zst or .bz2 are decompressed.
package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/flint/flint/internal/conf"
)

// ErrBadInput marks the errors that no retry can mend.
var ErrBadInput = errors.New("bad input")

// Split is the part of a file that one task reads: the lines that start after Start and at or before End,
// and the first line if Start is 0.
type Split struct {
	Path       string // absolute
	Start, End int64
	Size       int64 // of the file when it was planned; what is appended later is not read
}

const (
	largestDefaultBlock = 128 * conf.MiB
	splitsPerCore       = 4
	// maxSplits stops a block size in the wrong unit before it exhausts the driver's memory.
	maxSplits = 1 << 22
)

// Plan lists the files that paths name and cuts them into splits. A path is a file, a folder or a glob.
// A minPartitions of 0 means Spark's default, and parallelism is the number of cores that will read.
func Plan(paths []string, minPartitions, parallelism int, s *conf.Settings) ([]Split, error) {
	files, err := list(paths, conf.RecursiveInput.Get(s))
	if err != nil {
		return nil, err
	}
	var total int64
	for _, f := range files {
		total += f.size
	}
	size := splitSize(total, minPartitions, max(parallelism, 1), s)
	if total/size > maxSplits {
		return nil, fmt.Errorf("%w: %d bytes in splits of %d bytes are more than %d splits; ask for fewer partitions or raise %s",
			ErrBadInput, total, size, maxSplits, conf.LocalBlockSize.Name())
	}
	var splits []Split
	for _, f := range files {
		if splits, err = appendSplits(splits, f, size); err != nil {
			return nil, fileError(f.path, err)
		}
	}
	return splits, nil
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

func appendSplits(splits []Split, f file, size int64) ([]Split, error) {
	if f.size == 0 {
		return splits, nil
	}
	// The last split may be a tenth larger than the others.
	tooLarge := func(rest int64) bool { return float64(rest)/float64(size) > 1.1 }
	compression, err := compressionOf(f.path)
	if err != nil {
		return nil, err
	}
	cut := compression == nil && tooLarge(f.size)
	if cut {
		if cut, err = canCut(f.path); err != nil {
			return nil, err
		}
	}
	var start int64
	for ; cut && tooLarge(f.size-start); start += size {
		splits = append(splits, Split{Path: f.path, Start: start, End: start + size, Size: f.size})
	}
	return append(splits, Split{Path: f.path, Start: start, End: f.size, Size: f.size}), nil
}

var lastingFaults = []error{fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG}

// fileError names the file that err is about. All but the operating system's passing faults are bad input.
func fileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
		if !slices.ContainsFunc(lastingFaults, func(fault error) bool { return errors.Is(err, fault) }) {
			return fmt.Errorf("read %q: %w", path, err)
		}
	}
	return fmt.Errorf("%w: %q: %w", ErrBadInput, path, err)
}
