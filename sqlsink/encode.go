package sqlsink

import (
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint/internal/base/decimal128"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// encoder returns the field at p as its column takes it. A server refuses most values that do not fit. An encoder
// refuses the rest, which the server would change in silence.
type encoder func(p batch.Ref) (driver.Value, error)

var valuerType = reflect.TypeFor[driver.Valuer]()

// hasValueMethod reports whether a field says itself what it is to a database.
func hasValueMethod(s *columns.Shape) bool {
	if s.Kind == columns.Optional || isFlintsOwn(s.Unwrapped()) {
		return false
	}
	if s.Kind == columns.Pointer { // whose nil is null, unless the method is the pointer's own
		return s.Type.Reflect.Implements(valuerType) && !s.Elem.Type.Reflect.Implements(valuerType)
	}
	// Package sql ignores a pointer's method on a number, a string or bytes, and takes the value itself.
	t := s.Type.Reflect
	isCompound := t.Kind() == reflect.Struct || t.Kind() == reflect.Array || s.Kind == columns.List || s.Kind == columns.Map
	return t.Implements(valuerType) || isCompound && reflect.PointerTo(t).Implements(valuerType)
}

// encoder returns that for fields of a shape, or an error if the column does not hold them.
func (c *column) encoder(s *columns.Shape) (encoder, error) {
	switch t := s.Type.Reflect; {
	case t == dateTimeType && c.is(instantColumn, dateColumn): // as in files, a time with no zone is in UTC
		return func(p batch.Ref) (driver.Value, error) {
			return c.encodeTime(batch.As[civil.DateTime](p).In(time.UTC))
		}, nil
	case t.Kind() == reflect.Interface, hasValueMethod(s) && t.Implements(valuerType):
		return func(p batch.Ref) (driver.Value, error) { return c.encodeAny(s.Type.Value(p).Interface()) }, nil
	case hasValueMethod(s):
		return func(p batch.Ref) (driver.Value, error) { return c.encodeAny(s.Type.Value(p).Addr().Interface()) }, nil
	}
	var encode encoder
	var err error
	if s.Wraps() && s.Elem != s {
		encode, err = c.encoder(s.Elem)
	} else {
		encode, err = c.plainEncoder(c.plainShape(s))
	}
	if err != nil || !s.CanBeNull() {
		return encode, err
	}
	return func(p batch.Ref) (driver.Value, error) {
		if s.IsNull(p) {
			return nil, nil
		}
		return encode(s.Unwrap(p))
	}, nil
}

// plainEncoder is for a field that is not null.
func (c *column) plainEncoder(s *columns.Shape) (encoder, error) {
	if !c.holds(s.Kind) || s.Wraps() {
		return nil, c.mismatch(s.Type.Reflect)
	}
	switch s.Kind {
	case columns.Bool:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeBool(*batch.As[bool](p)) }, nil
	case columns.Int:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeInt(s.Int(p)) }, nil
	case columns.Uint:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeUint(s.Uint(p)) }, nil
	case columns.Float:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeFloat(s.Float(p)) }, nil
	case columns.Decimal, columns.Scaled:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeDecimal(s.Number(p)) }, nil
	case columns.String:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeText(*batch.As[string](p)) }, nil
	case columns.Bytes:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeBytes(*batch.As[[]byte](p)) }, nil
	case columns.Date:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeDate(*batch.As[civil.Date](p)) }, nil
	case columns.Duration:
		return func(p batch.Ref) (driver.Value, error) { return c.encodeDuration(*batch.As[time.Duration](p)) }, nil
	case columns.Time:
		if s.Has("date") && c.kind == dateColumn {
			return func(p batch.Ref) (driver.Value, error) { return c.encodeDate(civil.DateOf(*batch.As[time.Time](p))) }, nil
		}
		return func(p batch.Ref) (driver.Value, error) { return c.encodeTime(*batch.As[time.Time](p)) }, nil
	case columns.ByteArray, columns.Text:
		return c.textEncoder(s)
	}
	if c.kind == arrayColumn {
		return c.arrayEncoder(s, 1)
	}
	if hidden := hiddenFromJSON(s, map[*columns.Shape]bool{}); hidden != nil {
		return nil, fmt.Errorf("%w, since %v has no exported field and no method MarshalJSON", c.mismatch(s.Type.Reflect), hidden)
	}
	return func(p batch.Ref) (driver.Value, error) {
		text, err := json.Marshal(s.Type.Value(p).Addr().Interface())
		if err != nil {
			return nil, err
		}
		return c.encodeText(string(text))
	}, nil
}

// hiddenFromJSON returns a struct within a shape that JSON would write as {} whatever it holds, or nil.
func hiddenFromJSON(s *columns.Shape, seen map[*columns.Shape]bool) reflect.Type {
	if s == nil || seen[s] || s.Kind <= columns.Text {
		return nil
	}
	seen[s] = true
	t := s.Type.Reflect
	if s.Kind != columns.Optional && reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) {
		return nil
	}
	if t.Kind() == reflect.Struct && t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported) {
		return t
	}
	hidden := hiddenFromJSON(s.Elem, seen)
	for _, field := range s.Fields {
		hidden = cmp.Or(hidden, hiddenFromJSON(field.Shape, seen))
	}
	return hidden
}

// textEncoder is for a type with MarshalText, and for an array of bytes. Sixteen are a UUID, unless the column is binary.
func (c *column) textEncoder(s *columns.Shape) (encoder, error) {
	isUUID := s.Type.Size == columns.UUIDSize
	if s.Kind == columns.ByteArray && (c.kind == binaryColumn || c.kind == dynamicColumn && !isUUID) {
		return func(p batch.Ref) (driver.Value, error) { return s.Type.Memory(p), nil }, nil
	}
	printer, err := columns.Spelling{}.Printer(s)
	if err != nil {
		return nil, c.mismatch(s.Type.Reflect)
	}
	return func(p batch.Ref) (driver.Value, error) {
		text, err := printer(nil, p)
		if err != nil {
			return nil, err
		}
		return c.encodeText(string(text))
	}, nil
}

// encodeAny is for a driver.Valuer or an interface, whose values show their types only one by one.
func (c *column) encodeAny(field any) (driver.Value, error) {
	value, err := driver.DefaultParameterConverter.ConvertValue(field)
	if err != nil || value == nil {
		return nil, err
	}
	if !c.holds(kindOfValue(value)) {
		return nil, fmt.Errorf("it cannot hold the %T that the field's %T gives", value, field)
	}
	switch v := value.(type) {
	case bool:
		return c.encodeBool(v)
	case int64:
		return c.encodeInt(v)
	case float64:
		return c.encodeFloat(v)
	case string:
		return c.encodeText(v)
	case []byte:
		return c.encodeBytes(v)
	case time.Time:
		return c.encodeTime(v)
	}
	return c.encodeText(fmt.Sprint(value)) // a decimal type that package sql knows
}

func kindOfValue(value driver.Value) columns.Kind {
	switch value.(type) {
	case bool:
		return columns.Bool
	case int64:
		return columns.Int
	case float64:
		return columns.Float
	case time.Time:
		return columns.Time
	}
	return columns.String
}

// takesOnlyText reports whether a number must be given as its text.
func (c *column) takesOnlyText() bool { return c.kind == jsonColumn || c.maxBytes > 0 }

func (c *column) encodeBool(b bool) (driver.Value, error) {
	switch {
	case c.isNumber() || c.is(bitColumn, yearColumn) || strings.HasPrefix(c.typeName, "bit"):
		if b {
			return c.encodeInt(1)
		}
		return c.encodeInt(0)
	case c.takesOnlyText():
		return c.encodeText(strconv.FormatBool(b))
	}
	return b, nil
}

func (c *column) encodeInt(n int64) (driver.Value, error) {
	size := uint64(n)
	if n < 0 {
		size = -size
	}
	switch {
	case c.takesOnlyText():
		return c.encodeText(strconv.FormatInt(n, 10))
	case c.kind == yearColumn && n > 0 && n < 100:
		return nil, fmt.Errorf("%d would be stored as a year of four digits", n)
	case n < 0 && (c.kind == bitColumn || c.typeName == "oid"):
		return nil, fmt.Errorf("%d is negative", n)
	case c.roundsInteger(size), c.hasScale && c.scale < 0 && !isExact(decimal128.New(n, 0), c.scale):
		return nil, fmt.Errorf("%d would be rounded", n)
	}
	return n, nil
}

// roundsInteger reports whether the column is a float with too few digits for a whole number of a size.
func (c *column) roundsInteger(size uint64) bool {
	digits := bits.Len64(size) - bits.TrailingZeros64(size)
	return c.kind == float32Column && digits > 24 || c.kind == float64Column && digits > 53
}

func (c *column) encodeUint(n uint64) (driver.Value, error) {
	switch {
	case n <= math.MaxInt64:
		return c.encodeInt(int64(n))
	case c.kind == dynamicColumn:
		return nil, fmt.Errorf("%d is too large for SQLite's integers; make the column TEXT", n)
	case c.roundsInteger(n):
		return nil, fmt.Errorf("%d would be rounded", n)
	case c.kind == bitColumn: // which would store the bytes of a text
		return n, nil
	}
	return c.encodeDecimal(decimal128.Number{Lo: n})
}

// encodeFloat lets a decimal or a narrower float take the nearest value, since a float is inexact already.
func (c *column) encodeFloat(f float64) (driver.Value, error) {
	switch {
	case math.IsNaN(f) && c.dialect != postgres, math.IsInf(f, 0) && c.dialect == mysql:
		return nil, fmt.Errorf("the database cannot hold %v", f)
	case c.kind == integerColumn && f != math.Trunc(f):
		return nil, fmt.Errorf("%v is not a whole number", f)
	case c.is(integerColumn, moneyColumn): // they take no exponent
		return strconv.FormatFloat(f, 'f', -1, 64), nil
	case c.takesOnlyText():
		return c.encodeText(strconv.FormatFloat(f, 'g', -1, 64))
	}
	return f, nil
}

func (c *column) encodeDecimal(n decimal128.Number) (driver.Value, error) {
	switch {
	case c.kind == integerColumn && isExact(n, 0):
		n, _ = n.Rescale(0)
	case c.kind == integerColumn, c.hasScale && !isExact(n, c.scale):
		return nil, fmt.Errorf("%v would be rounded; call Round on it first, or widen the column", n)
	}
	return c.encodeText(n.String())
}

// isExact reports whether a number needs no more digits after the point than scale. A negative one asks for zeros before it.
func isExact(n decimal128.Number, scale int) bool {
	if n.Scale <= scale || n.Sign() == 0 {
		return true
	}
	digits := strings.Replace(n.String(), ".", "", 1)
	return strings.HasSuffix(digits, strings.Repeat("0", n.Scale-scale))
}

func (c *column) encodeText(text string) (driver.Value, error) {
	switch {
	case c.kind == binaryColumn: // bytea would take backslashes in a text for escapes
		return []byte(text), nil
	case c.dialect == postgres && strings.IndexByte(text, 0) >= 0:
		return nil, errors.New("PostgreSQL's text cannot hold the byte 0; use bytea")
	case c.maxBytes > 0 && len(text) > c.maxBytes:
		return nil, fmt.Errorf("%.100q would be cut to %d bytes", text, c.maxBytes)
	case c.hasDate() && len(text) > len(time.DateTime) && text[len(time.DateOnly)] == 'T':
		// Query gives a string this form. The server would ignore its offset, or refuse it.
		if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return c.encodeTime(t)
		}
	}
	return text, nil
}

func (c *column) encodeBytes(raw []byte) (driver.Value, error) {
	switch {
	case raw == nil:
		return nil, nil
	case c.is(binaryColumn, bitColumn), c.dialect == sqlite:
		return raw, nil
	}
	return c.encodeText(string(raw)) // as JSON often comes
}

func (c *column) encodeDate(date civil.Date) (driver.Value, error) {
	if c.dialect == postgres && c.hasDate() && date.IsValid() {
		return postgresTime(date.In(time.UTC)), nil // a bare date would be midnight in the server's zone
	}
	return c.encodeText(date.String())
}

func (c *column) encodeTime(t time.Time) (driver.Value, error) {
	switch {
	case c.dialect == sqlite: // which has no type for times, but functions that read this form
		return t.Format("2006-01-02 15:04:05.999999999-07:00"), nil
	case c.dialect == mysql && t.IsZero():
		return mysqlZeroDate, nil
	case c.dialect == mysql && (t.Year() < 1 || t.Year() > 9999):
		return nil, fmt.Errorf("%v is outside MySQL's years, 1 to 9999", t)
	case c.kind == dateColumn:
		return c.encodeMidnight(t)
	case c.dialect == mysql && c.kind == instantColumn: // the session is in UTC
		return t.UTC().Format("2006-01-02 15:04:05.999999999"), nil
	case c.dialect == mysql: // the driver prints it in the source's zone
		return t, nil
	case c.hasDate():
		return postgresTime(t), nil
	}
	return c.encodeText(t.Format(time.RFC3339Nano))
}

// encodeMidnight gives a column of dates the day that begins at t, in t's own zone or in UTC.
func (c *column) encodeMidnight(t time.Time) (driver.Value, error) {
	for _, zoned := range []time.Time{t, t.UTC()} {
		if civil.TimeOf(zoned).IsZero() {
			return c.encodeDate(civil.DateOf(zoned))
		}
	}
	return nil, fmt.Errorf(`%v would lose its time of day; use a civil.Date, or give the field the tag flint:"date"`, t)
}

func (c *column) encodeDuration(d time.Duration) (driver.Value, error) {
	switch {
	case !c.is(intervalColumn, clockColumn):
		return c.encodeInt(int64(d)) // nanoseconds, as in files
	case c.kind == clockColumn && c.dialect == postgres && (d < 0 || d > 24*time.Hour):
		return nil, fmt.Errorf("%v is no time of day; make the column an interval", d)
	}
	return formatClock(d), nil
}
