package flint_test

import (
	"database/sql"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
)

// wantShown checks the lines that Show prints, but for its rules.
func wantShown[T any](t *testing.T, r flint.RDD[T], n int, want ...string) {
	t.Helper()
	stdout, file := os.Stdout, must(os.Create(filepath.Join(t.TempDir(), "shown")))
	defer file.Close()
	os.Stdout = file
	err := flint.Show(ctx, r, n)
	os.Stdout = stdout
	var lines []string
	for line := range strings.Lines(string(must(os.ReadFile(file.Name())))) {
		if !strings.HasPrefix(line, "+-") {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	if shown := strings.Join(lines, "\n"); err != nil || shown != strings.Join(want, "\n") {
		t.Errorf("got %v and\n%s", err, shown)
	}
}

func TestShowSaysWhetherThereAreMoreRows(t *testing.T) {
	wantShown(t, of(1, 20), 2, "| value |", "|     1 |", "|    20 |")
	wantShown(t, of(1, 20), 1, "| value |", "|     1 |", "only showing the first row")
	wantShown(t, of(1), 0, "| value |", "only showing the first 0 rows")
	wantShown(t, flint.Empty[ints](sc), 5, "| Key | Value |")
}

func TestShowMakesNullsAndPointersReadable(t *testing.T) {
	type address struct {
		City string
		zip  **int
	}
	type row struct {
		Home  *address
		Note  sql.NullString
		Any   any
		Marks []*int
	}
	wantShown(t, of(row{&address{"Oslo", new(new(150))}, sql.NullString{String: "NULL", Valid: true}, new(1.5), []*int{new(1), nil}}, row{}), 5,
		`| Home.City | Home.zip | Note   | Any  | Marks     |`,
		`| Oslo      |      150 | "NULL" | 1.5  | [1, NULL] |`,
		`| NULL      |     NULL | NULL   | NULL | []        |`)
	wantShown(t, flint.SortByKey(flint.LeftOuterJoin(sales().Filter(func(p flint.Pair[string, int]) bool { return p.Value < 3 }), colours())), 5,
		"| Key  | Value.Left | Value.Right |",
		"| fig  |          1 | purple      |",
		"| pear |          2 | NULL        |")
	wantShown(t, flint.GroupByKey(of(flint.KV(1, new("a")), flint.KV(1, (*string)(nil)))), 5,
		`| Key | Value       |`,
		`|   1 | ["a", NULL] |`)
}

func TestShowKeepsEachRowOnOneLine(t *testing.T) {
	wantShown(t, of("a\nb", "\x1b[2J", " x", "\xff", "日本", "e\u0301", "", strings.Repeat("é", 51)), 10,
		`| value                                              |`,
		`| "a\nb"                                             |`,
		`| "\x1b[2J"                                          |`,
		`| " x"                                               |`,
		`| "\xff"                                             |`,
		`| 日本                                               |`,
		"| e\u0301                                                  |",
		`|                                                    |`,
		"| "+strings.Repeat("é", 47)+"... |")
}

type link struct {
	ID   int
	Next *link
}

func (link) String() string { return "a link" }

func TestShowKnowsValuesThatPrintThemselves(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	type stamped struct {
		time.Time
		Took time.Duration
	}
	type row struct {
		stamped
		day   civil.Date
		Price decimal.Decimal
		Big   *big.Int
		Err   error
	}
	wantShown(t, of(row{stamped{noon, time.Second}, civil.DateOf(noon), must(decimal.Parse("1.50")), big.NewInt(7), errors.New("no")}), 1,
		"| Time                 | Took | day        | Price | Big | Err |",
		"| 2026-03-01T12:00:00Z | 1s   | 2026-03-01 |  1.50 | 7   | no  |")
	wantShown(t, of(civil.DateOf(noon)), 1, "| value      |", "| 2026-03-01 |")
	wantShown(t, of(link{1, &link{ID: 2}}), 1, "| ID | Next   |", "|  1 | a link |")

	type tree struct {
		Size  float64
		Bytes []byte
		Left  *tree
		Names map[string]struct{}
	}
	wantShown(t, of(tree{1e6, []byte{1, 255}, &tree{}, map[string]struct{}{"b": {}, "a": {}}}), 1,
		`|    Size | Bytes  | Left                                        | Names              |`,
		`| 1000000 | 0x01ff | {Size: 0, Bytes: 0x, Left: NULL, Names: {}} | {"a": {}, "b": {}} |`)
}
