package columns

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint/decimal"
)

// Stored is a column of a table that has a schema of its own, as an Iceberg table does. Files know it by its id,
// which stays the same when it is renamed. It travels to the executors.
type Stored struct {
	ID       int
	Name     string
	Type     StoredType
	Required bool

	Precision, Scale int      // of a decimal
	Length           int      // of fixed bytes
	Fields           []Stored // a struct's; a list's element; a map's key and value

	Aliases    []string // its names in files that have no ids
	HasDefault bool     // the files that lack it stand for another value than null
}

// StoredType is the name that Iceberg has for a type.
type StoredType string

// The types that Flint can write. It reads a few more.
const (
	StoredBoolean   StoredType = "boolean"
	StoredInt       StoredType = "int"
	StoredLong      StoredType = "long"
	StoredFloat     StoredType = "float"
	StoredDouble    StoredType = "double"
	StoredDecimal   StoredType = "decimal"
	StoredDate      StoredType = "date"
	StoredTime      StoredType = "time"
	StoredLocalTime StoredType = "timestamp"
	StoredInstant   StoredType = "timestamptz"
	StoredString    StoredType = "string"
	StoredUUID      StoredType = "uuid"
	StoredFixed     StoredType = "fixed"
	StoredBinary    StoredType = "binary"
	StoredStruct    StoredType = "struct"
	StoredList      StoredType = "list"
	StoredMap       StoredType = "map"
)

// Binding says how a struct's fields are matched with a table's columns.
type Binding uint8

// The bindings.
const (
	ForReading Binding = iota // by name; a field that is tagged optional may have no column
	ForWriting                // by name; each field needs a column, and each required column a field
	InOrder                   // for the type that RowType gives
)

// FieldNames returns those of a struct's columns.
func (s *Stored) FieldNames() (names []string) {
	for i := range s.Fields {
		names = append(names, s.Fields[i].Name)
	}
	return names
}

// Bind returns a copy of a struct's shape in which each part has its stored column, and that column's name.
func (s *Stored) Bind(shape *Shape, how Binding) (*Shape, error) { return how.bind(shape, s, "") }

func (b Binding) bind(shape *Shape, stored *Stored, path string) (_ *Shape, err error) {
	if shape.Kind == Text && stored.Type == StoredList {
		shape = shape.Elem
	}
	bound := *shape
	bound.Stored = stored
	switch {
	case shape.Wraps():
		bound.Elem, err = b.bind(shape.Elem, stored, path)
	case shape.Kind == Struct && stored.Type == StoredStruct:
		bound.Fields, err = b.bindFields(shape.Fields, stored, path)
	case shape.Kind == List && stored.Type == StoredList:
		bound.Elem, err = b.bind(shape.Elem, &stored.Fields[0], path)
	case shape.Kind == Map && stored.Type == StoredMap:
		if bound.Key, err = b.bind(shape.Key, &stored.Fields[0], path); err == nil {
			bound.Elem, err = b.bind(shape.Elem, &stored.Fields[1], path)
		}
	case stored.Type == "variant":
		err = fmt.Errorf("column %s is a variant, which Flint cannot read or write; leave its field out", path)
	case shape.Kind > Text || len(stored.Fields) > 0:
		err = fmt.Errorf("column %s is of type %s, and its field of type %v", path, stored.Type, shape)
	}
	return &bound, err
}

func (b Binding) bindFields(fields []Column, stored *Stored, path string) ([]Column, error) {
	if path != "" {
		path += "."
	}
	bound, names, taken := slices.Clone(fields), stored.FieldNames(), make([]bool, len(stored.Fields))
	for i := range bound {
		field := &bound[i]
		at, err := b.find(*field, i, names, path)
		if err != nil {
			return nil, err
		}
		if at < 0 {
			absent := *field.Shape
			absent.Stored = &Stored{ID: -1}
			field.Shape = &absent
			continue
		}
		if taken[at] {
			return nil, fmt.Errorf("two fields match the column %s; tag one with another name", path+names[at])
		}
		taken[at], field.Name = true, names[at]
		if field.Shape, err = b.bind(field.Shape, &stored.Fields[at], path+field.Name); err != nil {
			return nil, err
		}
	}
	for at, column := range stored.Fields {
		if b == ForWriting && column.Required && !taken[at] {
			return nil, fmt.Errorf("the table requires the column %s, for which the rows have no field", path+column.Name)
		}
	}
	return bound, nil
}

// find returns the index of a field's column, or -1 if it may have none and has none.
func (b Binding) find(field Column, index int, names []string, path string) (int, error) {
	if b == InOrder {
		return index, nil
	}
	at, err := field.Find(names)
	switch {
	case err != nil || at >= 0:
		return at, err
	case b == ForWriting:
		return at, fmt.Errorf("the table has no %s. To add it, call iceberg.AddColumns", Missing(path+field.Name, names))
	case !field.Has("optional"):
		return at, fmt.Errorf("the table has no %s. If it may be missing, tag the field `flint:\"optional\"`",
			Missing(path+field.Name, names))
	}
	return at, nil
}

var goTypes = map[StoredType]reflect.Type{
	StoredBoolean:    reflect.TypeFor[bool](),
	StoredInt:        reflect.TypeFor[int32](),
	StoredLong:       reflect.TypeFor[int64](),
	StoredFloat:      reflect.TypeFor[float32](),
	StoredDouble:     reflect.TypeFor[float64](),
	StoredDecimal:    reflect.TypeFor[decimal.Decimal](),
	StoredDate:       reflect.TypeFor[civil.Date](),
	StoredTime:       reflect.TypeFor[time.Duration](),
	StoredLocalTime:  reflect.TypeFor[time.Time](),
	StoredInstant:    reflect.TypeFor[time.Time](),
	"timestamp_ns":   reflect.TypeFor[time.Time](),
	"timestamptz_ns": reflect.TypeFor[time.Time](),
	StoredUUID:       reflect.TypeFor[[UUIDSize]byte](),
}

// RowType returns a type that holds every value of a column, for work on a table whose struct is not known.
func (s *Stored) RowType() reflect.Type {
	t := goTypes[s.Type]
	switch {
	case s.Type == StoredStruct:
		fields := make([]reflect.StructField, len(s.Fields))
		for i := range fields {
			fields[i] = reflect.StructField{Name: fmt.Sprint("Column", i), Type: s.Fields[i].fieldType()}
		}
		return reflect.StructOf(fields)
	case s.Type == StoredList:
		return reflect.SliceOf(s.Fields[0].fieldType())
	case s.Type == StoredMap:
		key := s.Fields[0].RowType()
		if !key.Comparable() {
			key = reflect.PointerTo(key)
		}
		return reflect.MapOf(key, s.Fields[1].fieldType())
	case t == nil: // a string holds any bytes
		return reflect.TypeFor[string]()
	}
	return t
}

func (s *Stored) fieldType() reflect.Type {
	if s.Required || s.Type == StoredList || s.Type == StoredMap {
		return s.RowType()
	}
	return reflect.PointerTo(s.RowType())
}
