package preview

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flint/flint/decimal"
	"github.com/flint/flint/internal/exec/keyed"
)

// column is a row itself, or a field that lies somewhere within it.
type column struct {
	name     string
	path     []int // the fields that lead to it; pointers and optional values on the way are followed
	isNumber bool
}

func columnsOf(row reflect.Type) []column {
	if t := withoutNulls(row); hasColumns(t) || isRowWithStringMethod(t) {
		return fieldColumns(t, column{}, nil)
	}
	return []column{{name: "value", isNumber: isNumber(withoutNulls(row))}}
}

// fieldColumns returns the columns of a struct. outer lists the structs that it lies in, since a type may hold itself.
func fieldColumns(t reflect.Type, parent column, outer []reflect.Type) (columns []column) {
	outer = append(slices.Clone(outer), t)
	for _, field := range namedFields(t) {
		inner := withoutNulls(field.Type)
		c := column{
			name:     strings.TrimPrefix(parent.name+"."+field.Name, "."),
			path:     slices.Concat(parent.path, field.Index),
			isNumber: isNumber(inner),
		}
		if !hasColumns(inner) || slices.Contains(outer, inner) {
			columns = append(columns, c)
			continue
		}
		if field.Anonymous {
			c.name = parent.name // as in Go, an embedded struct's fields are the outer one's
		}
		columns = append(columns, fieldColumns(inner, c, outer)...)
	}
	return columns
}

func (c column) cell(row reflect.Value) string {
	for _, index := range c.path {
		holder, present := follow(row)
		if !present {
			return null
		}
		row = readable(holder.Field(index))
	}
	return cellText(row)
}

func namedFields(t reflect.Type) (fields []reflect.StructField) {
	for field := range t.Fields() {
		if field.Name != "_" {
			fields = append(fields, field)
		}
	}
	return fields
}

func hasColumns(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && len(namedFields(t)) > 0 && !printsItself(t)
}

var (
	stringerType  = reflect.TypeFor[fmt.Stringer]()
	errorType     = reflect.TypeFor[error]()
	marshalerType = reflect.TypeFor[encoding.TextMarshaler]()
)

func hasTextMethod(t reflect.Type) bool {
	if t.Kind() != reflect.Interface {
		t = reflect.PointerTo(t)
	}
	return t.Implements(stringerType) || t.Implements(errorType)
}

// printsItself reports whether a type has a String or an Error method that stands for all of it. That of a struct
// which embeds a time, say, and has other fields too would hide those.
func printsItself(t reflect.Type) bool {
	if !hasTextMethod(t) {
		return false
	}
	if t.Kind() != reflect.Struct || t.NumField() == 1 {
		return true
	}
	return !slices.ContainsFunc(namedFields(t), func(field reflect.StructField) bool {
		return field.Anonymous && hasTextMethod(withoutNulls(field.Type))
	})
}

// isRowWithStringMethod tells a user's struct, whose fields make better columns than its String method would,
// from a single value such as a date.
func isRowWithStringMethod(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(marshalerType) &&
		slices.ContainsFunc(namedFields(t), reflect.StructField.IsExported)
}

func isNumber(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t == reflect.TypeFor[decimal.Decimal]() || (zero.CanInt() || zero.CanUint() || zero.CanFloat()) && !printsItself(t)
}

// rootPackage lies above this one, so its types are known by their names.
var rootPackage, _, _ = strings.Cut(reflect.TypeFor[column]().PkgPath(), "/internal/")

// isOptional reports whether t is a value and a bool that says whether it is there: a flint.Optional,
// or one of sql.NullString's family.
func isOptional(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() != 2 {
		return false
	}
	return t.PkgPath() == rootPackage && strings.HasPrefix(t.Name(), "Optional[") ||
		t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
}

// isGroup reports whether t is a flint.Group.
func isGroup(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Type == reflect.TypeFor[keyed.Values]()
}

// withoutNulls returns the type that lies within any pointers and optional values.
func withoutNulls(t reflect.Type) reflect.Type {
	var seen []reflect.Type // a pointer type may point to itself
	for !slices.Contains(seen, t) {
		seen = append(seen, t)
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		} else if isOptional(t) {
			t = t.Field(0).Type
		}
	}
	return t
}

// follow returns what lies within any pointers, interfaces and optional values, or false if that is null.
func follow(v reflect.Value) (inner reflect.Value, present bool) {
	for {
		switch kind := v.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Interface:
			if v.IsNil() {
				return v, false
			}
			v = readable(v.Elem())
		case isOptional(v.Type()):
			if !v.Field(1).Bool() {
				return v, false
			}
			v = v.Field(0)
		default:
			return v, true
		}
	}
}

// readable returns a value that is addressable, and whose methods can be called even if it is an unexported field.
func readable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	}
	addressable := reflect.New(v.Type()).Elem()
	addressable.Set(v)
	return addressable
}
