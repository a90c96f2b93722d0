package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flint/flint/internal/conf"
	"github.com/flint/flint/internal/localpath"
)

type file struct {
	path string
	size int64
}

// listing gathers files in the order of the paths, and by name within each.
// A file that several paths reach is taken once.
type listing struct {
	files []file
	seen  map[string]bool
}

func list(paths []string, recursive bool) ([]file, error) {
	l := listing{seen: map[string]bool{}}
	for _, given := range paths {
		path, err := localpath.Resolve(given)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadInput, err)
		}
		if _, missing := os.Lstat(path); missing == nil {
			err = l.add(path, recursive, nil)
		} else {
			err = l.addGlob(path, recursive, missing)
		}
		if err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

// add takes a file, or a folder's files. parents are the folders that are being listed around it.
func (l *listing) add(path string, recursive bool, parents []fs.FileInfo) error {
	if l.seen[path] {
		return nil
	}
	l.seen[path] = true
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileError(path, err)
	case info.Mode().IsRegular():
		l.files = append(l.files, file{path, info.Size()})
		return nil
	case !info.IsDir():
		return fileError(path, errors.New("a pipe, socket or device cannot be read again by a retry; save its text to a file"))
	case len(parents) > 0 && !recursive:
		return fileError(path, fmt.Errorf("a folder lies inside the input folder; to read it too, end the path in /** or set %s=true",
			conf.RecursiveInput.Name()))
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fileError(path, errors.New("a symbolic link leads back to a folder that holds it"))
	}
	return l.addEntries(path, recursive, append(parents, info))
}

func (l *listing) addEntries(folder string, recursive bool, parents []fs.FileInfo) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return fileError(folder, err)
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		if err := l.add(filepath.Join(folder, entry.Name()), recursive, parents); err != nil {
			return err
		}
	}
	return nil
}

// addGlob takes what path matches. missing says why it is not the name of a file.
func (l *listing) addGlob(path string, recursive bool, missing error) error {
	base, pattern := splitGlob(path)
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return fileError(path, missing)
	}
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if strings.Contains(pattern, "**") {
		recursive = true
		options = append(options, doublestar.WithNoFollow()) // links may form a cycle
	}
	matches, err := doublestar.Glob(os.DirFS(base), pattern, options...)
	if errors.Is(err, doublestar.ErrBadPattern) {
		return fileError(path, errors.New("no such file, and not a valid glob: check its brackets and braces"))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fileError(filepath.Join(base, pathErr.Path), err)
	}
	if err != nil {
		return fileError(path, err)
	}
	found := len(matches)
	matches = slices.DeleteFunc(matches, func(match string) bool { return hiddenFrom(pattern, match) })
	switch {
	case found == 0:
		return fileError(path, errors.New("the glob matches no file"))
	case len(matches) == 0:
		return fileError(path, errors.New("the glob matches only hidden names, which start with _ or .; spell out that first character to read them"))
	}
	slices.Sort(matches)
	for _, match := range matches {
		if err := l.add(filepath.Join(base, match), recursive, nil); err != nil {
			return err
		}
	}
	return nil
}

// splitGlob cuts path after the deepest folder that exists, whose name is thus taken literally.
func splitGlob(path string) (base, pattern string) {
	for base = filepath.Dir(path); base != "/"; base = filepath.Dir(base) {
		if _, err := os.Stat(base); err == nil {
			break
		}
	}
	return base, strings.TrimPrefix(path[len(base):], "/")
}

func isHidden(name string) bool {
	return name != "." && (strings.HasPrefix(name, "_") || strings.HasPrefix(name, "."))
}

// hiddenFrom reports whether match has a hidden name that pattern reached only through a wildcard.
// That is so if the pattern would match just as well with another character in front of the name.
func hiddenFrom(pattern, match string) bool {
	at := 0
	for name := range strings.SplitSeq(match, "/") {
		if isHidden(name) && doublestar.MatchUnvalidated(pattern, match[:at]+"\x00"+match[at:]) {
			return true
		}
		at += len(name) + 1
	}
	return false
}
