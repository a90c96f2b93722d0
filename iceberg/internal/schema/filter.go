package schema

import (
	"slices"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/parquetio"
	"github.com/flint/flint/internal/files/table"
)

var operations = map[string]ice.Operation{
	"<": ice.OpLT, "<=": ice.OpLTEQ, ">": ice.OpGT, ">=": ice.OpGTEQ, "=": ice.OpEQ, "==": ice.OpEQ,
}

// Filter returns an expression, in the names of a schema, that holds for at least the rows that meet the tests. It
// leaves out a test that Iceberg might judge in another way than Flint, since the tasks test each row anyway.
//
// history has all of the table's schemas. exact says that no test was left out.
func Filter(tests []*table.Test, s *ice.Schema, history []*ice.Schema) (all ice.BooleanExpression, exact bool) {
	all, exact = ice.AlwaysTrue{}, true
	for _, test := range tests {
		if one := predicate(test, s); one != nil && !wasWidened(test.Column.Shape.Stored, history) {
			all = ice.NewAnd(all, one)
		} else {
			exact = false
		}
	}
	return all, exact
}

// wasWidened reports whether a column has had two types, as an int that became a long has. The library cannot read the
// bounds from before such a change.
func wasWidened(column *columns.Stored, history []*ice.Schema) bool {
	return slices.ContainsFunc(history, func(s *ice.Schema) bool {
		field, found := s.FindFieldByID(column.ID)
		return found && stored(field, ice.MappedField{}).Type != column.Type
	})
}

func predicate(test *table.Test, s *ice.Schema) ice.BooleanExpression {
	shape := test.Column.Shape.Unwrapped()
	name, _ := s.FindColumnName(shape.Stored.ID)
	field, found := s.FindFieldByName(name)
	// A field that is tagged optional is zero in the files that lack its column, where Iceberg sees a null.
	mayBeZero := test.Column.Has("optional") && !test.Column.Shape.Wraps()
	if !found || field.ID != shape.Stored.ID || mayBeZero || !sameOrder(shape) || len(test.Values) == 0 {
		return nil
	}
	encode, err := parquetio.ValueEncoder(shape)
	if err != nil {
		return nil
	}
	literals := make([]ice.Literal, len(test.Values))
	for i, p := range test.Values {
		value, err := encode(p)
		if err != nil || isRounded(shape, p) {
			return nil
		}
		literals[i] = Literal(shape.Stored, value)
	}
	if operation, compares := operations[test.Operator]; compares {
		return ice.LiteralPredicate(operation, ice.Reference(name), literals[0])
	}
	return ice.SetPredicate(ice.OpIn, ice.Reference(name), literals)
}

// sameOrder reports whether a field's values are in the order of the column's that they come from.
func sameOrder(s *columns.Shape) bool {
	switch s.Stored.Type {
	case columns.StoredDecimal:
		return s.IsNumber() && s.Kind != columns.Float
	case columns.StoredUUID, columns.StoredFixed, columns.StoredBinary: // on which writers have disagreed
		return false
	}
	return s.Kind != columns.Text
}

// isRounded reports whether a time is finer than its column.
func isRounded(s *columns.Shape, p batch.Ref) bool {
	switch {
	case s.Kind == columns.Time && s.Stored.Type == columns.StoredDate:
		t := batch.As[time.Time](p)
		_, offset := t.Zone()
		return offset != 0 || !t.Equal(t.Truncate(24*time.Hour))
	case s.Kind == columns.Time:
		return batch.As[time.Time](p).Nanosecond()%int(time.Microsecond) != 0
	case s.Stored.Type == columns.StoredTime:
		return *batch.As[time.Duration](p)%time.Microsecond != 0
	}
	return false
}
