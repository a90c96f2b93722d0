package sqlsink

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"iter"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
)

// One statement has at most so many arguments, and about so many bytes.
const (
	batchArguments = 999
	batchBytes     = 1 << 20
)

// encodedRows calls visit with the values of each row, until it returns an error.
type encodedRows func(visit func([]driver.Value) error) error

// writeRows adds rows to the table, in tx.
func writeRows[T any](ctx context.Context, c *connection, tx *sql.Tx, t *table, rows iter.Seq[T]) error {
	e, err := t.newRowEncoder(reflect.TypeFor[T]())
	if err != nil {
		return connector.Permanent(err)
	}
	return t.write(ctx, c, tx, func(visit func([]driver.Value) error) error {
		var row T
		for row = range rows {
			values, err := e.encode(batch.RefOf(&row))
			if err != nil {
				return err
			}
			if err := visit(values); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *table) write(ctx context.Context, c *connection, tx *sql.Tx, rows encodedRows) error {
	_, isPgx := c.pool.Driver().(*stdlib.Driver)
	into := c.quoteTable(t.name) + " (" + c.quoteList(namesOf(t.columns)) + ")"
	if isPgx && t.takesCopy && !t.isUpsert() {
		return copyRows(ctx, c, tx, into, rows)
	}
	if c.dialect == mysql {
		if err := prepareMySQLInserts(ctx, tx, t); err != nil {
			return err
		}
	}
	if t.takesTurns {
		if err := takeTurn(ctx, tx, t.name); err != nil {
			return err
		}
	}
	b := batcher{
		dialect:    c.dialect,
		tx:         tx,
		isPgx:      isPgx,
		prefix:     insertInto(c.dialect, into) + " VALUES ",
		suffix:     t.onConflict(c.dialect),
		width:      len(t.columns),
		statements: map[int]*sql.Stmt{},
	}
	err := rows(func(row []driver.Value) error { return b.add(ctx, row) })
	if err == nil {
		err = b.flush(ctx)
	}
	return t.explainOtherKey(err)
}

// insertInto returns the start of a statement, for a table's name and its list of columns.
func insertInto(d dialect, into string) string {
	if d == postgres { // an identity column takes the rows' values, as it does from COPY
		return "INSERT INTO " + into + " OVERRIDING SYSTEM VALUE"
	}
	return "INSERT INTO " + into
}

// batcher inserts many rows with each statement.
type batcher struct {
	dialect
	tx             *sql.Tx
	isPgx          bool
	prefix, suffix string            // of the statement, around its tuples
	width          int               // of a row
	statements     map[int]*sql.Stmt // by their number of arguments; they end with tx

	arguments []any
	bytes     int
}

func (b *batcher) add(ctx context.Context, row []driver.Value) error {
	for _, value := range row {
		if b.isPgx && value != nil { // it passes text on to a column of any type, but not a number
			value = postgresText(value)
		}
		switch v := value.(type) {
		case string:
			b.bytes += len(v)
		case []byte:
			b.bytes += len(v)
			value = bytes.Clone(v) // its maker may reuse it
		}
		b.arguments = append(b.arguments, value)
	}
	if len(b.arguments)+b.width <= batchArguments && b.bytes < batchBytes {
		return nil
	}
	return b.flush(ctx)
}

func (b *batcher) flush(ctx context.Context) (err error) {
	arguments := b.arguments
	b.arguments, b.bytes = b.arguments[:0], 0
	n := len(arguments)
	if n == 0 {
		return nil
	}
	if b.dialect == postgres { // a prepared statement would outlive the transaction in a pooler's session
		_, err = b.tx.ExecContext(ctx, b.statement(n), arguments...)
		return err
	}
	if b.statements[n] == nil {
		if b.statements[n], err = b.tx.PrepareContext(ctx, b.statement(n)); err != nil {
			return err
		}
	}
	_, err = b.statements[n].ExecContext(ctx, arguments...)
	return err
}

// statement returns the one that has a number of arguments.
func (b *batcher) statement(arguments int) string {
	var tuples []string
	for first := 1; first <= arguments; first += b.width {
		tuples = append(tuples, b.tuple(first, b.width))
	}
	return b.prefix + strings.Join(tuples, ", ") + b.suffix
}
