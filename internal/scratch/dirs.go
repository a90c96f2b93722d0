package scratch

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Dirs returns a function that gives a private, tracked folder under each parent.
// It makes them when it is first called, and tries again after a failure.
func (j *Janitor) Dirs(parents []string) func() ([]string, error) {
	var mu sync.Mutex
	var made []string
	return func() ([]string, error) {
		mu.Lock()
		defer mu.Unlock()
		for _, parent := range parents[len(made):] {
			dir, err := j.makeDir(parent)
			if err != nil {
				return nil, fmt.Errorf("make a scratch folder in %s (set spark.local.dir to use another place): %w", parent, err)
			}
			made = append(made, dir)
		}
		return slices.Clone(made), nil
	}
}

func (j *Janitor) makeDir(parent string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(parent, "flint-"+rand.Text()[:16]))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	untrack, err := j.Track(dir) // first, so that at no moment the folder exists unguarded
	if err != nil {
		return "", err
	}
	if err := j.mkdirIfOpen(dir); err != nil {
		untrack()
		return "", err
	}
	return dir, nil
}

func (j *Janitor) mkdirIfOpen(dir string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return errClosed
	}
	return os.Mkdir(dir, 0o700)
}
