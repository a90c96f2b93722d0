package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/vfs"
)

// SuccessName is the empty file that a folder has while no save is changing it.
const SuccessName = "_SUCCESS"

// finish carries out an entry. Others may be doing the same, and may have gone on to later entries.
func (j Journal) finish(number int64) error {
	text, err := j.Files.ReadFile(j.entryPath(number))
	if err != nil || len(text) == 0 {
		return err
	}
	change, err := parse(string(text))
	if err != nil {
		return err
	}
	system, folder, err := j.Files.System(j.Folder)
	if err != nil {
		return err
	}
	s := steps{Change: change, ctx: j.Files.Context, system: system, folder: folder}
	if err := s.run(); err != nil {
		return err
	}
	for _, name := range []string{change.Load, SuccessName} {
		if name == "" {
			continue
		}
		if err := j.Files.WriteFile(vfs.Join(j.Folder, name), nil); err != nil {
			return err
		}
	}
	if err := j.Files.WriteFile(j.entryPath(number), nil); err != nil {
		return err
	}
	if change.Staged != "" {
		_ = system.RemoveAll(s.ctx, s.path(change.Staged)) // it is hidden, and a later save sweeps it up
	}
	return nil
}

// steps moves a change's files.
type steps struct {
	Change
	ctx    context.Context
	system connector.FileSystem
	folder string
}

func (s steps) path(names ...string) string { return path.Join(s.folder, path.Join(names...)) }

func (s steps) run() error {
	if err := s.system.RemoveAll(s.ctx, s.path(SuccessName)); err != nil {
		return err
	}
	if uploads, ok := s.system.(connector.UploadSystem); ok {
		return s.complete(uploads)
	}
	if folders, ok := s.system.(connector.FolderSystem); ok {
		return s.rename(folders)
	}
	return errors.New("its file system cannot be written")
}

// complete adds before it removes. A bucket's rules may drop an upload that waits too long, and the old parts must
// then still be there.
func (s steps) complete(system connector.UploadSystem) error {
	err := vfs.Each(s.Add, func(part Part) error {
		return s.unlessThere(part, system.Complete(s.ctx, s.path(part.Name), part.Ticket))
	})
	if err != nil {
		return err
	}
	return vfs.Each(s.Remove, func(name string) error { return system.RemoveAll(s.ctx, s.path(name)) })
}

// rename removes before it adds, so that no listing ever has both an old part and a new one.
func (s steps) rename(system connector.FolderSystem) error {
	err := vfs.Each(s.Add, func(part Part) error {
		_, err := system.Stat(s.ctx, s.path(s.Staged, part.Ticket))
		return s.unlessThere(part, err)
	})
	if err != nil {
		return err
	}
	for i, name := range s.Remove {
		// An old part goes into the staged folder, which ends with the change. So a process that has fallen far behind
		// cannot remove a newer file of the same name.
		err := system.Rename(s.ctx, s.path(name), s.path(s.Staged, fmt.Sprint("old-", i)))
		if err == nil {
			continue
		}
		if _, statErr := system.Stat(s.ctx, s.path(name)); !errors.Is(statErr, fs.ErrNotExist) {
			return fmt.Errorf("remove %s: %w", name, err)
		}
	}
	err = vfs.Each(s.Add, func(part Part) error {
		if err := system.MkdirAll(s.ctx, path.Dir(s.path(part.Name))); err != nil {
			return err
		}
		return s.unlessThere(part, system.Rename(s.ctx, s.path(s.Staged, part.Ticket), s.path(part.Name)))
	})
	if err == nil {
		s.removeEmptied(system)
	}
	return err
}

// unlessThere returns the error of a step for a part, unless that part is in its place already.
func (s steps) unlessThere(part Part, err error) error {
	if err == nil {
		return nil
	}
	if _, statErr := s.system.Stat(s.ctx, s.path(part.Name)); statErr == nil {
		return nil
	}
	return fmt.Errorf("add %s: %w", part.Name, err)
}

// removeEmptied removes the folders that the change has left with no parts.
func (s steps) removeEmptied(system connector.FolderSystem) {
	seen := map[string]bool{}
	for _, part := range s.Add {
		seen[path.Dir(part.Name)] = true
	}
	for _, name := range s.Remove {
		folder := path.Dir(name)
		if seen[folder] {
			continue
		}
		seen[folder] = true
		for folder != "." && system.Remove(s.ctx, s.path(folder)) == nil {
			folder = path.Dir(folder)
		}
	}
}
