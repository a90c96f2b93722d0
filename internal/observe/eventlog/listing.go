package eventlog

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flint/flint/internal/files/vfs"
)

// A log is one file, or one of Spark's rolling folders:
//
//	eventlog_v2_ID/appstatus_ID.inprogress    an empty file, which loses its ending when the application ends
//	eventlog_v2_ID/events_3_ID.zstd.compact   what Spark's History Server has kept of parts 1 to 3
//	eventlog_v2_ID/events_4_ID.zstd           a part
const (
	inProgress    = ".inprogress"
	compressed    = ".zstd"
	compacted     = ".compact"
	rollingPrefix = "eventlog_v2_"
	partPrefix    = "events_"
	statusPrefix  = "appstatus_"
)

// otherCodecs are Spark's, and are not read.
var otherCodecs = []string{".lz4", ".lzf", ".snappy"}

// IsLog reports whether an entry of a log folder may be an application's log.
func IsLog(entry fs.DirEntry) bool {
	return !strings.HasPrefix(entry.Name(), ".") && (!entry.IsDir() || strings.HasPrefix(entry.Name(), rollingPrefix))
}

// InProgress reports whether a file's name says that its application has not ended, or has crashed.
func InProgress(name string) bool { return strings.HasSuffix(name, inProgress) }

// Stem returns what stays the same in a log's name for all of its life, which is usually its application's id.
func Stem(name string) string {
	stem := strings.TrimPrefix(strings.TrimSuffix(name, inProgress), rollingPrefix)
	if ending := path.Ext(stem); ending == compressed || slices.Contains(otherCodecs, ending) {
		stem = strings.TrimSuffix(stem, ending)
	}
	return cmp.Or(stem, name)
}

// listing is a log's files at one moment.
type listing struct {
	parts      []part // in order
	inProgress bool
	missing    error // says that a part is
}

type part struct {
	path     string
	size     int64
	modified time.Time
	index    int
}

// name is the same before and after the log's end.
func (p part) name() string { return strings.TrimSuffix(p.path, inProgress) }

func (p part) isCompacted() bool { return strings.HasSuffix(p.path, compacted) }

func (p part) codec() string { return path.Ext(strings.TrimSuffix(p.name(), compacted)) }

// list describes a log. entry is the log's in its folder, or nil.
func list(files vfs.Files, log string, entry fs.DirEntry) (listing, error) {
	if InProgress(log) {
		entry = nil // on HDFS, the length in a listing lags while a file is open
	}
	info, err := files.StatEntry(log, entry)
	if err != nil {
		return listing{}, err
	}
	if info.IsDir() {
		return listRolling(files, log)
	}
	return listing{parts: []part{{path: log, size: info.Size(), modified: info.ModTime()}}, inProgress: InProgress(log)}, nil
}

func listRolling(files vfs.Files, folder string) (l listing, err error) {
	entries, err := files.ReadDir(folder)
	if err != nil {
		return l, err
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, statusPrefix) {
			l.inProgress = InProgress(name)
		}
		index, isPart := partIndex(name)
		if !isPart {
			continue
		}
		// A part that has gone meanwhile was compacted, and the next listing has its replacement.
		if info, err := files.StatEntry(vfs.Join(folder, name), entry); err == nil {
			l.parts = append(l.parts, part{vfs.Join(folder, name), info.Size(), info.ModTime(), index})
		}
	}
	if len(l.parts) == 0 && !strings.HasPrefix(path.Base(folder), rollingPrefix) {
		return l, fmt.Errorf("%s is a folder; name one of the logs in it", folder)
	}
	l.parts = currentParts(l.parts)
	next := 1
	for _, p := range l.parts {
		if p.index != next && !p.isCompacted() {
			l.missing = cmp.Or(l.missing, fmt.Errorf("%s: part %d is missing", folder, next))
		}
		next = p.index + 1
	}
	return l, nil
}

// partIndex reports false for any other file, such as a compacted one that is still being written.
func partIndex(name string) (index int, isPart bool) {
	rest, found := strings.CutPrefix(name, partPrefix)
	digits, _, _ := strings.Cut(rest, "_")
	index, err := strconv.Atoi(digits)
	return index, found && err == nil && !InProgress(name)
}

// currentParts sorts parts, and leaves out those that a compacted one replaces, which Spark removes only afterwards.
func currentParts(parts []part) []part {
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(a.index-b.index, strings.Compare(a.path, b.path)) })
	for i, p := range slices.Backward(parts) {
		if p.isCompacted() {
			return parts[i:]
		}
	}
	return parts
}

func samePart(a, b part) bool {
	return a.name() == b.name() && a.size == b.size && a.modified.Equal(b.modified)
}

// continues reports whether l is an earlier listing of the same log, with perhaps more at its end.
func (l listing) continues(earlier listing) bool {
	if len(earlier.parts) == 0 {
		return true
	}
	if len(l.parts) < len(earlier.parts) {
		return false
	}
	for i, before := range earlier.parts {
		now, mayGrow := l.parts[i], earlier.inProgress && i == len(earlier.parts)-1
		if !samePart(now, before) && (!mayGrow || now.name() != before.name() || now.size < before.size) {
			return false
		}
	}
	return true
}
