package output

import "golang.org/x/sys/unix"

// renameExclusive renames from to a name that must not exist.
func renameExclusive(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}
