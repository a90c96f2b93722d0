package schema

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/parquetio"
)

// A partition's key is its values as bytes. Tasks sort and cut rows by it, and the driver compares files by it. Each
// value is its length plus one, or a zero for a null, and then its bytes. Numbers are widened, so a key stays the same
// when its column's type is.

// PartitionField is one of a spec's fields, in a form that travels to the executors.
type PartitionField struct {
	Source    int
	Transform string
}

// PartitionFields returns those of a spec.
func PartitionFields(spec ice.PartitionSpec) (fields []PartitionField, err error) {
	for _, field := range spec.Fields() {
		if _, unknown := field.Transform.(ice.UnknownTransform); unknown || len(field.SourceIDs) != 1 {
			return nil, fmt.Errorf("it is partitioned by the transform %v, which Flint does not know", field.Transform)
		}
		if notInAvro.MatchString(field.Name) {
			return nil, fmt.Errorf("its partition field is named %q, and Flint can write only those whose names have "+
				"letters, digits and underscores", field.Name)
		}
		fields = append(fields, PartitionField{Source: field.SourceID(), Transform: field.Transform.String()})
	}
	return fields, nil
}

// Partitioner gives each row its key. It is for one goroutine.
type Partitioner []partitionValue

type partitionValue struct {
	path      []columns.Column // from the row to the source; empty if the rows have no field for it
	isNull    []func(batch.Ref) bool
	column    *columns.Stored
	encode    func(batch.Ref) (pq.Value, error)
	transform ice.Transform

	// Neighbouring rows often have the same source, and the transform allocates.
	last    pq.Value
	lastKey []byte
}

// NewPartitioner takes the shape of the rows, bound to the table's columns.
func NewPartitioner(fields []PartitionField, row *columns.Shape) (p Partitioner, err error) {
	p = make(Partitioner, len(fields))
	for i, field := range fields {
		v := &p[i]
		if v.transform, err = ice.ParseTransform(field.Transform); err != nil {
			return nil, err
		}
		if _, void := v.transform.(ice.VoidTransform); !void {
			v.path = pathTo(field.Source, row)
		}
		if len(v.path) == 0 {
			continue
		}
		for _, c := range v.path {
			v.isNull = append(v.isNull, parquetio.NullTest(c.Shape))
		}
		source := v.path[len(v.path)-1].Shape.Unwrapped()
		v.column = source.Stored
		if v.encode, err = parquetio.ValueEncoder(source); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func pathTo(id int, s *columns.Shape) []columns.Column {
	if s = s.Unwrapped(); s.Kind != columns.Struct {
		return nil
	}
	for _, c := range s.Fields {
		if c.Shape.Stored.ID == id {
			return []columns.Column{c}
		}
		if rest := pathTo(id, c.Shape); rest != nil {
			return append([]columns.Column{c}, rest...)
		}
	}
	return nil
}

// Append appends a row's key.
func (p Partitioner) Append(dst []byte, row batch.Ref) (_ []byte, err error) {
	for i := range p {
		if dst, err = p[i].append(dst, row); err != nil {
			return nil, fmt.Errorf("column %s: %w", p[i].column.Name, err)
		}
	}
	return dst, nil
}

func (v *partitionValue) append(dst []byte, p batch.Ref) ([]byte, error) {
	if len(v.path) == 0 {
		return AppendKey(dst, nil), nil
	}
	for i := range v.path {
		c := &v.path[i]
		p = c.In(p)
		// The writer takes a nil slice in a required column as an empty one, and refuses other nulls there.
		if v.isNull[i] != nil && v.isNull[i](p) && (c.Shape.Wraps() || !c.Shape.Stored.Required) {
			return AppendKey(dst, nil), nil
		}
		p = c.Shape.Unwrap(p)
	}
	value, err := v.encode(p)
	if err != nil {
		return nil, err
	}
	// Floats that are equal may differ in the sign of their zero.
	if isFloat := value.Kind() == pq.Float || value.Kind() == pq.Double; isFloat || !pq.Equal(value, v.last) {
		result := v.transform.Apply(ice.Optional[ice.Literal]{Valid: true, Val: Literal(v.column, value)})
		if !result.Valid {
			return nil, fmt.Errorf("the transform %v does not apply to it", v.transform)
		}
		v.last, v.lastKey = value.Clone(), AppendKey(v.lastKey[:0], result.Val)
	}
	return append(dst, v.lastKey...), nil
}

// KeyOf returns the key of a file's partition in its spec.
func KeyOf(file ice.DataFile, spec *ice.PartitionSpec) string {
	var key []byte
	values := file.Partition()
	for _, field := range spec.Fields() {
		key = AppendKey(key, values[field.FieldID])
	}
	return string(key)
}

// AppendKey appends one value of a key. It takes a literal, or any of the forms in which the library reads a manifest.
func AppendKey(dst []byte, value any) []byte {
	word := func(n uint64) []byte { return binary.BigEndian.AppendUint64(append(dst, 1+8), n) }
	bytes := func(b []byte) []byte { return append(binary.AppendUvarint(dst, uint64(1+len(b))), b...) }
	switch v := value.(type) {
	case nil:
		return append(dst, 0)
	case ice.DecimalLiteral:
		dst = binary.BigEndian.AppendUint64(append(dst, 1+16), uint64(v.Val.HighBits()))
		return binary.BigEndian.AppendUint64(dst, v.Val.LowBits())
	case ice.Decimal:
		return AppendKey(dst, ice.DecimalLiteral(v))
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return word(uint64(v.Int()))
	case v.CanFloat() && math.IsNaN(v.Float()):
		return word(math.Float64bits(math.NaN()))
	case v.CanFloat():
		return word(math.Float64bits(v.Float()))
	case v.Kind() == reflect.Bool && v.Bool():
		return word(1)
	case v.Kind() == reflect.Bool:
		return word(0)
	case v.Kind() == reflect.String:
		return bytes(batch.Bytes(v.String()))
	case v.Kind() == reflect.Slice:
		return bytes(v.Bytes())
	case v.Kind() == reflect.Array:
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		return bytes(addressable.Bytes())
	}
	return bytes(fmt.Append(nil, value))
}

// Values returns those of a key by the ids of their partition fields, as the library takes them for a new file.
func Values(key string, spec *ice.PartitionSpec, s *ice.Schema) map[int]any {
	values, rest := map[int]any{}, []byte(key)
	for _, field := range spec.Fields() {
		length, n := binary.Uvarint(rest)
		if rest = rest[n:]; length == 0 {
			values[field.FieldID] = nil
			continue
		}
		source, _ := s.FindTypeByID(field.SourceID())
		values[field.FieldID] = valueOf(rest[:length-1], field.Transform.ResultType(source))
		rest = rest[length-1:]
	}
	return values
}

func valueOf(raw []byte, t ice.Type) any {
	word := func() uint64 { return binary.BigEndian.Uint64(raw) }
	switch t := t.(type) {
	case ice.BooleanType:
		return word() != 0
	case ice.Int32Type:
		return int32(word())
	case ice.Int64Type:
		return int64(word())
	case ice.Float32Type:
		return float32(math.Float64frombits(word()))
	case ice.Float64Type:
		return math.Float64frombits(word())
	case ice.DateType:
		return ice.Date(word())
	case ice.TimeType:
		return ice.Time(word())
	case ice.TimestampType, ice.TimestampTzType:
		return ice.Timestamp(word())
	case ice.DecimalType:
		return ice.Decimal{Val: decimal128.New(int64(word()), binary.BigEndian.Uint64(raw[8:])), Scale: t.Scale()}
	case ice.StringType:
		return string(raw)
	case ice.UUIDType:
		return uuid.UUID(raw)
	}
	return raw
}
