package sqlsink

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// Query makes an RDD of a query's rows. Each partition reads an even range of key, a column of whole
// numbers, which should have an index. Rows whose key is null are in the first. It takes [flint.Partitions].
//
// Each task has its own connection and snapshot, so the rows' keys must not change while they are read.
func Query[T any](sc *flint.Context, db Database, query, key string, opts ...flint.Option) flint.RDD[T] {
	source := querySource[T]{db: db, from: "(" + strings.TrimRight(query, "; \t\r\n") + "\n) AS flint_query", key: key}
	source.optionsErr = flint.ApplyOptions(opts, &source.options)
	return flint.Read(sc, source)
}

// querySource is a connector.Source whose splits are queries.
type querySource[T any] struct {
	db         Database
	from, key  string
	options    connector.ReadOptions
	optionsErr error
}

func (querySource[T]) Name() string { return "sqlsink.Query" }

func (s querySource[T]) Plan(ctx context.Context, job connector.ReadJob) (connector.ReadPlan[T, string], error) {
	planned := connector.ReadPlan[T, string]{Repeatability: connector.AnyOrder}
	shape, shapeErr := columns.ShapeOf(reflect.TypeFor[T](), tag)
	if err := errors.Join(s.optionsErr, shapeErr); err != nil {
		return planned, err
	}
	var query rangedQuery
	err := s.db.withConnection(ctx, job.Settings, func(c *connection) error {
		return c.read(ctx, func(q querier) (err error) {
			query, err = c.planQuery(ctx, q, s.from, s.key, shape)
			return err
		})
	})
	if err != nil {
		return planned, err
	}
	planned.Reader = queryReader[T]{s.db, query.columns}
	for _, part := range query.split(cmp.Or(s.options.Partitions, job.Parallelism)) {
		planned.Splits = append(planned.Splits, connector.Split[string]{Value: part})
	}
	return planned, nil
}

// rangedQuery is a query with the range of its key.
type rangedQuery struct {
	text        string    // which a WHERE can follow
	columns     []*column // that it selects, one for each field
	key         string    // quoted
	least, most *big.Int  // an unsigned key may not fit an int64
}

func (c *connection) planQuery(ctx context.Context, q querier, from, key string, row *columns.Shape) (rangedQuery, error) {
	described, err := c.describe(ctx, q, from, append([]columns.Column{{Name: key}}, row.Fields...))
	if err != nil {
		return rangedQuery{}, fmt.Errorf("the query: %w", err)
	}
	query := rangedQuery{columns: described[1:], key: c.quote(described[0].name)}
	selections := make([]string, len(row.Fields))
	for i, field := range row.Fields {
		if _, err := query.columns[i].decoder(field.Shape); err != nil {
			return query, fmt.Errorf("the query: %w", err)
		}
		selections[i] = query.columns[i].selection(field.Shape)
	}
	query.text = "SELECT " + strings.Join(selections, ", ") + " FROM " + from

	var least, most any
	err = q.QueryRowContext(ctx, fmt.Sprintf("SELECT MIN(%s), MAX(%[1]s) FROM %s", query.key, from)).Scan(&least, &most)
	if err == nil {
		query.least, err = c.keyBound(least)
	}
	if err == nil {
		query.most, err = c.keyBound(most)
	}
	if err != nil {
		return query, fmt.Errorf("the key %s, which must be of whole numbers: %w", key, err)
	}
	return query, nil
}

// keyBound reads the least or greatest key. It is 0 if there is none.
func (d dialect) keyBound(value any) (*big.Int, error) {
	if value == nil {
		return new(big.Int), nil
	}
	if _, isText := value.(string); isText && d == sqlite { // it would compare the bounds as text, and the ranges would overlap
		return nil, errors.New("it holds text; CAST it AS INTEGER in the query")
	}
	bound, isWhole := new(big.Int).SetString(asText(value), 10)
	if !isWhole {
		return nil, fmt.Errorf("it holds %.100q", asText(value))
	}
	return bound, nil
}

// split leaves the first and last range open, so that together the n queries have every row.
func (r rangedQuery) split(n int) []string {
	width := new(big.Int).Sub(r.most, r.least)
	width.Abs(width) // MySQL finds the bounds of digits in text by their spelling
	bound := func(i int) *big.Int {
		b := new(big.Int).Mul(width, big.NewInt(int64(i)))
		b.Quo(b, big.NewInt(int64(n)))
		return b.Add(b, r.least)
	}
	queries := make([]string, n)
	for i := range queries {
		switch {
		case n == 1:
			queries[i] = r.text
		case i == 0:
			queries[i] = fmt.Sprintf("%s WHERE %s <= %d OR %[2]s IS NULL", r.text, r.key, bound(1))
		case i == n-1:
			queries[i] = fmt.Sprintf("%s WHERE %s > %d", r.text, r.key, bound(i))
		default:
			queries[i] = fmt.Sprintf("%s WHERE %s > %d AND %[2]s <= %[4]d", r.text, r.key, bound(i), bound(i+1))
		}
	}
	return queries
}

type queryReader[T any] struct {
	db      Database
	columns []*column
}

func (r queryReader[T]) Read(ctx context.Context, task *connector.Task, query string, yield func(T) bool) error {
	var row, zero T
	scanners, err := newScanners(reflect.TypeFor[T](), batch.RefOf(&row), r.columns)
	if err != nil {
		return connector.Permanent(err)
	}
	c, err := r.db.connect(ctx, task.Settings)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.checkNotWriting(ctx); err != nil {
		return err
	}
	err = c.scanRows(ctx, query, scanners, func() bool {
		read := row
		row = zero
		return yield(read)
	})
	return classify(r.db.nameOutage(ctx, err))
}

// errEnough ends a query whose other rows are not wanted.
var errEnough = errors.New("no more rows are wanted")

// scanRows runs a query, and calls next after the scanners have taken each row, until it returns false.
func (c *connection) scanRows(ctx context.Context, query string, scanners []any, next func() bool) error {
	scan := func(rows *sql.Rows) error {
		if err := rows.Scan(scanners...); err != nil {
			if bad, isBad := errors.AsType[*valueError](err); isBad {
				return connector.Permanent(bad)
			}
			return cmp.Or(rows.Err(), err)
		}
		if !next() {
			return errEnough
		}
		return nil
	}
	err := c.read(ctx, func(q querier) error {
		if c.dialect != mysql {
			return queryAll(ctx, q, query, nil, scan)
		}
		// Only a prepared statement gets its values in binary. As text, a FLOAT has just six digits.
		statement, err := c.PrepareContext(ctx, query)
		if err != nil {
			return err
		}
		defer statement.Close()
		rows, err := statement.QueryContext(ctx)
		if err != nil {
			return err
		}
		return scanAll(rows, scan)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// newScanners returns what Rows.Scan needs to fill the row at p, which must be zero before each call.
func newScanners(rowType reflect.Type, p batch.Ref, from []*column) ([]any, error) {
	shape, err := columns.ShapeOf(rowType, tag)
	if err != nil {
		return nil, err
	}
	scanners := make([]any, len(from))
	for i, field := range shape.Fields {
		decode, err := from[i].decoder(field.Shape)
		if err != nil {
			return nil, err
		}
		scanners[i] = &fieldScanner{from[i], decode, field.In(p)}
	}
	return scanners, nil
}

type fieldScanner struct {
	column *column
	decode decoder
	field  batch.Ref
}

// Scan implements sql.Scanner.
func (s *fieldScanner) Scan(value any) error {
	err := s.decode(value, s.field)
	switch {
	case err == nil:
		return nil
	case value == nil:
		return &valueError{fmt.Errorf("%v: %w", s.column, err)}
	}
	return &valueError{fmt.Errorf("%v: %.100q: %w", s.column, asText(value), err)}
}

// valueError says that a value does not fit its field.
type valueError struct{ error }

func (e *valueError) Unwrap() error { return e.error }
