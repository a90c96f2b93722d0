package parquetio

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/civil"
	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// This file has what differs when a table's schema, and not the struct, says what the columns are.

// findStored returns the child of a group that has a column's id, or in a file with no ids one of its names.
func findStored(from *node, stored *columns.Stored) (*node, error) {
	at := slices.IndexFunc(from.children, func(child *node) bool {
		if child.FieldID.Valid {
			return int(child.FieldID.V) == stored.ID
		}
		return slices.Contains(stored.Aliases, child.Name)
	})
	switch {
	case at >= 0:
		return from.children[at], nil
	case stored.HasDefault:
		return nil, fmt.Errorf("it is older than the column %s, whose initial default Flint cannot apply", stored.Name)
	}
	return nil, nil
}

// checkIDs refuses a file whose columns cannot be matched with the table's, since they would all pass for null.
func (f *file) checkIDs(table *columns.Stored) error {
	hasIDs := slices.ContainsFunc(f.root.children, func(child *node) bool { return child.FieldID.Valid })
	hasAliases := slices.ContainsFunc(table.Fields, func(column columns.Stored) bool { return len(column.Aliases) > 0 })
	if hasIDs || hasAliases {
		return nil
	}
	return errors.New("its columns have no field ids, and the table has no property schema.name-mapping.default")
}

var errRequired = errors.New("it is null, and the table requires a value")

// compileStored is compile for a column that is optional if the table says so.
func (s *shredder) compileStored(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	if !shape.Stored.Required {
		return s.optional(shape, at)
	}
	node, part, err := s.required(shape.Unwrapped(), at)
	if !shape.Wraps() { // a nil slice or map is then an empty one
		return node, part, err
	}
	return node, func(p batch.Ref, repetition int) error {
		if shape.IsNull(p) {
			return errRequired
		}
		return part(shape.Unwrap(p), repetition)
	}, err
}

// ValueEncoder returns what gives the value that a file would store for a field, which is bound to its column and is
// not null. The value is valid until the next call.
func ValueEncoder(shape *columns.Shape) (func(batch.Ref) (pq.Value, error), error) {
	s := new(shredder)
	_, encode, err := s.storedEncoder(shape, shape.Stored, new(shreddedLeaf))
	return func(p batch.Ref) (pq.Value, error) {
		s.bytes = s.bytes[:0]
		return encode(p)
	}, err
}

// storedEncoder converts a field to its column's type. A value that the column cannot hold exactly is an error.
func (s *shredder) storedEncoder(shape *columns.Shape, stored *columns.Stored, leaf *shreddedLeaf) (pq.Node, encoder, error) {
	kind, to := shape.Kind, stored.Type
	isWhole := kind == columns.Int || kind == columns.Uint || kind == columns.Duration
	isBytes := kind == columns.String || kind == columns.Bytes || kind == columns.ByteArray
	switch {
	case to == columns.StoredBoolean && kind == columns.Bool:
		node, encode := numberEncoder(shape)
		return node, encode, nil
	case (to == columns.StoredInt || to == columns.StoredLong) && isWhole:
		node, encode := integerEncoder(shape, to == columns.StoredLong)
		return node, encode, nil
	case (to == columns.StoredFloat || to == columns.StoredDouble) && kind == columns.Float:
		node, encode := floatEncoder(shape, to == columns.StoredDouble, &leaf.nans)
		return node, encode, nil
	case to == columns.StoredDecimal && (shape.IsNumber() || kind == columns.String || kind == columns.Text):
		return s.decimalEncoderOf(shape, stored.Precision, stored.Scale, leastDecimalBytes(stored.Precision))
	case to == columns.StoredString && (kind == columns.String || kind == columns.Text):
		node, encode, err := s.textEncoder(shape)
		return node, onlyUTF8(encode), err
	case (to == columns.StoredBinary || to == columns.StoredFixed || to == columns.StoredUUID) && isBytes:
		node, encode := s.bytesEncoder(shape, stored)
		return node, encode, nil
	case kind == columns.Text && shape.Elem.Kind < columns.Text:
		return s.storedEncoder(shape.Elem, stored, leaf)
	}
	if node, encode := storedTimeEncoder(shape, to); encode != nil {
		return node, encode, nil
	}
	return nil, nil, fmt.Errorf("it is of type %s, to which a field of type %v cannot be written", to, shape)
}

// onlyUTF8 refuses the text on which other readers would fail, for all of the column or the table.
func onlyUTF8(encode encoder) encoder {
	return func(p batch.Ref) (pq.Value, error) {
		value, err := encode(p)
		if err == nil && !utf8.Valid(value.ByteArray()) {
			err = fmt.Errorf("%.50q is not valid UTF-8; mend it with strings.ToValidUTF8, or use a column of bytes", value.ByteArray())
		}
		return value, err
	}
}

func integerEncoder(shape *columns.Shape, long bool) (pq.Node, encoder) {
	physical := pq.Int32Type
	if long {
		physical = pq.Int64Type
	}
	if long && shape.Kind == columns.Int && shape.Type.Size == 8 {
		return pq.Leaf(physical), func(p batch.Ref) (pq.Value, error) { return pq.Int64Value(*batch.As[int64](p)), nil }
	}
	return pq.Leaf(physical), func(p batch.Ref) (pq.Value, error) {
		n := shape.Int(p)
		if shape.Kind == columns.Uint {
			if n = int64(shape.Uint(p)); n < 0 {
				return pq.Value{}, fmt.Errorf("%d is too large for the column; use a decimal", shape.Uint(p))
			}
		}
		if long {
			return pq.Int64Value(n), nil
		}
		if n != int64(int32(n)) {
			return pq.Value{}, fmt.Errorf("%d does not fit the column, which is an int of 32 bits", n)
		}
		return pq.Int32Value(int32(n)), nil
	}
}

func floatEncoder(shape *columns.Shape, double bool, nans *int64) (pq.Node, encoder) {
	physical := pq.FloatType
	if double {
		physical = pq.DoubleType
	}
	return pq.Leaf(physical), func(p batch.Ref) (pq.Value, error) {
		f := shape.Float(p)
		if math.IsNaN(f) {
			*nans++
		} else if !double && float64(float32(f)) != f {
			return pq.Value{}, fmt.Errorf("%v has too many digits for the column, which is a float of 32 bits", f)
		}
		if double {
			return pq.DoubleValue(f), nil
		}
		return pq.FloatValue(float32(f)), nil
	}
}

// leastDecimalBytes is the width that Iceberg asks for: the least that holds so many digits and a sign.
func leastDecimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

func (s *shredder) bytesEncoder(shape *columns.Shape, stored *columns.Stored) (pq.Node, encoder) {
	bytesAt := func(p batch.Ref) []byte {
		switch shape.Kind {
		case columns.String:
			return batch.Bytes(*batch.As[string](p))
		case columns.Bytes:
			return *batch.As[[]byte](p)
		}
		return shape.Type.Memory(p)
	}
	switch {
	case stored.Type == columns.StoredBinary:
		return pq.Leaf(pq.ByteArrayType), func(p batch.Ref) (pq.Value, error) { return pq.ByteArrayValue(s.keep(bytesAt(p))), nil }
	case stored.Type == columns.StoredUUID && shape.Kind == columns.String:
		return pq.UUID(), func(p batch.Ref) (pq.Value, error) {
			id, err := uuid.ParseBytes(bytesAt(p))
			return pq.FixedLenByteArrayValue(s.keep(id[:])), err
		}
	}
	node, length := pq.UUID(), columns.UUIDSize
	if stored.Type == columns.StoredFixed {
		node, length = pq.Leaf(pq.FixedLenByteArrayType(stored.Length)), stored.Length
	}
	return node, func(p batch.Ref) (pq.Value, error) {
		value := bytesAt(p)
		if len(value) != length {
			return pq.Value{}, fmt.Errorf("it has %d bytes, and the column takes %d", len(value), length)
		}
		return pq.FixedLenByteArrayValue(s.keep(value)), nil
	}
}

// storedTimeEncoder returns no encoder unless both the field and the column are about time, and fit each other.
func storedTimeEncoder(shape *columns.Shape, to columns.StoredType) (pq.Node, encoder) {
	switch kind := shape.Kind; {
	case to == columns.StoredDate && (kind == columns.Date || kind == columns.Time && shape.Has("date")):
		return timeEncoder(shape)
	case to == columns.StoredDate && kind == columns.Time:
		return pq.Date(), func(p batch.Ref) (pq.Value, error) {
			t := batch.As[time.Time](p)
			date := civil.DateOf(t.UTC())
			if !t.Equal(date.In(time.UTC)) {
				return pq.Value{}, fmt.Errorf("%v is not midnight in UTC, and the column is a date; "+
					"tag the field `flint:\"date\"` to drop the time", t)
			}
			return dateValue(date)
		}
	case (to == columns.StoredInstant || to == columns.StoredLocalTime) && kind == columns.Time && !shape.Has("date"):
		_, encode := timeEncoder(shape)
		return pq.TimestampAdjusted(pq.Microsecond, to == columns.StoredInstant), encode
	case to == columns.StoredTime && kind == columns.Duration:
		return pq.TimeAdjusted(pq.Microsecond, false), func(p batch.Ref) (pq.Value, error) {
			d := *batch.As[time.Duration](p)
			if d < 0 || d >= secondsInDay*time.Second {
				return pq.Value{}, fmt.Errorf("%v is no time of day", d)
			}
			return pq.Int64Value(d.Microseconds()), nil
		}
	}
	return nil, nil
}
