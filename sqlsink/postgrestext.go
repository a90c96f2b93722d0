package sqlsink

import (
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// This file has the text in which PostgreSQL takes values, and in which it gives arrays.

// postgresText returns a value that is not null as text.
func postgresText(value driver.Value) string {
	switch v := value.(type) {
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case []byte:
		return `\x` + hex.EncodeToString(v)
	}
	return fmt.Sprint(value)
}

// postgresTime prints a time in UTC. A timestamptz heeds the offset and a timestamp ignores it, so both get UTC.
func postgresTime(t time.Time) string {
	t = t.UTC()
	if t.Year() > 0 {
		return t.Format("2006-01-02 15:04:05.999999999+00")
	}
	return fmt.Sprintf("%04d-%s BC", 1-t.Year(), t.Format("01-02 15:04:05.999999999+00")) // there was no year 0
}

var escapeElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayEncoder makes an array's text of a slice. Slices within it are further dimensions.
func (c *column) arrayEncoder(s *columns.Shape, dimension int) (encoder, error) {
	if dimension > maxDimensions {
		return nil, c.mismatch(s.Type.Reflect)
	}
	nested := s.Elem.Kind == columns.List && !hasValueMethod(s.Elem)
	var encode encoder
	var err error
	if nested {
		encode, err = c.arrayEncoder(s.Elem, dimension+1)
	} else {
		encode, err = c.element.encoder(s.Elem)
	}
	return func(p batch.Ref) (driver.Value, error) {
		slice := s.Type.Value(p)
		if slice.Len() == 0 && dimension > 1 {
			return nil, errors.New("an array cannot hold an empty slice; use a column of JSON")
		}
		texts := make([]string, slice.Len())
		for i := range texts {
			value, err := encode(slice.Index(i).Addr().UnsafePointer())
			switch {
			case err != nil:
				return nil, err
			case value == nil:
				texts[i] = "NULL"
			case nested:
				texts[i] = postgresText(value)
			default:
				texts[i] = `"` + escapeElement.Replace(postgresText(value)) + `"`
			}
		}
		return "{" + strings.Join(texts, ",") + "}", nil
	}, err
}

// arrayDecoder fills a slice, or slices within it, from an array's text.
func (c *column) arrayDecoder(s *columns.Shape) (decoder, error) {
	leaf, dimensions := s.Elem, 1
	for ; leaf.Kind == columns.List && !hasScanMethod(leaf); dimensions++ {
		if dimensions == maxDimensions {
			return nil, c.mismatch(s.Type.Reflect)
		}
		leaf = leaf.Elem
	}
	decode, err := c.element.decoder(leaf)
	reader := arrayReader{types: pgtype.NewMap(), element: c.element, decode: decode}
	return func(value any, p batch.Ref) error {
		var array pgtype.Array[*string]
		if err := reader.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, []byte(asText(value)), &array); err != nil {
			return err
		}
		if len(array.Dims) == 0 {
			s.Type.Value(p).Set(reflect.MakeSlice(s.Type.Reflect, 0, 0))
			return nil
		}
		if len(array.Dims) != dimensions {
			return fmt.Errorf("it has %d dimensions, and a %v has %d", len(array.Dims), s, dimensions)
		}
		return reader.fill(s.Type.Value(p), array.Dims, array.Elements)
	}, err
}

type arrayReader struct {
	types   *pgtype.Map
	element *column
	decode  decoder
}

// fill sets a slice from its elements, which are listed with the last dimension changing fastest.
func (r arrayReader) fill(slice reflect.Value, dimensions []pgtype.ArrayDimension, elements []*string) error {
	length := int(dimensions[0].Length)
	slice.Set(reflect.MakeSlice(slice.Type(), length, length))
	stride := len(elements) / length
	for i := range length {
		var err error
		if len(dimensions) > 1 {
			err = r.fill(slice.Index(i), dimensions[1:], elements[i*stride:(i+1)*stride])
		} else {
			err = r.setElement(slice.Index(i), elements[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parsedElements has the kinds of column whose values a driver does not give as text.
var parsedElements = map[columnKind]uint32{
	boolColumn: pgtype.BoolOID, binaryColumn: pgtype.ByteaOID,
	dateColumn: pgtype.DateOID, dateTimeColumn: pgtype.TimestampOID, instantColumn: pgtype.TimestamptzOID,
}

// setElement gives the decoder what a driver would give for a column of the element's type.
func (r arrayReader) setElement(element reflect.Value, text *string) error {
	p := element.Addr().UnsafePointer()
	if text == nil {
		return r.decode(nil, p)
	}
	oid, isParsed := parsedElements[r.element.kind]
	if !isParsed {
		return r.decode(*text, p)
	}
	t, _ := r.types.TypeForOID(oid) // it is built in
	value, err := t.Codec.DecodeDatabaseSQLValue(r.types, oid, pgtype.TextFormatCode, []byte(*text))
	if err != nil {
		return err
	}
	return r.decode(value, p)
}
