// Package schema converts between Iceberg's types, values and partitions and those of Flint's structs.
package schema

import (
	"fmt"
	"reflect"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/parquetio"
	"github.com/flint/flint/internal/files/table"
)

// Tag is that of the fields' names.
const Tag = "iceberg"

// For returns a table's schema in the form that Flint's Parquet code takes. mapping may be nil.
func For(s *ice.Schema, mapping ice.NameMapping, how columns.Binding) *table.Schema {
	root := ice.NestedField{Type: &ice.StructType{FieldList: s.Fields()}, Required: true}
	return &table.Schema{Columns: stored(root, ice.MappedField{Fields: mapping}), Tag: Tag, Binding: how}
}

func stored(field ice.NestedField, mapped ice.MappedField) columns.Stored {
	s := columns.Stored{
		ID: field.ID, Name: field.Name, Type: columns.StoredType(field.Type.Type()), Required: field.Required,
		Aliases: mapped.Names, HasDefault: field.InitialDefault != nil,
	}
	switch t := field.Type.(type) {
	case ice.DecimalType:
		s.Type, s.Precision, s.Scale = columns.StoredDecimal, t.Precision(), t.Scale()
	case ice.FixedType:
		s.Type, s.Length = columns.StoredFixed, t.Len()
	case ice.NestedType:
		for _, inner := range t.Fields() {
			var innerMapped ice.MappedField
			if at := slices.IndexFunc(mapped.Fields, func(m ice.MappedField) bool { return m.ID() == inner.ID }); at >= 0 {
				innerMapped = mapped.Fields[at]
			}
			s.Fields = append(s.Fields, stored(inner, innerMapped))
		}
	}
	return s
}

// Of returns the schema of a new table whose rows are structs of a type.
func Of(row reflect.Type) (*ice.Schema, error) {
	shape, err := columns.ShapeOf(row, Tag)
	if err == nil {
		err = parquetio.Format{}.Check(shape.Fields) // which also refuses a type that holds itself
	}
	if err != nil {
		return nil, err
	}
	// The catalog numbers a new table's columns in this way. With the same ids, the partitions mean the same to it.
	return ice.AssignFreshSchemaIDs(ice.NewSchema(0, new(typeMaker).fields(shape)...), nil)
}

// typeMaker numbers the fields that it makes.
type typeMaker struct{ lastID int }

func (m *typeMaker) id() int {
	m.lastID++
	return m.lastID
}

func (m *typeMaker) fields(s *columns.Shape) (fields []ice.NestedField) {
	for _, c := range s.Fields {
		fields = append(fields, ice.NestedField{ID: m.id(), Name: c.Name, Type: m.typeOf(c.Shape), Required: !c.MayLack()})
	}
	return fields
}

func (m *typeMaker) typeOf(s *columns.Shape) ice.Type {
	s = s.Unwrapped()
	if s.Kind == columns.Text && (s.Elem.Kind == columns.List || s.Elem.Kind == columns.ByteArray && s.Has("uuid")) {
		s = s.Elem
	}
	switch s.Kind {
	case columns.Struct:
		return &ice.StructType{FieldList: m.fields(s)}
	case columns.List:
		return &ice.ListType{ElementID: m.id(), Element: m.typeOf(s.Elem), ElementRequired: !s.Elem.CanBeNull()}
	case columns.Map:
		return &ice.MapType{
			KeyID: m.id(), KeyType: m.typeOf(s.Key),
			ValueID: m.id(), ValueType: m.typeOf(s.Elem), ValueRequired: !s.Elem.CanBeNull(),
		}
	}
	return primitiveOf(s)
}

func primitiveOf(s *columns.Shape) ice.Type {
	types := ice.PrimitiveTypes
	switch kind := s.Kind; {
	case s.Precision > 0, kind == columns.Decimal, kind == columns.Scaled:
		return ice.DecimalTypeOf(parquetio.DecimalOf(s))
	case kind == columns.Bool:
		return types.Bool
	case kind == columns.Int && s.Bits() <= 32, kind == columns.Uint && s.Bits() < 32:
		return types.Int32
	case kind == columns.Int, kind == columns.Uint, kind == columns.Duration:
		return types.Int64
	case kind == columns.Float && s.Bits() == 32:
		return types.Float32
	case kind == columns.Float:
		return types.Float64
	case kind == columns.Date, kind == columns.Time && s.Has("date"):
		return types.Date
	case kind == columns.Time:
		return types.TimestampTz
	case kind == columns.Bytes:
		return types.Binary
	case kind == columns.ByteArray && s.Has("uuid") && s.Type.Size == columns.UUIDSize:
		return types.UUID
	case kind == columns.ByteArray:
		return ice.FixedTypeOf(int(s.Type.Size))
	}
	return types.String
}

// Addition is a column that a table lacks.
type Addition struct {
	Path []string
	Type ice.Type
}

// Additions returns the columns, at any depth, that a struct has and a table has not.
func Additions(row reflect.Type, current *ice.Schema) ([]Addition, error) {
	if _, err := Of(row); err != nil {
		return nil, err
	}
	shape, _ := columns.ShapeOf(row, Tag) // Of has tried it
	return additions(shape, &For(current, nil, columns.ForWriting).Columns, nil)
}

func additions(s *columns.Shape, in *columns.Stored, path []string) (all []Addition, err error) {
	s = s.Unwrapped()
	if s.Kind == columns.List && in.Type == columns.StoredList || s.Kind == columns.Map && in.Type == columns.StoredMap {
		inner := &in.Fields[len(in.Fields)-1]
		return additions(s.Elem, inner, append(slices.Clip(path), inner.Name))
	}
	if s.Kind != columns.Struct || in.Type != columns.StoredStruct {
		return nil, nil
	}
	for _, c := range s.Fields {
		at, err := c.Find(in.FieldNames())
		var added []Addition
		switch {
		case err != nil:
		case at >= 0:
			added, err = additions(c.Shape, &in.Fields[at], append(slices.Clip(path), in.Fields[at].Name))
		case c.MayLack():
			added = []Addition{{Path: append(slices.Clip(path), c.Name), Type: new(typeMaker).typeOf(c.Shape)}}
		default:
			err = fmt.Errorf("the table's rows have no value for the new column %s; make its field a pointer or a flint.Optional", c.Name)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, added...)
	}
	return all, nil
}
