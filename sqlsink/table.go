package sqlsink

import (
	"context"
	"database/sql/driver"
	"fmt"
	"reflect"
	"strings"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// table is where Insert or Upsert writes. The driver inspects it, and it then travels to tasks.
type table struct {
	name string
	key  []int // the fields of an upsert's key, by their places among the columns

	// These are set by inspect.
	columns    []*column // one for each field
	takesCopy  bool      // PostgreSQL's COPY can write it
	takesTurns bool      // its partitions must be written one at a time; see takeTurn
}

func (t *table) isUpsert() bool { return len(t.key) > 0 }

func (t *table) keyNames() []string {
	names := make([]string, len(t.key))
	for i, at := range t.key {
		names[i] = t.columns[at].name
	}
	return names
}

// target returns what a marker says of the table, so that a load's id is not reused for another write.
func (t *table) target() string {
	if t.isUpsert() {
		return fmt.Sprintf("%s by (%s)", t.name, strings.Join(t.keyNames(), ", "))
	}
	return t.name
}

// inspect learns the table's columns, and refuses a table that rows of the type cannot be written to.
func (t *table) inspect(ctx context.Context, c *connection, rowType reflect.Type) error {
	shape, err := columns.ShapeOf(rowType, tag)
	if err != nil {
		return err
	}
	err = c.read(ctx, func(q querier) (err error) {
		if t.columns, err = c.describe(ctx, q, c.quoteTable(t.name), shape.Fields); err != nil {
			return err
		}
		if c.dialect == mysql {
			keepSessionZone(t.columns, shape.Fields)
		}
		return t.inspectStorage(ctx, c.dialect, q)
	})
	if err == nil {
		_, err = t.newRowEncoder(rowType)
	}
	if err != nil {
		return fmt.Errorf("the table %s: %w", t.name, err)
	}
	return nil
}

func (t *table) inspectStorage(ctx context.Context, d dialect, q querier) (err error) {
	switch d {
	case postgres:
		if err := checkMoney(ctx, q, t.columns); err != nil {
			return err
		}
		t.takesCopy, err = takesCopy(ctx, q, d.quoteTable(t.name))
	case mysql:
		err = checkEngine(ctx, q, t.name)
	}
	if err != nil || !t.isUpsert() {
		return err
	}
	if d == mysql {
		return t.checkMySQLKey(ctx, q)
	}
	return t.checkConflictTarget(ctx, d, q)
}

// rowEncoder turns rows into their columns' values.
type rowEncoder struct {
	fields   []columns.Column
	columns  []*column
	encoders []encoder
	values   []driver.Value
}

func (t *table) newRowEncoder(rowType reflect.Type) (*rowEncoder, error) {
	shape, err := columns.ShapeOf(rowType, tag)
	if err != nil {
		return nil, err
	}
	e := &rowEncoder{fields: shape.Fields, columns: t.columns, values: make([]driver.Value, len(t.columns))}
	for i, field := range shape.Fields {
		encode, err := t.columns[i].encoder(field.Shape)
		if err != nil {
			return nil, err
		}
		e.encoders = append(e.encoders, encode)
	}
	return e, nil
}

// encode returns a row's values, which are valid until the next row is read.
func (e *rowEncoder) encode(row batch.Ref) ([]driver.Value, error) {
	for i, encode := range e.encoders {
		var err error
		if e.values[i], err = encode(e.fields[i].In(row)); err != nil {
			return nil, connector.Permanent(fmt.Errorf("%v: %w", e.columns[i], err))
		}
	}
	return e.values, nil
}
