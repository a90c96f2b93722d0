package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint/internal/files/columns"
)

// columnKind groups the column types that take and give values in the same way.
type columnKind uint8

const (
	// otherColumn is a type that the server parses from text and prints as text, such as inet, a range or an enum.
	otherColumn columnKind = iota
	// opaqueColumn is an otherColumn that would misread a number, such as a time with a zone.
	opaqueColumn
	dynamicColumn // SQLite's, which hold a value of any type
	textColumn
	binaryColumn
	jsonColumn
	boolColumn
	integerColumn
	yearColumn
	bitColumn // MySQL's, which is a number
	decimalColumn
	moneyColumn
	float32Column
	float64Column
	dateColumn
	dateTimeColumn // a date and a time of day, in no zone
	instantColumn  // timestamptz, and MySQL's TIMESTAMP
	clockColumn    // TIME
	intervalColumn
	arrayColumn
)

// column is what Flint knows of a column of a table or a query. It travels to tasks.
type column struct {
	dialect  dialect
	name     string
	typeName string
	kind     columnKind

	scale    int // the digits after the point, if hasScale
	hasScale bool
	maxBytes int     // of a type that cuts longer text short in silence, or else 0
	element  *column // of an array
	times    mysqlTimes
}

func (c *column) String() string { return fmt.Sprintf("the column %s (%s)", c.name, c.typeName) }

func (c *column) is(kinds ...columnKind) bool { return slices.Contains(kinds, c.kind) }

func (c *column) isNumber() bool {
	return c.is(integerColumn, decimalColumn, moneyColumn, float32Column, float64Column)
}

func (c *column) hasDate() bool { return c.is(dateColumn, dateTimeColumn, instantColumn) }

// holds reports whether a field of a kind comes back from the column as it went in.
func (c *column) holds(field columns.Kind) bool {
	if c.is(dynamicColumn, textColumn, binaryColumn) {
		return field != columns.Other
	}
	switch field {
	case columns.String, columns.Bytes, columns.Text: // the server parses and prints them
		return true
	case columns.Bool, columns.Int, columns.Uint:
		return c.isNumber() || c.is(boolColumn, bitColumn, yearColumn, jsonColumn, otherColumn)
	case columns.Float:
		return c.isNumber() || c.is(jsonColumn, otherColumn)
	case columns.Decimal, columns.Scaled: // MySQL keeps a fraction in JSON as a float
		return c.isNumber() || c.is(otherColumn) || c.is(jsonColumn) && c.dialect == postgres
	case columns.Time, columns.Date:
		return c.hasDate()
	case columns.Duration:
		return c.isNumber() || c.is(intervalColumn, clockColumn, jsonColumn)
	case columns.ByteArray:
		return c.is(otherColumn)
	case columns.List:
		return c.is(arrayColumn, jsonColumn)
	case columns.Map, columns.Struct:
		return c.is(jsonColumn)
	}
	return false
}

// mismatch is the error for a field whose type the column does not hold.
func (c *column) mismatch(field reflect.Type) error {
	advice := "a string"
	switch {
	case c.isNumber():
		advice = "a number or a decimal.Decimal"
	case c.hasDate():
		advice = "a time.Time or a civil.Date"
	case c.is(intervalColumn, clockColumn):
		advice = "a time.Duration or a string"
	case c.is(arrayColumn):
		advice = "a slice or a string"
	case c.is(boolColumn):
		advice = "a bool"
	case c.is(bitColumn, yearColumn):
		advice = "an integer"
	}
	return fmt.Errorf("%v does not go with a field of type %v; use %s", c, field, advice)
}

// plainShape chooses between the text of a type with MarshalText, and the number or bytes that it is made of.
// A level of logging is a number in an integer column and a word in an enum, and a net.IP is text in an inet.
func (c *column) plainShape(s *columns.Shape) *columns.Shape {
	if s.Kind != columns.Text {
		return s
	}
	switch s.Elem.Kind {
	case columns.String:
		return s.Elem
	case columns.Bool, columns.Int, columns.Uint, columns.Float:
		if c.holds(s.Elem.Kind) && !c.is(otherColumn) {
			return s.Elem
		}
	case columns.Bytes:
		if c.is(binaryColumn, dynamicColumn) {
			return s.Elem
		}
	}
	return s
}

// isFlintsOwn reports whether a field means to Flint what it does in files, whatever methods it has for package sql.
func isFlintsOwn(s *columns.Shape) bool {
	return s.Kind == columns.Date || s.Kind == columns.Decimal || s.Kind == columns.Scaled
}

var (
	timeType     = reflect.TypeFor[time.Time]()
	dateTimeType = reflect.TypeFor[civil.DateTime]()
)

// maxDimensions is PostgreSQL's limit for arrays. It also ends the descent into a slice that holds itself.
const maxDimensions = 6

// describe returns the columns of a quoted table or a subquery that the fields stand for, in the fields' order.
func (c *connection) describe(ctx context.Context, q querier, from string, fields []columns.Column) ([]*column, error) {
	types, err := columnTypes(ctx, q, from)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.Name()
	}
	described := make([]*column, len(fields))
	for i, field := range fields {
		at, err := field.Find(names)
		if err != nil {
			return nil, err
		}
		if at < 0 {
			return nil, fmt.Errorf("it has no column %s; it has %s", field.Name, strings.Join(names, ", "))
		}
		described[i] = &column{dialect: c.dialect, name: names[at], typeName: types[at].DatabaseTypeName()}
		switch c.dialect {
		case mysql:
			described[i].setMySQLType(types[at], c.times)
		case sqlite:
			described[i].setSQLiteType()
		}
	}
	if c.dialect == postgres {
		err = setPostgresTypes(ctx, q, from, described)
	}
	return described, err
}

func columnTypes(ctx context.Context, q querier, from string) ([]*sql.ColumnType, error) {
	rows, err := q.QueryContext(ctx, "SELECT * FROM "+from+" WHERE 1 = 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	return types, rows.Err()
}

func namesOf(all []*column) []string {
	names := make([]string, len(all))
	for i, c := range all {
		names[i] = c.name
	}
	return names
}
