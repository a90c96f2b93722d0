package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/journal"
	"github.com/flint/flint/internal/files/vfs"
)

// listing gathers files in the order of the paths, and by name within each.
// A file that several paths reach is taken once.
type listing struct {
	Input
	vfs   vfs.Files
	files []vfs.Found
	seen  map[string]bool
	watch *watch

	plainFolders map[string]bool // that are known to be no table's
}

func listOnce(files vfs.Files, in Input, w *watch) ([]vfs.Pinned, error) {
	l := listing{Input: in, vfs: files, watch: w, seen: map[string]bool{}, plainFolders: map[string]bool{}}
	recursive := conf.RecursiveInput.Get(files.Settings)
	for _, given := range in.Paths {
		path, err := files.Resolve(given)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadInput, err)
		}
		if missing := l.exists(path); missing == nil {
			err = l.add(path, nil, recursive, nil)
		} else if _, refused := errors.AsType[syscall.Errno](missing); !refused && !errors.Is(missing, fs.ErrNotExist) {
			err = FileError(path, missing)
		} else {
			err = l.addGlob(path, recursive, missing)
		}
		if err != nil {
			return nil, err
		}
	}
	pinned, err := files.Pin(l.files)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, FileError(pathErr.Path, err)
	}
	return pinned, err
}

// exists counts a broken link too, so that it is not taken for a glob.
func (l *listing) exists(path string) (err error) {
	if vfs.IsLocal(path) {
		_, err = os.Lstat(path)
	} else {
		_, err = l.vfs.Stat(path)
	}
	return err
}

// add takes a file, or a folder's files. parents are the folders that are being listed around it.
func (l *listing) add(path string, entry fs.DirEntry, recursive bool, parents []fs.FileInfo) error {
	info, err := l.vfs.StatEntry(path, entry)
	if err != nil {
		return FileError(path, err)
	}
	key := path
	if info.IsDir() {
		key += "/" // in an object store, a file may have the same path
	}
	if l.seen[key] {
		return nil
	}
	l.seen[key] = true
	switch {
	case info.Mode().IsRegular():
		l.files = append(l.files, vfs.Found{Path: path, Info: info})
		return nil
	case !info.IsDir():
		return FileError(path, errors.New("a pipe, socket or device cannot be read again by a retry; save its text to a file"))
	case len(parents) > 0 && !recursive && !l.isColumn(fs.FileInfoToDirEntry(info)):
		return FileError(path, fmt.Errorf("a folder lies inside the input folder; to read it too, end the path in /** or set %s=true",
			conf.RecursiveInput.Name()))
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return FileError(path, errors.New("a symbolic link leads back to a folder that holds it"))
	}
	if len(parents) == 0 {
		if err := l.watch.before(tableFolder(path)); err != nil {
			return err
		}
	}
	return l.addEntries(path, recursive, append(parents, info))
}

// isColumn reports whether an entry is a folder named key=value that the format reads as a column.
func (l *listing) isColumn(entry fs.DirEntry) bool {
	return l.Columns && entry.IsDir() && strings.Index(entry.Name(), "=") > 0
}

func (l *listing) addEntries(folder string, recursive bool, parents []fs.FileInfo) error {
	entries, err := l.vfs.ReadDir(folder)
	if err != nil {
		return FileError(folder, err)
	}
	if err := l.refuseTable(folder); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == journal.Name {
			if err := l.watch.after(folder); err != nil {
				return err
			}
		}
		path, isColumn := vfs.Join(folder, entry.Name()), l.isColumn(entry)
		if isHidden(entry.Name()) && !isColumn || isColumn && l.Skip != nil && l.Skip(path, entry.Name()) {
			continue
		}
		if err := l.add(path, entry, recursive, parents); err != nil {
			return err
		}
	}
	return nil
}

// refuseTable refuses a folder of a table whose log says which of its files count, since the others hold old rows.
func (l *listing) refuseTable(folder string) error {
	folder = tableFolder(folder)
	if !l.Binary || l.plainFolders[folder] {
		return nil
	}
	l.plainFolders[folder] = true
	var format string
	switch metadata := vfs.Join(folder, "metadata"); {
	case l.isFolder(vfs.Join(folder, "_delta_log")):
		format = "a Delta Lake"
	case l.isFolder(vfs.Join(folder, ".hoodie")):
		format = "an Apache Hudi"
	case l.isFolder(metadata):
		if found, _ := l.vfs.Glob(metadata, "*.metadata.json"); len(found) > 0 {
			return FileError(folder, errors.New("it is an Apache Iceberg table, whose files hold old rows beside the "+
				"current ones; read it with Flint's package iceberg"))
		}
	case path.Base(folder) == "data" && l.isFolder(vfs.Join(folder, "..", "metadata")): // where Iceberg keeps its files
		return l.refuseTable(vfs.Dir(folder))
	}
	if format == "" {
		return nil
	}
	return FileError(folder, fmt.Errorf("it is %s table, whose files hold old rows beside the current ones; "+
		"export it as plain Parquet, or name the very files to read", format))
}

// skipsFolderOf reports whether a glob's match is, or lies in, a folder that is to be skipped.
func (l *listing) skipsFolderOf(base, match string) bool {
	names := strings.Split(match, "/")
	for i, name := range names {
		path := vfs.Join(base, names[:i+1]...)
		if l.Skip != nil && strings.Contains(name, "=") && (i+1 < len(names) || l.isFolder(path)) && l.Skip(path, name) {
			return true
		}
	}
	return false
}

func (l *listing) isFolder(path string) bool {
	info, err := l.vfs.Stat(path)
	return err == nil && info.IsDir()
}

// addGlob takes what path matches. missing says why it is not the name of a file.
func (l *listing) addGlob(path string, recursive bool, missing error) error {
	base, pattern, isGlob := l.vfs.SplitGlob(path)
	// What is missing may be part of a change that a crash has left half done.
	if err := l.watch.after(tableFolder(base)); err != nil {
		return err
	}
	if !isGlob {
		return FileError(path, missing)
	}
	recursive = recursive || strings.Contains(pattern, "**")
	var passed []string
	matches, err := l.vfs.Matches(base, pattern, func(path string) { passed = append(passed, path) })
	if err := l.watch.afterGlob(passed); err != nil {
		return err
	}
	if errors.Is(err, doublestar.ErrBadPattern) {
		return FileError(path, errors.New("no such file, and not a valid glob: check its brackets and braces"))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return FileError(pathErr.Path, err)
	}
	if err != nil {
		return FileError(path, err)
	}
	found := len(matches)
	matches = slices.DeleteFunc(matches, func(match vfs.Match) bool { return hiddenFrom(pattern, match.Name) })
	switch {
	case found == 0:
		return FileError(path, errors.New("the glob matches no file"))
	case len(matches) == 0:
		return FileError(path, errors.New("the glob matches only hidden names, which start with _ or .; spell out that first character to read them"))
	}
	for _, match := range matches {
		if l.skipsFolderOf(base, match.Name) {
			continue
		}
		folder := vfs.Dir(vfs.Join(base, match.Name))
		if err := cmp.Or(l.watch.after(tableFolder(folder)), l.refuseTable(folder)); err != nil {
			return err
		}
		if err := l.add(vfs.Join(base, match.Name), match.Entry, recursive, nil); err != nil {
			return err
		}
	}
	return nil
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
