package checkpoint

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// shaper describes a type by all that its encoding depends on. Types' own names are left out,
// so that another program can declare the same record.
type shaper struct {
	within       []reflect.Type
	hasInterface bool
}

var unmarshaler = reflect.TypeFor[encoding.BinaryUnmarshaler]()

func (s *shaper) shape(t reflect.Type) string {
	if depth := slices.Index(s.within, t); depth >= 0 {
		return fmt.Sprintf("#%d", depth)
	}
	s.within = append(s.within, t)
	defer func() { s.within = s.within[:len(s.within)-1] }()
	if reflect.PointerTo(t).Implements(unmarshaler) && !embeds(t) {
		return t.String() // its own methods decide
	}
	switch t.Kind() {
	case reflect.Struct:
		var fields []string
		for f := range t.Fields() {
			fields = append(fields, f.Name+" "+s.shape(f.Type))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.shape(t.Elem()))
	case reflect.Slice:
		return "[]" + s.shape(t.Elem())
	case reflect.Pointer:
		return "*" + s.shape(t.Elem())
	case reflect.Map:
		return "map[" + s.shape(t.Key()) + "]" + s.shape(t.Elem())
	case reflect.Interface:
		s.hasInterface = true
	}
	return t.Kind().String()
}

func embeds(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Anonymous })
}
