package vfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// SplitGlob cuts a resolved path after the deepest folder that exists, whose name is thus taken literally.
func (f Files) SplitGlob(p string) (base, pattern string, isGlob bool) {
	for base = Dir(p); base != Dir(base); base = Dir(base) {
		if _, err := f.Stat(base); err == nil {
			break
		}
	}
	pattern = strings.TrimPrefix(p[len(base):], "/")
	return base, pattern, strings.ContainsAny(pattern, `*?[{\`)
}

// Glob returns the names under base that match a pattern, sorted.
func (f Files) Glob(base, pattern string) ([]string, error) {
	return sub{files: f, folder: base}.glob(pattern)
}

// Match is a file or a folder that a glob has reached.
type Match struct {
	Name  string      // under the glob's base
	Entry fs.DirEntry // for StatEntry, and so it may be nil
}

// Matches is Glob with what the listings said of each name, which spares a store a request for each.
// In an object store a name may be both a file and a folder, and is then matched twice.
//
// sees, unless it is nil, is told of each path that the glob looks for, and of each folder that it comes upon.
func (f Files) Matches(base, pattern string, sees func(path string)) (matches []Match, err error) {
	s := sub{files: f, folder: base, sees: sees}
	if !IsLocal(base) {
		s.listings = map[string][]fs.DirEntry{}
	}
	names, err := s.glob(pattern)
	for _, name := range names {
		_, parentMatches := slices.BinarySearch(names, path.Dir(name))
		// Where a last ** starts, it matches the folder, and not a file of the same name.
		onlyFolder := path.Base(pattern) == "**" && (name == "." || !parentMatches)
		for _, entry := range s.entriesOf(name, onlyFolder) {
			matches = append(matches, Match{Name: name, Entry: entry})
		}
	}
	return matches, err
}

// sub is a folder as an fs.FS that can be listed.
type sub struct {
	files    Files
	folder   string
	listings map[string][]fs.DirEntry // by folder; nil to keep none
	sees     func(path string)
}

func (s sub) glob(pattern string) ([]string, error) {
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow()) // links may form a cycle
	}
	names, err := doublestar.Glob(s, pattern, options...)
	slices.Sort(names)
	return slices.Compact(names), err
}

// entriesOf returns one nil entry for a name that no listing had.
func (s sub) entriesOf(name string, onlyFolder bool) []fs.DirEntry {
	own := path.Base(name)
	if below, listed := s.listings[name]; onlyFolder && listed {
		info, err := s.Stat(name)
		if err == nil && info.IsDir() {
			return []fs.DirEntry{fs.FileInfoToDirEntry(info)}
		}
		if err == nil && len(below) > 0 {
			return []fs.DirEntry{fs.FileInfoToDirEntry(folderInfo(info.Name()))}
		}
	}
	siblings := s.listings[path.Dir(name)]
	start, found := slices.BinarySearchFunc(siblings, own, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
	if !found {
		return []fs.DirEntry{nil}
	}
	end := start + 1
	if end < len(siblings) && siblings[end].Name() == own {
		end++
	}
	if onlyFolder {
		return siblings[end-1 : end]
	}
	return siblings[start:end]
}

func (s sub) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (s sub) Stat(name string) (fs.FileInfo, error) { return s.files.Stat(s.see(name)) }

// see returns the full path of a name.
func (s sub) see(names ...string) string {
	p := Join(s.folder, names...)
	if s.sees != nil {
		s.sees(p)
	}
	return p
}

func (s sub) ReadDir(name string) ([]fs.DirEntry, error) {
	if entries, known := s.listings[name]; known {
		return entries, nil
	}
	entries, err := s.files.ReadDir(s.see(name))
	for _, entry := range entries {
		if entry.IsDir() {
			s.see(name, entry.Name())
		}
	}
	if err == nil && s.listings != nil {
		s.listings[name] = entries
	}
	return entries, err
}

// folderInfo describes a folder of which only the name is known.
type folderInfo string

func (i folderInfo) Name() string     { return string(i) }
func (folderInfo) Size() int64        { return 0 }
func (folderInfo) Mode() fs.FileMode  { return fs.ModeDir }
func (folderInfo) ModTime() time.Time { return time.Time{} }
func (folderInfo) IsDir() bool        { return true }
func (folderInfo) Sys() any           { return nil }
