package table

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// Where is the conditions that a row must all meet.
type Where struct{ Conditions []Condition }

// Condition compares a column with values, which are kept as text until the column's type is known.
type Condition struct {
	Column, Operator string
	Values           []string
}

// outcomes has, for each operator, whether it holds for a column that is less than the value, equal and greater.
var outcomes = map[string][3]bool{
	"=": {false, true, false}, "==": {false, true, false}, "in": {false, true, false},
	"<": {true, false, false}, "<=": {true, true, false},
	">": {false, false, true}, ">=": {false, true, true},
}

// NewCondition takes a batch of values of one shape.
func NewCondition(column, operator string, shape *columns.Shape, values batch.Batch) (Condition, error) {
	c := Condition{Column: column, Operator: operator}
	if _, known := outcomes[operator]; !known {
		return c, fmt.Errorf(`the operator is %q; write one of "=", "<", "<=", ">", ">=" and "in"`, operator)
	}
	if operator != "in" && values.Len != 1 {
		return c, fmt.Errorf(`%q takes one value, and has %d; use "in" for several`, operator, values.Len)
	}
	printer, err := columns.Spelling{}.Printer(shape)
	for i := 0; i < values.Len && err == nil; i++ {
		if shape.IsAbsent(values.Ref(i)) {
			return c, errors.New("a null matches no row; use Filter to find nulls")
		}
		var text []byte
		text, err = printer(nil, values.Ref(i))
		c.Values = append(c.Values, string(text))
	}
	return c, err
}

// Test is a condition on a column of one struct.
type Test struct {
	Index  int // of the column
	Column columns.Column
	// Operator and Values are the condition's. The values are of the column's Unwrapped shape, and in order.
	Operator string
	Values   []batch.Ref

	compare              func(a, b batch.Ref) int
	less, equal, greater bool
}

// Bind finds the conditions' columns in a struct.
func (w Where) Bind(row *columns.Shape) (tests []*Test, err error) {
	names := columns.Names(row.Fields)
	for _, c := range w.Conditions {
		i, _ := columns.Column{Name: c.Column}.Find(names)
		if i < 0 {
			return nil, fmt.Errorf("format.Where needs a field for the %s", columns.Missing(c.Column, names))
		}
		test, err := c.bind(i, row.Fields[i])
		if err != nil {
			return nil, fmt.Errorf("format.Where on column %s: %w", c.Column, err)
		}
		tests = append(tests, test)
	}
	return tests, nil
}

func (c Condition) bind(index int, column columns.Column) (*Test, error) {
	shape, holds := column.Shape.Unwrapped(), outcomes[c.Operator]
	t := &Test{Index: index, Column: column, Operator: c.Operator, compare: shape.Comparer()}
	t.less, t.equal, t.greater = holds[0], holds[1], holds[2]
	parse, err := columns.Spelling{}.Parser(shape)
	if err != nil || t.compare == nil {
		return nil, fmt.Errorf("a %v has no known order; use Filter", shape)
	}
	for _, text := range c.Values {
		value := shape.Type.New()
		if err := parse(text, value); err != nil {
			return nil, fmt.Errorf("the value %.100q: %w", text, err)
		}
		if t.compare(value, value) != columns.Unordered {
			t.Values = append(t.Values, value)
		}
	}
	slices.SortFunc(t.Values, t.compare)
	return t, nil
}

// Holds tests the column's field at p. A null or a NaN meets no condition.
func (t *Test) Holds(p batch.Ref) bool {
	shape := t.Column.Shape
	if shape.IsAbsent(p) {
		return false
	}
	p = shape.Unwrap(p)
	if len(t.Values) != 1 {
		_, found := slices.BinarySearchFunc(t.Values, p, t.compare)
		return found
	}
	order := t.compare(p, t.Values[0])
	return order == -1 && t.less || order == 0 && t.equal || order == 1 && t.greater
}

// MayHoldWithin reports whether it holds for any value from least to most, which are of the column's Unwrapped shape.
func (t *Test) MayHoldWithin(least, most batch.Ref) bool {
	if t.compare(least, most) > 0 { // a NaN, or a writer that had another order
		return true
	}
	return slices.ContainsFunc(t.Values, func(value batch.Ref) bool {
		low, high := t.compare(least, value), t.compare(most, value)
		return t.less && low < 0 || t.greater && high > 0 || t.equal && low <= 0 && high >= 0
	})
}

// excludes reports whether a folder's name shows that the test fails for all rows below it.
func (t *Test) excludes(name string) bool {
	folder := folderFor(name, t.Column)
	return folder != nil && folder.Err == nil && !t.Holds(folder.Value)
}
