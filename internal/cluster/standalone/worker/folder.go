package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/cluster/standalone/store"
)

// ErrFolderTaken is the error for a folder that another worker has.
var ErrFolderTaken = errors.New("another worker uses it: give this one its own --work-dir")

// Folder is a worker's own folder. It has each application's logs under its id, programs in
// flint-files, and all that ends with the worker in flint-scratch.
type Folder struct {
	path string
	lock *os.File
}

// OpenFolder takes a folder for as long as the process lives, or until Close.
func OpenFolder(path string) (f *Folder, err error) {
	f = new(Folder)
	if f.path, err = filepath.Abs(path); err == nil {
		err = os.MkdirAll(f.path, 0o700)
	}
	if err == nil {
		f.lock, err = os.Open(f.path)
	}
	if err == nil && syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		err = errors.Join(ErrFolderTaken, f.lock.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("the work folder %s: %w", path, err)
	}
	_ = os.RemoveAll(f.scratch()) // what a loss of power left; a killed worker's janitor may be at it too
	return f, nil
}

// Close lets another worker take the folder.
func (f *Folder) Close() error { return f.lock.Close() }

func (f *Folder) scratch() string    { return filepath.Join(f.path, "flint-scratch") }
func (f *Folder) files() store.Store { return store.Store(filepath.Join(f.path, "flint-files")) }

func (f *Folder) log(application string, process int64) string {
	return filepath.Join(f.path, application, fmt.Sprint(process, ".log"))
}

// processKey names an executor or a run of a driver.
type processKey struct {
	application string
	id          int64
}

// logs returns the processes whose logs are kept, which may be from before this worker's start.
func (f *Folder) logs() (kept []processKey) {
	applications, _ := os.ReadDir(f.path) // what cannot be listed is not offered
	for _, application := range applications {
		if !api.IsID(application.Name()) {
			continue
		}
		files, _ := os.ReadDir(filepath.Join(f.path, application.Name()))
		for _, file := range files {
			number, isLog := strings.CutSuffix(file.Name(), ".log")
			if id, err := strconv.ParseInt(number, 10, 64); isLog && err == nil {
				kept = append(kept, processKey{application.Name(), id})
			}
		}
	}
	return kept
}

// pruneLogs keeps those of the running applications, and of the latest others.
func (f *Folder) pruneLogs(running map[string]bool, keep int, lifetime time.Duration) {
	entries, _ := os.ReadDir(f.path) // what cannot be listed or removed stays
	var ended []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !running[entry.Name()] && api.IsID(entry.Name()) {
			ended = append(ended, info)
		}
	}
	slices.SortFunc(ended, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range ended {
		if i >= keep || time.Since(info.ModTime()) > lifetime {
			_ = os.RemoveAll(filepath.Join(f.path, info.Name()))
		}
	}
}
