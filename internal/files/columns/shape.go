package columns

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint/decimal"
	"github.com/flint/flint/internal/base/decimal128"
	"github.com/flint/flint/internal/data/batch"
)

// Kind is what a field's type is to the formats.
type Kind uint8

// The kinds up to Text have one value.
const (
	Bool Kind = iota
	Int
	Uint
	Float
	String
	Bytes     // a slice of bytes
	ByteArray // an array of bytes
	Time
	Date
	Duration
	Decimal // it is a decimal128.Number in memory
	Scaled  // an int64 that counts hundredths, or other such parts
	Text    // it has MarshalText and UnmarshalText

	Struct
	List
	Map
	Pointer
	Optional
	Other // only JSON has a form for it
)

// Shape is a Go type as all the formats see it. That of a recursive type holds itself.
type Shape struct {
	Kind Kind
	Type *batch.Type

	Fields []Column // of a Struct
	Key    *Shape   // of a Map
	// Elem is what a List, Map, Pointer or Optional holds. For a Text, it is the type without its methods.
	Elem *Shape

	// Options are those of the field's tags. They hold for all that the field holds, as far as the next struct.
	Options []string
	// Precision and Scale are from the option decimal(P:S), and Precision is 0 without one. Unit is N of scale(N).
	Precision, Scale, Unit int

	Stored *Stored // the table's column, once the shape has been bound to one

	Why     error       // an Other is no Struct
	present batch.Field // of an Optional
}

// ShapeOf describes a struct whose fields have names in the given tag.
func ShapeOf(t reflect.Type, tag string) (*Shape, error) {
	b := shapeBuilder{tag: tag, made: map[shapeKey]*Shape{}}
	row := &Shape{Type: batch.TypeOf(t)}
	if b.setFields(row); row.Why != nil {
		return nil, row.Why
	}
	return row, b.err
}

// Plain describes a type that has no tag.
func Plain(t reflect.Type) *Shape {
	b := shapeBuilder{made: map[shapeKey]*Shape{}}
	return b.shape(t, nil)
}

type shapeKey struct {
	t       reflect.Type
	options string
}

type shapeBuilder struct {
	tag  string
	made map[shapeKey]*Shape
	err  error // the first mistake in a tag
}

func (b *shapeBuilder) shape(t reflect.Type, options []string) *Shape {
	key := shapeKey{t, strings.Join(options, ",")}
	if s := b.made[key]; s != nil {
		return s
	}
	s := &Shape{Type: batch.TypeOf(t), Options: options}
	b.made[key] = s
	switch {
	case t == reflect.TypeFor[time.Time]():
		s.Kind = Time
	case t == reflect.TypeFor[civil.Date]():
		s.Kind = Date
	case t == reflect.TypeFor[time.Duration]():
		s.Kind = Duration
	case t == reflect.TypeFor[decimal.Decimal]():
		s.Kind = Decimal
	case isOptional(t):
		s.Kind, s.Elem, s.present = Optional, b.shape(t.Field(0).Type, options), s.Type.Field(1)
		if b.setOptionalFields(s); isOptional(t.Field(0).Type) || t.Field(0).Type.Kind() == reflect.Pointer {
			s.Kind = Struct // one column cannot tell its two nulls apart
		}
	case IsText(t):
		s.Kind, s.Elem = Text, &Shape{Kind: Other, Type: s.Type, Options: options}
		if t.Kind() != reflect.Struct {
			b.setByKind(s.Elem)
		}
	default:
		b.setByKind(s)
	}
	if (s.Kind <= Struct || s.Kind == Other) && b.err == nil {
		b.err = s.readNumberOptions()
	}
	return s
}

func (b *shapeBuilder) setByKind(s *Shape) {
	t := s.Type.Reflect
	switch kind, zero := t.Kind(), reflect.Zero(t); {
	case kind == reflect.Bool:
		s.Kind = Bool
	case zero.CanInt():
		s.Kind = Int
	case zero.CanUint():
		s.Kind = Uint
	case zero.CanFloat():
		s.Kind = Float
	case kind == reflect.String:
		s.Kind = String
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.Kind = Bytes
	case kind == reflect.Array && t.Elem().Kind() == reflect.Uint8 && t.Len() > 0:
		s.Kind = ByteArray
	case kind == reflect.Slice:
		s.Kind, s.Elem = List, b.shape(t.Elem(), forElements(s.Options))
	case kind == reflect.Map:
		s.Kind, s.Key, s.Elem = Map, b.shape(t.Key(), nil), b.shape(t.Elem(), forElements(s.Options))
	case kind == reflect.Pointer && isOptional(t.Elem()):
		s.Kind, s.Elem = Pointer, &Shape{Type: batch.TypeOf(t.Elem())}
		b.setFields(s.Elem)
	case kind == reflect.Pointer:
		s.Kind, s.Elem = Pointer, b.shape(t.Elem(), s.Options)
	case kind == reflect.Struct:
		b.setFields(s)
	default:
		s.Kind = Other
	}
}

// forElements leaves out the option string, which encoding/json applies only to the field itself.
func forElements(options []string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(option string) bool { return option == "string" })
}

func (b *shapeBuilder) setFields(s *Shape) {
	s.Kind = Struct
	if s.Fields, s.Why = Of(s.Type.Reflect, b.tag); s.Why != nil {
		s.Kind = Other
	}
	for i := range s.Fields {
		c, wasSound := &s.Fields[i], b.err == nil
		if c.Shape = b.shape(c.Type, c.Options); wasSound && b.err != nil {
			b.err = fmt.Errorf("column %s: %w", c.Name, b.err)
		}
	}
}

// setOptionalFields lets an Optional be read as the struct that it is, which is how the first release saved it.
func (b *shapeBuilder) setOptionalFields(s *Shape) {
	s.Fields = fields(s.Type.Reflect, b.tag)
	s.Fields[0].Shape = s.Elem
	s.Fields[1].Shape = b.shape(s.Fields[1].Type, nil)
}

// isOptional knows flint.Optional by its name, since the root package lies above this one.
func isOptional(t reflect.Type) bool {
	root, _, _ := strings.Cut(reflect.TypeFor[Shape]().PkgPath(), "/internal/")
	return t.PkgPath() == root && strings.HasPrefix(t.Name(), "Optional[")
}

// IsText reports whether a type has methods to read and write itself as text.
func IsText(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) &&
		p.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// int64Digits is the most that always fit an int64.
const int64Digits = 18

func (s *Shape) readNumberOptions() error {
	for _, option := range s.Options {
		if strings.HasPrefix(option, "decimal") {
			_, err := fmt.Sscanf(option, "decimal(%d:%d)", &s.Precision, &s.Scale)
			if err != nil || s.Precision < 1 || s.Precision > decimal128.MaxDigits || s.Scale < 0 || s.Scale > s.Precision {
				return fmt.Errorf("the tag has %q; write decimal(PRECISION:SCALE), as in decimal(10:2), with at most %d digits",
					option, decimal128.MaxDigits)
			}
		}
		if strings.HasPrefix(option, "scale") {
			_, err := fmt.Sscanf(option, "scale(%d)", &s.Unit)
			if err != nil || s.Unit < 0 || s.Unit > int64Digits || s.Type.Reflect.Kind() != reflect.Int64 {
				return fmt.Errorf("the tag has %q; write scale(DIGITS) on an int64, as in scale(2) for cents", option)
			}
			s.Kind = Scaled
		}
	}
	return nil
}

// Has reports whether the tags have an option.
func (s *Shape) Has(option string) bool { return slices.Contains(s.Options, option) }

func (s *Shape) String() string { return s.Type.Reflect.String() }

// Wraps reports whether it is a Pointer or an Optional.
func (s *Shape) Wraps() bool { return s.Kind == Pointer || s.Kind == Optional }

// Unwrapped returns what a Pointer or an Optional holds, and any other shape itself.
func (s *Shape) Unwrapped() *Shape {
	if s.Wraps() {
		return s.Elem
	}
	return s
}

// CanBeNull reports whether the zero value stands for null.
func (s *Shape) CanBeNull() bool {
	kind := s.Type.Reflect.Kind()
	return s.Wraps() || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface
}

// IsNull reports whether the value at p is null. The shape must be one that can be.
func (s *Shape) IsNull(p batch.Ref) bool {
	if s.Kind == Optional {
		return !*s.Present(p)
	}
	return *batch.As[batch.Ref](p) == nil // the first word of a pointer, a slice, a map or an interface
}

// IsAbsent reports whether the value at p is a nil pointer, or an Optional that is not present. It takes any shape.
func (s *Shape) IsAbsent(p batch.Ref) bool { return s.Wraps() && s.IsNull(p) }

// Present returns that field of the Optional at p.
func (s *Shape) Present(p batch.Ref) *bool { return batch.As[bool](s.present.In(p)) }

// Unwrap returns the address of the value of shape Unwrapped in the value at p, which is not null.
func (s *Shape) Unwrap(p batch.Ref) batch.Ref {
	if s.Kind == Pointer {
		return *batch.As[batch.Ref](p)
	}
	return p // Value is an Optional's first field
}

// Wrapper returns a func that makes the zero Pointer or Optional at p present, and returns its value's address.
func (s *Shape) Wrapper() func(p batch.Ref) batch.Ref {
	if s.Kind == Optional {
		return func(p batch.Ref) batch.Ref {
			*s.Present(p) = true
			return p
		}
	}
	const together = 32 // values that share an allocation
	var spare batch.Batch
	return func(p batch.Ref) batch.Ref {
		if spare.Len == 0 {
			spare = s.Elem.Type.NewArray(min(together, s.Elem.Type.BatchLen))
		}
		value := spare.Base
		spare = spare.Range(1, spare.Len)
		*batch.As[batch.Ref](p) = value
		return value
	}
}
