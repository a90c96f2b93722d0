package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestMain(m *testing.M) { flinttest.Main(m) }

func TestLocalDisk(t *testing.T) { conform(t, t.TempDir(), map[string]string{}) }

// store is a folder of its own on some system.
type store struct {
	*testing.T
	files    vfs.Files
	root     string
	settings map[string]string
}

func newStore(t *testing.T, root string, settings map[string]string) store {
	settings["spark.log.level"] = "ERROR"
	parsed, err := conf.New(conf.Layer{Values: settings})
	proctest.Must(t, err)
	return store{t, vfs.Files{Context: t.Context(), Settings: parsed}, root, settings}
}

func conform(t *testing.T, root string, settings map[string]string) {
	for name, test := range map[string]func(store){
		"ranges": ranges, "listings": listings, "missing": missing, "faults": savesUnderFaults, "overwrite": overwrites, "checkpoints": checkpoints,
		"foreign": foreignFiles, "binary": binaryFiles, "tables": tables,
		"list": listsFiles, "open": opensFiles, "write": writesFiles, "atomic": writesAtomically, "rename": renamesFiles,
		"remove": removesFiles, "tasks": filesInTasks, "paths": readsSeveralPaths, "appends": appends,
		"history": historyKeepsUp,
	} {
		t.Run(name, func(t *testing.T) { test(newStore(t, root+"/"+name, settings)) })
	}
}

func (s store) put(name string, content []byte) {
	s.Helper()
	w, err := s.files.Create(s.root + "/" + name)
	proctest.Must(s, err)
	_, err = w.Write(content)
	proctest.Must(s, errors.Join(err, w.Close()))
}

func (s store) list(folder string) (names []string) {
	entries, _ := s.files.ReadDir(vfs.Join(s.root, folder))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s store) cluster() *flint.Context {
	return flinttest.NewContext(s, "local-cluster[2,1,256]", s.settings)
}

func (s store) holds(lines flint.RDD[string], count int) {
	s.Helper()
	got, err := lines.Collect(s.Context())
	want := make([]string, count)
	for i := range want {
		want[i] = fmt.Sprint(i)
	}
	if err != nil || !slices.Equal(got, want) {
		s.Errorf("got %d lines, want the numbers below %d: %v", len(got), count, err)
	}
}

func ranges(s store) {
	const name = "a b+c%20?é"
	content := make([]byte, 11<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	s.put(name, content)
	file, err := s.files.Open(s.root + "/" + name)
	proctest.Must(s, err)
	defer file.Close()
	for _, at := range []int{0, 3 << 20, 5, len(content) - 10, len(content)} {
		got := make([]byte, 3<<20)
		n, err := file.ReadAt(got, int64(at))
		if want := content[at:min(at+len(got), len(content))]; !bytes.Equal(got[:n], want) || (n < len(got)) != errors.Is(err, io.EOF) {
			s.Errorf("at %d got %d bytes, %v", at, n, err)
		}
	}
}

func listings(s store) {
	const files = 1010 // more than a page
	for i := range files {
		s.put(fmt.Sprintf("many/%04d.txt", i), fmt.Appendln(nil, i))
	}
	s.put("many/_hidden", []byte("x"))
	s.put("many.txt", nil)
	w, err := s.files.Create(s.root + "/aborted")
	proctest.Must(s, err)
	if w.Abort(); !slices.Equal(s.list(""), []string{"many", "many.txt"}) {
		s.Errorf("got %q", s.list(""))
	}
	sc := s.cluster()
	s.holds(sc.TextFile(s.root+"/many"), files)
	s.holds(sc.TextFile(s.root+"/*/00*.txt"), 100)
}

func missing(s store) {
	_, statErr := s.files.Stat(s.root + "/absent")
	_, openErr := s.files.Open(s.root + "/absent")
	_, readErr := s.cluster().TextFile(s.root + "/absent").Count(s.Context())
	for _, err := range []error{statErr, openErr, readErr} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), s.root+"/absent") {
			s.Errorf("got %v", err)
		}
	}
}

// faulty has n numbers in four partitions, and calls fault when an attempt has written its own.
func faulty(sc *flint.Context, n int64, fault func(*flint.TaskContext) error) flint.RDD[int64] {
	return flint.MapPartitions(sc.Range(0, n, 1, flint.Partitions(4)), func(tc *flint.TaskContext, in iter.Seq[int64], yield func(int64) bool) error {
		in(yield)
		return fault(tc)
	})
}

func failsForGood(tc *flint.TaskContext) error {
	if tc.Partition() == 3 {
		return flint.Permanent(errors.New("for good"))
	}
	return nil
}

func (s store) hasNoUploads() {
	s.Helper()
	if check := openUploads; check != nil && strings.HasPrefix(s.root, "s3") && check() > 0 {
		s.Errorf("%d uploads are left", check())
	}
}

// openUploads is set by the test of S3.
var openUploads func() int

func savesUnderFaults(s store) {
	s.settings["spark.speculation"], s.settings["spark.speculation.interval"] = "true", "10ms"
	defer delete(s.settings, "spark.speculation")
	sc, out := s.cluster(), s.root+"/out"
	if err := faulty(sc, 100, failsForGood).SaveAsTextFile(s.Context(), out); err == nil || len(s.list("out")) > 0 {
		s.Errorf("a failed save returned %v and left %q", err, s.list("out"))
	}
	proctest.Must(s, faulty(sc, 100_000, func(tc *flint.TaskContext) error {
		switch {
		case tc.Attempt() > 0:
		case tc.Partition() == 0:
			return errors.New("once")
		case tc.Partition() == 1:
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			time.Sleep(time.Hour)
		case tc.Partition() == 3:
			<-tc.Context().Done() // until its copy has won
		}
		return nil
	}).SaveAsTextFile(s.Context(), out))
	s.holds(sc.TextFile(out), 100_000)
	if got := fmt.Sprint(s.list(""), s.list("out")); got != "[out] [_SUCCESS part-00000 part-00001 part-00002 part-00003]" {
		s.Errorf("got %s", got)
	}
	s.hasNoUploads()
}

func overwrites(s store) {
	sc, out, ctx := s.cluster(), s.root+"/out", s.Context()
	proctest.Must(s, sc.Range(0, 50, 1, flint.Partitions(5)).SaveAsTextFile(ctx, out, flint.Compression("gzip")))
	s.put("papers/thesis.txt", []byte("0"))
	for mention, err := range map[string]error{
		"already exists": sc.Range(0, 1, 1).SaveAsTextFile(ctx, out),
		"for good":       faulty(sc, 9, failsForGood).SaveAsTextFile(ctx, out, flint.Overwrite()),
		"the job reads":  sc.TextFile(out).SaveAsTextFile(ctx, out, flint.Overwrite()),
		"thesis.txt":     sc.Range(0, 1, 1).SaveAsTextFile(ctx, s.root+"/papers", flint.Overwrite()),
	} {
		if err == nil || !strings.Contains(err.Error(), mention) {
			s.Errorf("got %v; want an error that mentions %q", err, mention)
		}
	}
	s.holds(sc.TextFile(out), 50)
	proctest.Must(s, sc.Range(0, 7, 1, flint.Partitions(2)).SaveAsTextFile(ctx, out, flint.Overwrite(), flint.Compression("zstd")))
	if s.holds(sc.TextFile(out), 7); len(s.list("out")) != 3 || s.list("out")[0] != "_SUCCESS" {
		s.Errorf("got %q", s.list("out"))
	}
}

// foreignFiles adds a file to the output between the start of an overwrite and its commit.
func foreignFiles(s store) {
	s.put("out/part-00000", []byte("0\n"))
	job, err := output.Begin(s.files, s.root+"/out", true)
	proctest.Must(s, err)
	s.put("out/notes.txt", []byte("0\n"))
	want := "[out] [notes.txt part-00000]"
	if !strings.HasPrefix(s.root, "s3") {
		if err := job.Commit(nil); err == nil || !strings.Contains(err.Error(), `"notes.txt", which no save wrote`) {
			s.Errorf("got %v", err)
		}
	} else {
		upload, err := s.files.Create(s.root + "/out/unfinished.txt")
		proctest.Must(s, err)
		proctest.Must(s, job.Commit(nil))
		proctest.Must(s, upload.Close())
		want = "[out] [_SUCCESS notes.txt unfinished.txt]"
	}
	if got := fmt.Sprint(s.list(""), s.list("out")); got != want {
		s.Errorf("got %s, want %s", got, want)
	}
}

func checkpoints(s store) {
	s.settings["spark.checkpoint.dir"] = s.root
	defer delete(s.settings, "spark.checkpoint.dir")
	numbers := flint.Map(s.cluster().Range(0, 1000, 1), func(i int64) string { return fmt.Sprint(i) })
	folder, err := numbers.Checkpoint(s.Context())
	proctest.Must(s, err)
	s.holds(flint.ReadCheckpoint[string](s.cluster(), folder), 1000)
}
