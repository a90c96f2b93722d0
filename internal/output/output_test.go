package output

import (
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
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t testing.TB, path string) *Job {
	t.Helper()
	job, err := Begin(path)
	check(t, err)
	return job
}

func openPart(t testing.TB, job *Job, partition int, attempt int64, lines ...string) *Part {
	t.Helper()
	part, err := CreatePart(job.Staging(), partition, attempt)
	check(t, err)
	for _, line := range lines {
		check(t, part.WriteLine(line))
	}
	return part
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

func TestCommitTakesExactlyTheNamedAttempts(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	job := begin(t, "new/out/")
	long := strings.Repeat("x", 3*bufferSize)
	check(t, openPart(t, job, 0, 1, "loser").Close())
	check(t, openPart(t, job, 1, 3).Close())
	winner := openPart(t, job, 0, 2, "a", "", long)
	_, err := winner.Write([]byte("é\n"))
	check(t, errors.Join(err, winner.Close()))
	winner.Discard()
	late := openPart(t, job, 1, 4, long)
	if _, err := os.Lstat("new/out"); err == nil || !strings.HasPrefix(filepath.Base(job.Staging()), ".") {
		t.Errorf("the save shows before its commit, in %s", job.Staging())
	}

	check(t, job.Commit([]int64{2, 3}))

	check(t, late.WriteLine(long))
	if late.Close() == nil {
		t.Error("a part was closed after the commit")
	}
	check(t, job.Abort())
	text := "a\n\n" + long + "\né\n"
	wantTree(t, root, map[string]string{
		"new/": "", "new/out/": "", "new/out/_SUCCESS": "", "new/out/part-00000": text, "new/out/part-00001": "",
	})
	if winner.Bytes() != int64(len(text)) {
		t.Errorf("counted %d bytes of %d", winner.Bytes(), len(text))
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
		if _, err := Begin(path); !errors.Is(err, fs.ErrExist) || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("Begin(%q): %v", path, err)
		}
	}
	for path, phrase := range map[string]string{
		"":                                "empty",
		"s3://bucket/out":                 "not a local path",
		"file/out":                        "parent folder cannot be made",
		"a/b/" + strings.Repeat("n", 300): "too long",
	} {
		_, err := Begin(path)
		wantError(t, err, phrase)
	}
	check(t, os.Remove("link"))
	wantTree(t, root, map[string]string{"empty/": "", "file": "x"})
}

func TestAbortLeavesNothing(t *testing.T) {
	root := t.TempDir()
	job := begin(t, root+"/a/b/out")
	check(t, openPart(t, job, 0, 1, "closed").Close())
	defer openPart(t, job, 1, 2, "open").Discard()
	check(t, errors.Join(job.Abort(), job.Abort()))
	_, err := CreatePart(job.Staging(), 0, 3)
	wantError(t, err, "the save has ended")
	wantError(t, job.Commit(nil), "staging folder")
	wantTree(t, root, nil)
}

func TestCommitRefusesAnUnfinishedPart(t *testing.T) {
	root := t.TempDir()
	job := begin(t, root+"/out")
	check(t, openPart(t, job, 0, 1, "a").Close())
	defer openPart(t, job, 1, 2, "b").Discard()
	wantError(t, job.Commit([]int64{1, 2}), "partition 1 from attempt 2")
	wantTree(t, root, nil)
}

func TestFailedWriteCannotBeCommitted(t *testing.T) {
	job := begin(t, t.TempDir()+"/out")
	part := openPart(t, job, 0, 1)
	check(t, part.file.Close()) // as a full disk would, this fails the next write
	if part.WriteLine(strings.Repeat("x", 2*bufferSize)) == nil || part.Close() == nil {
		t.Error("the failure was not reported")
	}
	wantTree(t, job.Staging(), nil)
}

func TestCommitReplacesNothing(t *testing.T) {
	for name, occupy := range map[string]func(string) error{
		"out/": func(path string) error { return os.Mkdir(path, 0o755) },
		"out":  func(path string) error { return os.WriteFile(path, nil, 0o644) },
	} {
		root := t.TempDir()
		job := begin(t, root+"/out")
		check(t, errors.Join(openPart(t, job, 0, 1, "a").Close(), occupy(root+"/out")))
		if err := job.Commit([]int64{1}); !errors.Is(err, fs.ErrExist) {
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
				part, err := CreatePart(job.Staging(), 0, 100+attempts.Add(1))
				running()
				if err != nil || part.WriteLine("late") != nil || part.Close() != nil {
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
		check(t, openPart(t, job, 0, 1, "a").Close())
		wait := startLateAttempts(job)
		var want map[string]string
		if round%2 == 0 {
			want = map[string]string{"out/": "", "out/_SUCCESS": "", "out/part-00000": "a\n"}
			check(t, job.Commit([]int64{1}))
		} else {
			check(t, job.Abort())
		}
		wait()
		wantTree(t, root, want)
	}
}

func BenchmarkWriteLine(b *testing.B) {
	line := strings.Repeat("x", 99)
	part := openPart(b, begin(b, b.TempDir()+"/out"), 0, 1)
	defer part.Discard()
	b.SetBytes(100)
	for b.Loop() {
		if err := part.WriteLine(line); err != nil {
			b.Fatal(err)
		}
	}
}
