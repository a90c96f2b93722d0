package output

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t testing.TB, path string) *Job {
	t.Helper()
	job, err := Begin(files, path, false)
	check(t, err)
	return job
}

// wantTree compares all that is under root. A folder's name ends in a slash.
func wantTree(t *testing.T, root string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir():
			got[name+"/"] = ""
		default:
			var content []byte
			content, err = os.ReadFile(filepath.Join(root, name))
			got[name] = string(content)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %.40q, want %.40q", got, want)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

func TestNoPartitions(t *testing.T) {
	root := t.TempDir()
	check(t, begin(t, root+"/out").Commit(nil))
	wantTree(t, root, map[string]string{"out/": "", "out/_SUCCESS": ""})
}

func TestPartNamesSortByPartition(t *testing.T) {
	got := []string{partName(99_999, 100_000), partName(7, 100_001), partName(99_999, 100_001), partName(100_000, 100_001)}
	if want := []string{"part-99999", "part-000007", "part-099999", "part-100000"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestBeginRefuses(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	check(t, errors.Join(os.Mkdir("empty", 0o755), os.WriteFile("file", []byte("x"), 0o644), os.Symlink("gone", "link")))
	for _, path := range []string{"empty", "file", "link", ".", "/"} {
		if _, err := Begin(files, path, false); !errors.Is(err, fs.ErrExist) || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("Begin(%q): %v", path, err)
		}
	}
	for path, phrase := range map[string]string{
		"":                                "empty",
		"s3://bucket/out":                 "flint/storage/s3",
		"hdfs:/out":                       "flint/storage/hdfs",
		"file/out":                        "parent folder cannot be made",
		"a/b/" + strings.Repeat("n", 300): "too long",
	} {
		_, err := Begin(files, path, false)
		wantError(t, err, phrase)
	}
	check(t, os.Remove("link"))
	wantTree(t, root, map[string]string{"empty/": "", "file": "x"})
}

func TestCommitReplacesNothing(t *testing.T) {
	for name, occupy := range map[string]func(string) error{
		"out/": func(path string) error { return os.Mkdir(path, 0o755) },
		"out":  func(path string) error { return os.WriteFile(path, nil, 0o644) },
	} {
		root := t.TempDir()
		job := begin(t, root+"/out")
		receipts := write(t, job, 0, 1, "a")
		check(t, occupy(root+"/out"))
		if err := job.Commit(receipts); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s: got %v", name, err)
		}
		wantTree(t, root, map[string]string{name: ""})
	}
}

// startLateAttempts keeps making parts until the job ends.
func startLateAttempts(job *Job) (wait func()) {
	var started, stopped sync.WaitGroup
	var attempts atomic.Int64
	for range 4 {
		started.Add(1)
		stopped.Go(func() {
			running := sync.OnceFunc(started.Done)
			for {
				_, err := try(job, 0, 100+attempts.Add(1), "late")
				running()
				if err != nil {
					return
				}
			}
		})
	}
	started.Wait()
	return stopped.Wait
}

func TestLateAttemptsChangeNothing(t *testing.T) {
	for round := range 20 {
		root := t.TempDir()
		job := begin(t, root+"/out")
		receipts := write(t, job, 0, 1, "a")
		wait := startLateAttempts(job)
		var want map[string]string
		if round%2 == 0 {
			want = map[string]string{"out/": "", "out/_SUCCESS": "", "out/part-00000": "a\n"}
			check(t, job.Commit(receipts))
		} else {
			check(t, job.Abort())
		}
		wait()
		wantTree(t, root, want)
	}
}

var files = vfs.Files{Context: context.Background(), Settings: new(conf.Settings)}

func try(job *Job, partition int, id int64, line string) ([]Receipt, error) {
	a := Attempt{Files: files, Target: job.Target, Partition: partition, Partitions: 2, ID: id}
	err := a.Write("", "", "", func(part *Part) error { return part.WriteLine(line) })
	return a.Receipts, err
}

func write(t *testing.T, job *Job, partition int, id int64, line string) []Receipt {
	receipts, err := try(job, partition, id, line)
	check(t, err)
	return receipts
}

func TestCommitTakesExactlyTheNamedAttempts(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	job, long := begin(t, "new/out/"), strings.Repeat("x", 3*bufferSize)
	write(t, job, 0, 1, "loser")
	receipts := append(write(t, job, 0, 2, long), write(t, job, 1, 3, "b")...)
	if _, err := os.Lstat("new/out"); err == nil || !strings.HasPrefix(filepath.Base(job.Folder), ".") {
		t.Errorf("the save shows before its commit, in %s", job.Folder)
	}
	check(t, errors.Join(job.Commit(receipts), job.Abort()))
	wantTree(t, root, map[string]string{"new/": "", "new/out/": "", "new/out/_SUCCESS": "", "new/out/part-00000": long + "\n", "new/out/part-00001": "b\n"})
}

func TestAbortLeavesNothing(t *testing.T) {
	root := t.TempDir()
	job := begin(t, root+"/a/b/out")
	write(t, job, 0, 1, "closed")
	check(t, errors.Join(job.Abort(), job.Abort()))
	_, err := try(job, 0, 3, "late")
	wantError(t, err, "the save has ended")
	wantError(t, job.Commit(nil), "staging folder")
	wantTree(t, root, nil)
}

func TestOverwriteTakesOnlyWhatASaveWrote(t *testing.T) {
	for name, saved := range map[string]bool{
		"part-00000": true, "part-r-00001.gz": true, ".part-00000-1f-c000.snappy.parquet.crc": true, "._SUCCESS.crc": true, "_temporary/0/a": true, "_metadata": true, "day=1/part-00000": true,
		"notes.txt": false, "__init__.py": false, "_posts/first.md": false, "part-list.xlsx": false, "part-1-intro.md": false, "_delta_log/0.json": false, "day=1/_config.yml": false,
	} {
		out := filepath.Join(t.TempDir(), "out")
		check(t, errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(out, name)), 0o755), os.WriteFile(filepath.Join(out, name), nil, 0o644)))
		if _, err := Begin(files, out, true); saved && err != nil || !saved && (err == nil || !strings.Contains(err.Error(), "no save wrote")) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
