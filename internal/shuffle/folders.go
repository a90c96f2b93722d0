package shuffle

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/flint/flint/internal/frame"
)

// folders gives each shuffle a folder on every scratch disk, so that removing a shuffle needs no list of its files.
type folders struct {
	roots  func() ([]string, error)
	shared bool // others make folders there too

	mu   sync.Mutex
	made map[int]disks
}

// disks is a shuffle's folder on each scratch disk.
type disks []string

// path returns where a file lies. spread picks the disk.
func (d disks) path(spread int64, name string) string {
	return filepath.Join(d[uint64(spread)%uint64(len(d))], name)
}

func (f *folders) of(shuffle int) (disks, error) {
	roots, err := f.roots()
	dirs := make(disks, len(roots))
	for i, root := range roots {
		dirs[i] = filepath.Join(root, fmt.Sprintf("shuffle_%d", shuffle))
	}
	return dirs, err
}

// create makes a shuffle's folders. It looks each time, so that a map task can rerun after they were deleted.
func (f *folders) create(shuffle int) (disks, error) {
	dirs, err := f.of(shuffle)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.made[shuffle] = dirs
	for _, dir := range dirs {
		if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, frame.ExplainWrite(err)
		}
	}
	return dirs, nil
}

// find returns the folders that create gave.
func (f *folders) find(shuffle int) (disks, error) {
	if f.shared {
		return f.of(shuffle)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.made[shuffle] == nil {
		return nil, fmt.Errorf("shuffle %d: %w", shuffle, fs.ErrNotExist)
	}
	return f.made[shuffle], nil
}

func (f *folders) shuffles() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.made))
}

func (f *folders) remove(shuffle int) error {
	dirs, _ := f.find(shuffle) // there may be none
	f.mu.Lock()
	delete(f.made, shuffle)
	f.mu.Unlock()
	var errs []error
	for _, dir := range dirs {
		errs = append(errs, os.RemoveAll(dir))
	}
	return errors.Join(errs...)
}
