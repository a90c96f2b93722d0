package parquetio

import (
	"fmt"
	"math"
	"math/big"
	"time"

	"cloud.google.com/go/civil"
	pq "github.com/parquet-go/parquet-go"

	"github.com/flint/flint/internal/base/decimal128"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

type encoder func(p batch.Ref) (pq.Value, error)

// keep copies a value's bytes.
func (s *shredder) keep(value []byte) []byte {
	s.bytes = append(s.bytes, value...)
	return s.bytes[len(s.bytes)-len(value):]
}

func (s *shredder) encoder(shape *columns.Shape, leaf *shreddedLeaf) (pq.Node, encoder, error) {
	if shape.Stored != nil {
		return s.storedEncoder(shape, shape.Stored, leaf)
	}
	if shape.Kind == columns.Text && shape.Has("uuid") && shape.Elem.Kind == columns.ByteArray {
		shape = shape.Elem
	}
	switch kind := shape.Kind; {
	case shape.Precision > 0, kind == columns.Decimal, kind == columns.Scaled:
		return s.decimalEncoder(shape)
	case kind == columns.Time, kind == columns.Date:
		node, encode := timeEncoder(shape)
		return node, encode, nil
	case kind == columns.String, kind == columns.Text:
		return s.textEncoder(shape)
	case kind == columns.Bytes:
		return pq.Leaf(pq.ByteArrayType), func(p batch.Ref) (pq.Value, error) {
			return pq.ByteArrayValue(s.keep(*batch.As[[]byte](p))), nil
		}, nil
	case kind == columns.ByteArray:
		node := pq.Leaf(pq.FixedLenByteArrayType(int(shape.Type.Size)))
		if shape.Has("uuid") && shape.Type.Size == columns.UUIDSize {
			node = pq.UUID()
		}
		return node, func(p batch.Ref) (pq.Value, error) {
			return pq.FixedLenByteArrayValue(s.keep(shape.Type.Memory(p))), nil
		}, nil
	case kind == columns.Bool, shape.IsNumber():
		node, encode := numberEncoder(shape)
		return node, encode, nil
	}
	return nil, nil, fmt.Errorf("a %v has no form in Parquet", shape)
}

func (s *shredder) textEncoder(shape *columns.Shape) (pq.Node, encoder, error) {
	printer, err := columns.Spelling{}.Printer(shape)
	return pq.String(), func(p batch.Ref) (_ pq.Value, err error) {
		start := len(s.bytes)
		s.bytes, err = printer(s.bytes, p)
		return pq.ByteArrayValue(s.bytes[start:]), err
	}, err
}

func numberEncoder(shape *columns.Shape) (pq.Node, encoder) {
	var node pq.Node
	wide := shape.Type.Size == 8
	switch {
	case shape.Kind == columns.Bool:
		return pq.Leaf(pq.BooleanType), func(p batch.Ref) (pq.Value, error) { return pq.BooleanValue(*batch.As[bool](p)), nil }
	case shape.Kind == columns.Float && wide:
		return pq.Leaf(pq.DoubleType), func(p batch.Ref) (pq.Value, error) { return pq.DoubleValue(*batch.As[float64](p)), nil }
	case shape.Kind == columns.Float:
		return pq.Leaf(pq.FloatType), func(p batch.Ref) (pq.Value, error) { return pq.FloatValue(*batch.As[float32](p)), nil }
	case shape.Kind == columns.Uint:
		if node = pq.Uint(shape.Bits()); !wide {
			return node, func(p batch.Ref) (pq.Value, error) { return pq.Int32Value(int32(shape.Uint(p))), nil }
		}
	default:
		if node = pq.Int(shape.Bits()); !wide {
			return node, func(p batch.Ref) (pq.Value, error) { return pq.Int32Value(int32(shape.Int(p))), nil }
		}
	}
	return node, func(p batch.Ref) (pq.Value, error) { return pq.Int64Value(*batch.As[int64](p)), nil }
}

func timeEncoder(shape *columns.Shape) (pq.Node, encoder) {
	switch {
	case shape.Kind == columns.Date:
		return pq.Date(), func(p batch.Ref) (pq.Value, error) {
			date := *batch.As[civil.Date](p)
			if !date.IsValid() {
				return pq.Value{}, fmt.Errorf("%v is no date", date)
			}
			return dateValue(date)
		}
	case shape.Has("date"):
		return pq.Date(), func(p batch.Ref) (pq.Value, error) { return dateValue(civil.DateOf(*batch.As[time.Time](p))) }
	}
	return pq.Timestamp(pq.Microsecond), func(p batch.Ref) (pq.Value, error) {
		const farthest = math.MaxInt64 / int64(time.Second/time.Microsecond)
		t := batch.As[time.Time](p)
		if seconds := t.Unix(); seconds >= farthest || seconds <= -farthest {
			return pq.Value{}, fmt.Errorf("%v is too far from 1970 for a TIMESTAMP", t)
		}
		return pq.Int64Value(t.UnixMicro()), nil
	}
}

func dateValue(date civil.Date) (pq.Value, error) {
	days := date.In(time.UTC).Unix() / secondsInDay
	if days != int64(int32(days)) {
		return pq.Value{}, fmt.Errorf("%v is too far from 1970 for a DATE", date)
	}
	return pq.Int32Value(int32(days)), nil
}

const (
	// The most digits of a decimal in each stored type.
	int32Digits, int64Digits = 9, 18
	// defaultScale is that of a Decimal with no tag, as Spark has for a BigDecimal.
	defaultScale = 18
)

// DecimalOf returns the precision and the scale with which a field is saved as a decimal.
func DecimalOf(shape *columns.Shape) (precision, scale int) {
	switch {
	case shape.Precision > 0:
		return shape.Precision, shape.Scale
	case shape.Kind == columns.Scaled:
		return int64Digits, shape.Unit
	}
	return decimal128.MaxDigits, defaultScale
}

// decimalBytes is the bytes that the digits of any decimal fit.
const decimalBytes = 16

func (s *shredder) decimalEncoder(shape *columns.Shape) (pq.Node, encoder, error) {
	precision, scale := DecimalOf(shape)
	return s.decimalEncoderOf(shape, precision, scale, decimalBytes)
}

// decimalEncoderOf stores a decimal that is too large for an integer in width bytes.
func (s *shredder) decimalEncoderOf(shape *columns.Shape, precision, scale, width int) (pq.Node, encoder, error) {
	physical := pq.FixedLenByteArrayType(width)
	if precision <= int32Digits {
		physical = pq.Int32Type
	} else if precision <= int64Digits {
		physical = pq.Int64Type
	}
	printer, err := columns.Spelling{}.Printer(shape)
	numberAt := numberGetter(shape, printer)
	return pq.Decimal(scale, precision, physical), func(p batch.Ref) (pq.Value, error) {
		number, isNumber := numberAt(p)
		number, exact := number.Rescale(scale)
		switch {
		case !isNumber || !exact || !number.Fits(precision):
			text, _ := printer(nil, p)
			return pq.Value{}, fmt.Errorf("%.50q does not fit decimal(%d:%d) exactly; round it, or tag the field with a wider one",
				text, precision, scale)
		case precision <= int32Digits:
			return pq.Int32Value(int32(number.Lo)), nil
		case precision <= int64Digits:
			return pq.Int64Value(int64(number.Lo)), nil
		}
		s.bytes = number.AppendBytes(s.bytes)
		return pq.FixedLenByteArrayValue(s.bytes[len(s.bytes)-width:]), nil
	}, err
}

// numberGetter reads any other type than Flint's own through its text.
func numberGetter(shape *columns.Shape, printer columns.Printer) func(batch.Ref) (decimal128.Number, bool) {
	if shape.Kind == columns.Decimal || shape.Kind == columns.Scaled {
		return func(p batch.Ref) (decimal128.Number, bool) { return shape.Number(p), true }
	}
	var text []byte
	return func(p batch.Ref) (number decimal128.Number, ok bool) {
		var err error
		if text, err = printer(text[:0], p); err != nil {
			return number, false
		}
		if number, err = decimal128.Parse(string(text)); err == nil {
			return number, true
		}
		fraction, ok := new(big.Rat).SetString(string(text)) // such as the 1/8 of a big.Rat
		if !ok {
			return number, false
		}
		digits, exact := fraction.FloatPrec()
		number, err = decimal128.Parse(fraction.FloatString(digits))
		return number, exact && err == nil
	}
}
