// Package sqlsink writes an RDD to a SQL database with each row exactly once, and reads a query in parallel.
//
// A partition's rows commit together with a marker in the table flint_transactions, under the load's id.
// So a retry, a speculative copy or a crash adds nothing twice, and running the program again with the
// same id adds only what is missing. If the rows or their partitions have changed, the load is refused.
// Other readers see each partition as it commits, and not the whole load at once.
//
// It works with PostgreSQL, whose driver "pgx" it registers, and with MySQL, MariaDB and SQLite,
// whose drivers the program imports. An exported field is a column, named by its tag `db:"order_id"` or as
// the field is. Names match whatever their letter case and underscores. As in package format, a
// [flint.Optional] can be null, and a decimal.Decimal, an int64 with the option scale and a civil.Date keep their values.
// A slice is an array or JSON, and a time.Duration is an interval. A field that its column cannot hold is refused by
// name before a row is read or written.
//
// The driver and the tasks wait for a database that is down, for as long as flint.sql.outageTimeout says.
package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/flint/flint"
)

// Database is the arguments of [sql.Open]. Unlike a connection, it can travel to tasks.
type Database struct {
	Driver string // "pgx", "postgres", "mysql", "sqlite" or "sqlite3"
	Source string
}

// ErrChanged is wrapped by the error of a load whose id was used before for other rows, partitions or another table.
var ErrChanged = errors.New("the load's id was used for other rows")

// Insert adds the rows to a table, which must exist. Its name may follow a schema's and a point.
func Insert[T any](ctx context.Context, rows flint.RDD[T], db Database, table, loadID string) error {
	return flint.Write(ctx, rows, tableLoad[T]("sqlsink.Insert", db, table, loadID, nil))
}

// Upsert is [Insert], except that a row whose key the table has already updates that row. Columns with no field
// keep their values. key names the columns of the table's primary key, or of one of its unique indexes.
//
// It shuffles the rows by their key. If a key is null, or if two rows have the same key and differ, the load is
// refused before a row is written. A partition that has committed is never written again, so running a load
// once more does not undo what later loads have changed.
func Upsert[T any](ctx context.Context, rows flint.RDD[T], db Database, table, loadID string, key ...string) error {
	fields, err := keyFields(reflect.TypeFor[T](), key)
	if err != nil {
		return fmt.Errorf("sqlsink.Upsert into %s: %w", table, err)
	}
	arranged, err := arrangeByKey(ctx, rows, fields)
	if err != nil {
		return err
	}
	l := tableLoad[T]("sqlsink.Upsert", db, table, loadID, fields)
	l.checkRows = func(ctx context.Context) error {
		_, err := arranged.Count(ctx) // the write then reads the same shuffle
		return err
	}
	return flint.Write(ctx, arranged, l)
}

func tableLoad[T any](name string, db Database, tableName, loadID string, key []int) *load[T] {
	return &load[T]{name: name, loader: loader[T]{db: db, id: loadID, table: &table{name: tableName, key: key}}}
}

// Exec calls f for each partition that the load lacks, inside the transaction that records it.
// f must not commit. It may run again after a failure, but what it did in tx then was rolled back.
// In MySQL, a statement that would commit, such as TRUNCATE or CREATE TABLE, is refused.
func Exec[T any](
	ctx context.Context,
	rows flint.RDD[T],
	db Database,
	loadID string,
	f func(ctx context.Context, tx *sql.Tx, rows iter.Seq[T]) error,
) error {
	return flint.Write(ctx, rows, &load[T]{name: "sqlsink.Exec", loader: loader[T]{db: db, id: loadID, exec: f}})
}

// Prune removes the markers of the loads that last committed before a time, and returns how many there were.
// After that, such a load's id is as new.
func Prune(ctx context.Context, db Database, before time.Time) (markers int64, err error) {
	err = db.withConnection(ctx, nil, func(c *connection) (err error) {
		if err := c.prepareMarkers(ctx); err != nil {
			return err
		}
		markers, err = c.prune(ctx, before)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("sqlsink: prune %s: %w", markerTable, err)
	}
	return markers, nil
}
