package format_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestAPanicNamesTheFileOfItsRow(t *testing.T) {
	type row struct{ N int }
	sc := local(t)
	for name, f := range map[string]struct {
		save func(context.Context, flint.RDD[row], string, ...flint.Option) error
		read func(*flint.Context, string, ...flint.Option) flint.RDD[row]
	}{
		"csv": {csv.Save[row], csv.Read[row]}, "jsonl": {jsonl.Save[row], jsonl.Read[row]}, "parquet": {parquet.Save[row], parquet.Read[row]},
	} {
		dir := filepath.Join(t.TempDir(), name)
		proctest.Must(t, f.save(t.Context(), flint.Parallelize(sc, []row{{0}, {1}, {2}}, flint.Partitions(3)), dir))
		files, err := filepath.Glob(filepath.Join(dir, "part-*"))
		if err != nil || len(files) != 3 {
			t.Fatalf("saved %q, %v", files, err)
		}
		numbers := flint.Map(f.read(sc, dir, flint.Partitions(1)).Coalesce(1), func(r row) int { return r.N })
		for bad, file := range files {
			_, err := flint.Map(numbers, func(n int) int { return 1 / (n - bad) }).Count(t.Context())
			if want := "divide by zero (while reading " + file + ")"; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
