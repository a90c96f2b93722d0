package sqlsink_test

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"math"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
	"github.com/flint/flint/sqlsink"
)

// cell is a row of the table cells.
type cell[V any] struct {
	ID int64
	V  V
}

// cells tries values in a column of each type.
type cells struct {
	database
	sc *flint.Context
}

func newCells(d database) cells { return cells{d, d.local()} }

func (c cells) create(columnType string) {
	c.exec("DROP TABLE IF EXISTS cells")
	c.exec("DROP TABLE IF EXISTS flint_transactions")
	c.exec("CREATE TABLE cells (id BIGINT PRIMARY KEY, v " + columnType + ")")
}

func cellsOf[V any](c cells, values []V) flint.RDD[cell[V]] {
	rows := make([]cell[V], len(values))
	for i, v := range values {
		rows[i] = cell[V]{int64(i), v}
	}
	return flint.Parallelize(c.sc, rows, flint.Partitions(1))
}

func readCells[V any](c cells) ([]V, error) {
	rows, err := sqlsink.Query[cell[V]](c.sc, c.Database, "SELECT * FROM cells", "id", flint.Partitions(1)).Collect(c.Context())
	slices.SortFunc(rows, func(a, b cell[V]) int { return int(a.ID - b.ID) })
	var values []V
	for _, row := range rows {
		values = append(values, row.V)
	}
	return values, err
}

// trip writes values and reads them back. stored, unless it is empty, is a condition that the first must meet in
// the database's own eyes, since two mistakes can cancel out.
func trip[V any](c cells, columnType, stored string, values ...V) {
	c.Helper()
	c.create(columnType)
	check := func(how string, err error) {
		c.Helper()
		var got []V
		if err == nil {
			got, err = readCells[V](c)
		}
		if err != nil || !same(reflect.ValueOf(got), reflect.ValueOf(values)) {
			c.Errorf("%s of %T into %s: got %v, want %v: %v", how, values[0], columnType, got, values, err)
		} else if stored != "" {
			c.finds(1, "cells WHERE id = 0 AND "+stored)
		}
	}
	check("Insert", sqlsink.Insert(c.Context(), cellsOf(c, values), c.Database, "cells", "insert"))
	if c.Driver == "pgx" { // where Insert uses COPY, and so other code
		c.exec("UPDATE cells SET v = NULL")
		check("Upsert", sqlsink.Upsert(c.Context(), cellsOf(c, values), c.Database, "cells", "upsert", "id"))
	}
}

// same is reflect.DeepEqual, except that it compares times as instants, decimals by value, and NaN as itself.
func same(a, b reflect.Value) bool {
	switch x := a.Interface().(type) {
	case time.Time:
		return x.Equal(b.Interface().(time.Time))
	case sql.NullTime:
		return same(a.Field(0), b.Field(0)) && same(a.Field(1), b.Field(1))
	case decimal.Decimal:
		return x.Cmp(b.Interface().(decimal.Decimal)) == 0
	case float64:
		return x == b.Float() || math.IsNaN(x) && math.IsNaN(b.Float())
	}
	if a.Kind() != reflect.Slice || a.Len() != b.Len() || a.IsNil() != b.IsNil() {
		return reflect.DeepEqual(a.Interface(), b.Interface())
	}
	for i := range a.Len() {
		if !same(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

// refusesValue checks that the last of some values fails the load, and that none is written.
func refusesValue[V any](c cells, columnType, mention string, values ...V) {
	c.Helper()
	c.create(columnType)
	c.fails(sqlsink.Insert(c.Context(), cellsOf(c, values), c.Database, "cells", "insert"), mention)
	c.finds(0, "cells")
}

// refusesType checks that a field is refused even with no rows, in both directions.
func refusesType[V any](c cells, columnType string) {
	c.Helper()
	mention := fmt.Sprintf("does not go with a field of type %v", reflect.TypeFor[V]())
	refusesValue[V](c, columnType, mention)
	_, err := readCells[V](c)
	c.fails(err, "the column v (", mention)
}

// refusesToRead checks that a value which the database has does not become some other.
func refusesToRead[V any](c cells, columnType, literal, mention string) {
	c.Helper()
	c.create(columnType)
	c.exec("INSERT INTO cells VALUES (0, " + literal + ")")
	_, err := readCells[V](c)
	c.fails(err, "the column v (", mention)
}

type brokenValuer struct{ N int }

func (brokenValuer) Value() (driver.Value, error) { panic("a broken Valuer") }

type address struct {
	Street string
	Floors []int
}

var (
	instant = time.Date(2026, 3, 1, 12, 0, 0, 123456000, time.FixedZone("", 2*60*60)) // 10:00 in UTC
	day     = civil.Date{Year: 2026, Month: 3, Day: 5}
	someID  = [16]byte{0xa0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, '\\'}
	dec     = decimal.MustParse
)

const someIDText = "a0010203-0405-0607-0809-0a0b0c0d0e5c"

func some[V any](v V) flint.Optional[V] { return flint.Optional[V]{Value: v, Present: true} }

// commonTypes has the columns that every database has.
func commonTypes(c cells) {
	c.create("TEXT")
	err := sqlsink.Insert(c.Context(), cellsOf(c, []brokenValuer{{}}), c.Database, "cells", "insert")
	if !strings.Contains(fmt.Sprint(err), "panic: a broken Valuer") {
		c.Errorf("got %v", err)
	}
	trip[int64](c, "BIGINT", "", math.MinInt64, math.MaxInt64)
	trip(c, "BIGINT", "v = 0", some[int64](0), flint.Optional[int64]{})
	trip(c, "BIGINT", "v = 1500000000", 1500*time.Millisecond, math.MinInt64)
	trip(c, "INTEGER", "v = 4", slog.LevelWarn)
	trip(c, "INTEGER", "v = 1000000", 1e6)
	trip(c, "SMALLINT", "v = 1", true, false)
	trip(c, "BOOLEAN", "v", true, false)
	trip(c, "DOUBLE PRECISION", "", 0.1+0.2, math.MaxFloat64, 1e-300)
	trip[int64](c, "DECIMAL(30,10)", "v = 12", 12)
	trip(c, "DATE", "v = '2026-03-05'", day, civil.Date{Year: 1, Month: 1, Day: 1}, civil.Date{Year: 9999, Month: 12, Day: 31})
	trip(c, "TEXT", "LENGTH(v) > 0", "Müller", "", " \\N\t\r\n'\" ")
	trip(c, "TEXT", "", new(""), nil)
	trip[uint64](c, "TEXT", "v = '18446744073709551615'", math.MaxUint64)
	trip(c, "TEXT", "v = '12.50'", dec("12.50"))
	trip(c, "TEXT", "", instant)
	trip(c, "TEXT", "v = '2026-03-05'", day)
	trip(c, "TEXT", "v = '"+someIDText+"'", someID)
	trip(c, "TEXT", "v = '::1'", netip.IPv6Loopback())
	trip(c, "TEXT", `v = '["a","b"]'`, []string{"a", "b"}, []string{}, nil)
	trip(c, "TEXT", "", address{"High", []int{1}})
	trip(c, "TEXT", "", sql.NullString{String: "a", Valid: true}, sql.NullString{})

	refusesType[complex128](c, "TEXT")
	refusesToRead[int64](c, "BIGINT", "NULL", "flint.Optional")
	refusesToRead[int8](c, "BIGINT", "128", "does not fit int8")
	refusesToRead[uint64](c, "BIGINT", "-1", "does not fit uint64")
	refusesToRead[int64](c, "DECIMAL(4,2)", "1.5", "whole number")
}

func TestSQLiteTypes(t *testing.T) {
	c := newCells(open(t, sqlsink.Database{Driver: "sqlite", Source: filepath.Join(t.TempDir(), "db")}))
	commonTypes(c)
	trip(c, "TIMESTAMP", "datetime(v) = '2026-03-01 10:00:00'", instant)
	trip(c, "BLOB", "", []byte{0, 255}, []byte{}, nil)
	trip(c, "BLOB", "LENGTH(v) = 2", [2]byte{0, 255})
	refusesValue[uint64](c, "BIGINT", "too large for SQLite", 1, math.MaxUint64)
	refusesValue(c, "REAL", "cannot hold NaN", math.NaN())
}
