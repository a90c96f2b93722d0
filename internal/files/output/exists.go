package output

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/flint/flint/connector"
)

// existsError is that of a plain save whose path is taken.
type existsError struct {
	holds string // what an overwrite would delete; empty if the path is no folder
}

func (e existsError) Error() string {
	if e.holds == "" {
		return "it already exists; remove it, or choose another name"
	}
	return "it already exists. To add rows to it, pass flint.Append(loadID). To replace only the key=value folders that " +
		"this job writes, pass format.ReplaceFolders(). flint.Overwrite() would delete all that it holds: " + e.holds
}

func (existsError) Unwrap() error { return fs.ErrExist }

// folderExists returns the error for a folder, with an account of what is in it.
func folderExists(ctx context.Context, system connector.FileSystem, folder string) error {
	entries, err := system.ReadDir(ctx, folder)
	if err != nil {
		return existsError{}
	}
	var folders, files []string
	for _, entry := range entries {
		switch {
		case isColumnFolder(entry), entry.IsDir() && !isHidden(entry.Name()):
			folders = append(folders, entry.Name())
		case !isHidden(entry.Name()):
			files = append(files, entry.Name())
		}
	}
	holds := append(describe(folders, "folder"), describe(files, "file")...)
	if len(holds) == 0 {
		return existsError{holds: "no rows at present"}
	}
	return existsError{holds: strings.Join(holds, ", and ")}
}

func describe(names []string, noun string) []string {
	switch len(names) {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("the %s %q", noun, names[0])}
	}
	return []string{fmt.Sprintf("%d %ss, from %q to %q", len(names), noun, names[0], names[len(names)-1])}
}
