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
	roots func() ([]string, error)

	mu   sync.Mutex
	made map[int][]string
}

// create returns the path for a new file of a shuffle. spread picks the disk.
func (f *folders) create(shuffle int, spread int64, name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.made[shuffle] == nil {
		roots, err := f.roots()
		if err != nil {
			return "", err
		}
		dirs := make([]string, len(roots))
		for i, root := range roots {
			dirs[i] = filepath.Join(root, fmt.Sprintf("shuffle_%d", shuffle))
			if err := os.Mkdir(dirs[i], 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
				return "", frame.ExplainWrite(err)
			}
		}
		f.made[shuffle] = dirs
	}
	return pick(f.made[shuffle], spread, name), nil
}

// find returns the path that create gave.
func (f *folders) find(shuffle int, spread int64, name string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.made[shuffle] == nil {
		return "", fmt.Errorf("shuffle %d: %w", shuffle, fs.ErrNotExist)
	}
	return pick(f.made[shuffle], spread, name), nil
}

func pick(dirs []string, spread int64, name string) string {
	return filepath.Join(dirs[uint64(spread)%uint64(len(dirs))], name)
}

func (f *folders) shuffles() []int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.made))
}

func (f *folders) remove(shuffle int) error {
	f.mu.Lock()
	dirs := f.made[shuffle]
	delete(f.made, shuffle)
	f.mu.Unlock()
	var errs []error
	for _, dir := range dirs {
		errs = append(errs, os.RemoveAll(dir))
	}
	return errors.Join(errs...)
}
