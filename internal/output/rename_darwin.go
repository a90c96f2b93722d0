package output

import "golang.org/x/sys/unix"

// renameExclusive renames from to a name that must not exist.
func renameExclusive(from, to string) error {
	return unix.RenamexNp(from, to, unix.RENAME_EXCL)
}
