package sqlsink

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint/internal/base/decimal128"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// decoder sets the zero field at p from what a driver gave, whose bytes it must not keep. It is for one goroutine.
type decoder func(value any, p batch.Ref) error

func hasScanMethod(s *columns.Shape) bool {
	return !isFlintsOwn(s) && reflect.PointerTo(s.Type.Reflect).Implements(reflect.TypeFor[sql.Scanner]())
}

// selection returns what a query selects to fill a field of a shape from the column.
func (c *column) selection(s *columns.Shape) string {
	if c.dialect == mysql {
		return c.mysqlSelection(s)
	}
	name, inner, brackets := c.dialect.quote(c.name), c, ""
	s = s.Unwrapped()
	for depth := 0; c.kind == arrayColumn && s.Kind == columns.List && depth < maxDimensions; depth++ {
		s, inner, brackets = s.Elem.Unwrapped(), c.element, "[]"
	}
	if inner.kind == moneyColumn && s.IsNumber() { // its text has the marks of the server's locale
		return name + "::numeric" + brackets
	}
	return name
}

// decoder returns that for fields of a shape, or an error if the column's values cannot fill them.
func (c *column) decoder(s *columns.Shape) (decoder, error) {
	if s.Wraps() && s.Elem != s && !hasScanMethod(s) {
		decode, err := c.decoder(s.Elem)
		wrap := s.Wrapper()
		return func(value any, p batch.Ref) error {
			if value == nil {
				return nil
			}
			return decode(value, wrap(p))
		}, err
	}
	decode, err := c.nullableDecoder(s)
	if err != nil || c.dialect != mysql || !c.hasDate() {
		return decode, err
	}
	return c.withMySQLTimes(s, decode)
}

// nullableDecoder is for a field that is no pointer and no Optional.
func (c *column) nullableDecoder(s *columns.Shape) (decoder, error) {
	if hasScanMethod(s) {
		inUTC := s.Type.Reflect == dateTimeType && c.kind == instantColumn
		return func(value any, p batch.Ref) error {
			if t, isTime := value.(time.Time); isTime && inUTC {
				value = t.UTC()
			}
			scanner, _ := reflect.TypeAssert[sql.Scanner](s.Type.Value(p).Addr())
			return scanner.Scan(value)
		}, nil
	}
	decode, err := c.plainDecoder(c.plainShape(s))
	nullable := s.CanBeNull()
	return func(value any, p batch.Ref) error {
		switch {
		case value != nil:
			return decode(value, p)
		case nullable:
			return nil
		}
		return columns.ErrNull
	}, err
}

// withMySQLTimes parses the text that mysqlSelection asks for. A field that can take text keeps it, unless the
// source has parseTime, just as if the driver had read the column.
func (c *column) withMySQLTimes(s *columns.Shape, decode decoder) (decoder, error) {
	t := s.Type.Reflect
	needsTime := t.ConvertibleTo(timeType) || t == dateTimeType || t == reflect.TypeFor[sql.NullTime]() ||
		t == reflect.TypeFor[sql.Null[time.Time]]() || c.plainShape(s).Kind == columns.Text && !hasScanMethod(s)
	if s.Kind == columns.Date || !needsTime && !c.times.parsed {
		return decode, nil
	}
	zone, err := time.LoadLocation(c.times.zone)
	textZone := zone
	if c.kind == instantColumn {
		textZone = time.UTC
	}
	return func(value any, p batch.Ref) error {
		if value == nil {
			return decode(nil, p)
		}
		parsed, err := parseMySQLTime(asText(value), textZone)
		if err != nil {
			return errors.New("it is no day of the calendar; read it as a string, with a source that lacks parseTime")
		}
		if !parsed.IsZero() {
			parsed = parsed.In(zone)
		}
		return decode(parsed, p)
	}, err
}

// fills reports whether the column can be read into a field. That takes less than a round trip does.
func (c *column) fills(s *columns.Shape) bool {
	switch {
	case s.Wraps(): // a pointer to itself
		return false
	case c.holds(s.Kind):
		return true
	case s.IsNumber() || s.Kind == columns.Bool:
		isEnum := c.kind == opaqueColumn && c.dialect == mysql // whose words may be digits
		return isEnum || c.is(yearColumn, bitColumn, jsonColumn, otherColumn)
	}
	return s.Kind == columns.Date && c.kind == integerColumn // such as 20260305
}

// plainDecoder is for values that are not null.
func (c *column) plainDecoder(s *columns.Shape) (decoder, error) {
	t := s.Type.Reflect
	kind := s.Kind
	switch {
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return decodeAny, nil
	case kind == columns.Other && t.ConvertibleTo(timeType): // it is a time.Time in memory
		return c.plainDecoder(columns.Plain(timeType))
	case !c.fills(s):
		return nil, c.mismatch(t)
	}
	switch {
	case kind == columns.Duration && c.is(intervalColumn, clockColumn):
		return decodeInterval, nil
	case s.IsNumber():
		return func(value any, p batch.Ref) error { return setNumber(s, c.asNumber(value), p) }, nil
	case kind == columns.Bool:
		return func(value any, p batch.Ref) error { return setBool(c.asNumber(value), p) }, nil
	case kind == columns.String:
		return decodeString, nil
	case kind == columns.Bytes:
		return decodeBytes, nil
	case kind == columns.Time, kind == columns.Date:
		return c.timeDecoder(s)
	case kind == columns.ByteArray:
		return byteArrayDecoder(s), nil
	case kind == columns.Text:
		return func(value any, p batch.Ref) error {
			field, _ := reflect.TypeAssert[encoding.TextUnmarshaler](s.Type.Value(p).Addr())
			return field.UnmarshalText([]byte(asText(value)))
		}, nil
	case c.kind == arrayColumn:
		return c.arrayDecoder(s)
	}
	return func(value any, p batch.Ref) error {
		return json.Unmarshal([]byte(asText(value)), s.Type.Value(p).Addr().Interface())
	}, nil
}

// asText returns a value as package sql gives it to a string.
func asText(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

func decodeAny(value any, p batch.Ref) error {
	if raw, isBytes := value.([]byte); isBytes {
		value = bytes.Clone(raw)
	}
	*batch.As[any](p) = value
	return nil
}

func decodeString(value any, p batch.Ref) error {
	*batch.As[string](p) = asText(value)
	return nil
}

func decodeBytes(value any, p batch.Ref) error {
	if raw, isBytes := value.([]byte); isBytes {
		*batch.As[[]byte](p) = append([]byte{}, raw...) // never nil, which is null
	} else {
		*batch.As[[]byte](p) = []byte(asText(value))
	}
	return nil
}

func decodeInterval(value any, p batch.Ref) (err error) {
	if t, isTime := value.(time.Time); isTime { // lib/pq gives a time of day as one on the first day of year 0
		*batch.As[time.Duration](p) = t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
		return nil
	}
	*batch.As[time.Duration](p), err = parseInterval(asText(value))
	return err
}

// asNumber turns the bytes of MySQL's BIT into the number that they are, and returns any other value as it is.
func (c *column) asNumber(value any) any {
	raw, isBytes := value.([]byte)
	if c.kind != bitColumn || !isBytes {
		return value
	}
	var n uint64
	for _, b := range raw {
		n = n<<8 | uint64(b)
	}
	return n
}

func setBool(value any, p batch.Ref) error {
	converted, err := driver.Bool.ConvertValue(value)
	if err != nil { // it may still be a 1.00
		var n float64
		if n, err = strconv.ParseFloat(asText(value), 64); err != nil || n != 0 && n != 1 {
			return errors.New("it is not true or false")
		}
		converted = n == 1
	}
	*batch.As[bool](p) = converted == true
	return nil
}

// setNumber gives a float the nearest value, and any other field the exact one or an error.
func setNumber(s *columns.Shape, value any, p batch.Ref) error {
	switch v := value.(type) {
	case int64:
		if s.Kind != columns.Float {
			return s.SetInt(p, v)
		}
	case float64:
		if s.Kind == columns.Float && s.Bits() == 64 {
			return s.SetFloat(p, v)
		}
	case bool:
		if v {
			return s.SetInt(p, 1)
		}
		return nil
	}
	text := strings.TrimSpace(asText(value))
	if s.Kind == columns.Float {
		f, err := strconv.ParseFloat(text, s.Bits())
		if err != nil {
			return fmt.Errorf("it is no number that fits %v", s)
		}
		return s.SetFloat(p, f)
	}
	if whole, ok := wholeFloat(value); ok {
		text = strconv.FormatFloat(whole, 'f', 0, 64) // a float's shortest text would end in zeros that it does not have
	}
	n, err := decimal128.Parse(text)
	if err != nil && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE") {
		// A wide column pads its values with more zeros than a decimal has digits.
		n, err = decimal128.Parse(strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
	}
	if err != nil {
		return fmt.Errorf("%w; read it as a string", err)
	}
	return s.SetNumber(p, n)
}

// wholeFloat returns a value that is a float with no fraction.
func wholeFloat(value any) (float64, bool) {
	f, ok := value.(float64)
	if short, isShort := value.(float32); isShort {
		f, ok = float64(short), true
	}
	return f, ok && f == math.Trunc(f)
}

// timeDecoder is for a time.Time or a civil.Date. A date takes the day of a time, which for an instant is that in UTC.
func (c *column) timeDecoder(s *columns.Shape) (decoder, error) {
	parse, _ := columns.Spelling{}.Parser(s) // both kinds have one
	zone := time.UTC
	if s.Kind == columns.Time {
		var err error
		if zone, err = time.LoadLocation(c.times.zone); err != nil {
			return nil, err
		}
	}
	return func(value any, p batch.Ref) error {
		t, isTime := value.(time.Time)
		if !isTime {
			text := asText(value)
			if strings.HasPrefix(text, mysqlZeroDate) {
				return nil
			}
			var err error
			if t, err = parseMySQLTime(text, zone); err != nil {
				return parse(text, p)
			}
		}
		switch {
		case s.Kind == columns.Time:
			*batch.As[time.Time](p) = t
		case c.kind == instantColumn:
			*batch.As[civil.Date](p) = civil.DateOf(t.UTC())
		default:
			*batch.As[civil.Date](p) = civil.DateOf(t)
		}
		return nil
	}, nil
}

// byteArrayDecoder takes as many bytes as the array has, or for sixteen the text of a UUID.
func byteArrayDecoder(s *columns.Shape) decoder {
	parseUUID, notUUID := columns.Spelling{}.Parser(s)
	return func(value any, p batch.Ref) error {
		raw, isBytes := value.([]byte)
		switch field := s.Type.Memory(p); {
		case isBytes && len(raw) == len(field):
			copy(field, raw)
			return nil
		case notUUID != nil:
			return fmt.Errorf("it is not %d bytes", len(field))
		}
		return parseUUID(asText(value), p)
	}
}
