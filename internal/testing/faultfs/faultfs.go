// Package faultfs has file systems on a temporary folder whose every call a test can watch, delay or fail. They work
// in the test's own process only.
package faultfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/vfs"
)

const scheme = "faultfs"

var systems sync.Map

func init() {
	connector.Register(connector.Scheme{Name: scheme, Open: func(name string, _ connector.Settings) (connector.FileSystem, error) {
		found, _ := systems.Load(name)
		system, ok := found.(connector.FileSystem)
		if !ok {
			return nil, fs.ErrNotExist
		}
		return system, nil
	}})
}

// Call is one call of a file system.
type Call struct {
	Op, Path string
	Changes  bool
}

// Hook stands in for each call, which it makes by calling do.
type Hook func(call Call, do func() error) error

// System is one file system.
type System struct {
	URL  string // of its root
	Dir  string // that has its files
	hook atomic.Pointer[Hook]
}

// Folders returns a system that renames, as HDFS does.
func Folders(t testing.TB) *System { return Serve(t, strings.ToLower(rand.Text()), t.TempDir()) }

// Serve is Folders for a given name and folder.
func Serve(t testing.TB, name, dir string) *System {
	s := &System{URL: scheme + "://" + name, Dir: dir}
	systems.Store(name, folders{common{s}})
	t.Cleanup(func() { systems.Delete(name) })
	return s
}

// Uploads returns a system that completes uploads, as S3 does.
func Uploads(t testing.TB) *System {
	s := Folders(t)
	systems.Store(strings.TrimPrefix(s.URL, scheme+"://"), &uploads{common: common{s}, waiting: t.TempDir()})
	return s
}

// Each runs a subtest on each kind of system.
func Each(t *testing.T, test func(t *testing.T, newSystem func() *System)) {
	t.Run("folders", func(t *testing.T) { test(t, func() *System { return Folders(t) }) })
	t.Run("uploads", func(t *testing.T) { test(t, func() *System { return Uploads(t) }) })
}

// SetHook sets the hook, or with nil removes it.
func (s *System) SetHook(hook Hook) { s.hook.Store(&hook) }

// ErrDown is the error of the calls that DieAfter fails. It is permanent, so that no test waits for retries.
var ErrDown = connector.Permanent(errors.New("the process is as good as dead"))

// DieAfter has the nth change from now take effect, and then has it and all later calls fail. To the files, that is as
// if the process had been killed. The func that it returns ends this, and reports whether it came to that.
func (s *System) DieAfter(n int) (revive func() (died bool)) { return s.FailAfter(n, ErrDown) }

// FailAfter is DieAfter with another error.
func (s *System) FailAfter(n int, failure error) (revive func() (died bool)) {
	var mu sync.Mutex
	s.SetHook(func(call Call, do func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if n <= 0 {
			return failure
		}
		err := do()
		if call.Changes {
			n--
		}
		if n == 0 {
			return failure
		}
		return err
	})
	return func() bool {
		s.SetHook(nil)
		mu.Lock()
		defer mu.Unlock()
		return n <= 0
	}
}

// Once runs a func just before the first call that matches, with no hook in place.
func (s *System) Once(matches func(Call) bool, meanwhile func()) {
	var ran atomic.Bool
	s.SetHook(func(call Call, do func() error) error {
		if matches(call) && ran.CompareAndSwap(false, true) {
			s.SetHook(nil)
			meanwhile()
		}
		return do()
	})
}

func (s *System) call(call Call, do func(local string) error) error {
	run := func() error { return do(s.Dir + call.Path) }
	if hook := s.hook.Load(); hook != nil && *hook != nil {
		return (*hook)(call, run)
	}
	return run()
}

func (s *System) change(op, path string, do func(local string) error) error {
	return s.call(Call{Op: op, Path: path, Changes: true}, do)
}

func look[T any](s *System, op, path string, do func(local string) (T, error)) (result T, err error) {
	err = s.call(Call{Op: op, Path: path}, func(local string) (err error) {
		result, err = do(local)
		return err
	})
	return result, err
}

type common struct{ *System }

func (c common) Stat(_ context.Context, p string) (fs.FileInfo, error) {
	return look(c.System, "stat", p, os.Stat)
}

func (c common) ReadDir(_ context.Context, p string) ([]fs.DirEntry, error) {
	return look(c.System, "list", p, os.ReadDir)
}

func (c common) Open(_ context.Context, p string) (connector.File, error) {
	return look(c.System, "open", p, os.Open)
}

func (c common) RemoveAll(_ context.Context, p string) error {
	return c.change("remove", p, os.RemoveAll)
}

type folders struct{ common }

func (f folders) Remove(_ context.Context, p string) error { return f.change("remove", p, os.Remove) }

func (f folders) MkdirAll(ctx context.Context, p string) error {
	return f.call(Call{Op: "mkdir", Path: p}, func(local string) error { return vfs.Local{}.MkdirAll(ctx, local) })
}

func (f folders) Create(ctx context.Context, p string) (connector.FileWriter, error) {
	return look(f.System, "create", p, func(local string) (connector.FileWriter, error) { return vfs.Local{}.Create(ctx, local) })
}

func (f folders) Rename(ctx context.Context, from, to string) error {
	return f.change("publish", to, func(local string) error { return vfs.Local{}.Rename(ctx, f.Dir+from, local) })
}

func (f folders) Replace(_ context.Context, from, to string) error {
	return f.change("replace", to, func(local string) error { return os.Rename(f.Dir+from, local) })
}

type uploads struct {
	common
	waiting string
	paths   sync.Map // of the uploads, by ticket
}

type upload struct {
	*os.File
	closed func() error
}

func (u upload) Abort()       { u.File.Close() }
func (u upload) Close() error { return errors.Join(u.File.Close(), u.closed()) }

func (u *uploads) begin(p string) (*os.File, error) {
	return look(u.System, "create", p, func(string) (*os.File, error) { return os.CreateTemp(u.waiting, "") })
}

func moveIn(from, to string, move func(from, to string) error) error {
	if err := os.MkdirAll(path.Dir(to), 0o700); err != nil {
		return err
	}
	return move(from, to)
}

func (u *uploads) Create(_ context.Context, p string) (connector.FileWriter, error) {
	file, err := u.begin(p)
	return upload{file, func() error {
		return u.change("replace", p, func(local string) error { return moveIn(file.Name(), local, os.Rename) })
	}}, err
}

func (u *uploads) Upload(_ context.Context, p string) (connector.FileWriter, func() string, error) {
	file, err := u.begin(p)
	if err != nil {
		return nil, nil, err
	}
	u.paths.Store(file.Name(), p)
	return upload{file, func() error { return nil }}, file.Name, nil
}

func (u *uploads) Complete(_ context.Context, p, ticket string) error {
	return u.change("complete", p, func(local string) error { return moveIn(ticket, local, os.Rename) })
}

func (u *uploads) AbortUploads(_ context.Context, folder string, match func(string) bool) error {
	return u.change("abort", folder, func(string) error {
		for ticket, p := range u.paths.Range {
			if strings.HasPrefix(p.(string), folder+"/") && match(p.(string)) {
				os.Remove(ticket.(string))
			}
		}
		return nil
	})
}

func (u *uploads) WriteNew(_ context.Context, p string, content []byte) error {
	return u.change("publish", p, func(local string) error {
		staged := path.Join(u.waiting, rand.Text())
		if err := os.WriteFile(staged, content, 0o600); err != nil {
			return err
		}
		return moveIn(staged, local, os.Link)
	})
}
