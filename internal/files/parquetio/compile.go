package parquetio

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/table"
)

// compiler matches a struct's fields with a file's columns.
type compiler struct {
	*assembly
	census *table.Census // is told of the columns, if it is set
}

// place is where in the levels the values of a node lie: in the slots that do not go on with a deeper list,
// and in which all above the node is present.
type place struct{ repetition, definition uint8 }

func within(n *node) place { return place{n.repetition, n.definition} }

func mismatch(from *node, s *columns.Shape, path string) error {
	return fmt.Errorf("column %s is %s, which cannot be read into a field of type %v", path, senseNames[from.sense], s)
}

// find returns the child of a group for a field. It is nil if the group lacks it.
func (c *compiler) find(from *node, field columns.Column, prefix string) (*node, error) {
	if field.Shape.Stored != nil {
		return findStored(from, field.Shape.Stored)
	}
	names := from.childNames()
	at, err := field.Find(names)
	if c.census != nil {
		if c.census.Saw(prefix, names); at >= 0 {
			c.census.Found(prefix + field.Name)
		}
	}
	if at < 0 || err != nil {
		return nil, err
	}
	return from.children[at], nil
}

func lacks(from *node, path string) error {
	return fmt.Errorf("it has no %s. If only some files have it, make the field a pointer or a flint.Optional",
		columns.Missing(path, from.childNames()))
}

// field returns what reads a column, which may be null, into a shape, which may be too.
func (c *compiler) field(from *node, s *columns.Shape, at place, path string) (filler, error) {
	if s.Kind == columns.Optional && s.Stored == nil && !from.isRepeated() &&
		slices.Equal(from.childNames(), columns.Names(s.Fields)) {
		s = &columns.Shape{Kind: columns.Struct, Type: s.Type, Fields: s.Fields} // as the first release saved it
		if c.census != nil {
			c.census.FoundAll(path)
		}
	}
	first := len(c.leaves)
	var inner filler
	var err error
	if from.isRepeated() { // a list of the oldest kind
		inner, err = c.repeated(from, from, s.Unwrapped(), at, path)
	} else {
		inner, err = c.present(from, s.Unwrapped(), path)
	}
	if err != nil || !from.isOptional() && !s.Wraps() {
		return inner, err
	}
	present := at.definition
	if from.isOptional() {
		present++
	}
	return &nullable{
		assembly: c.assembly, levels: c.leaves[first], at: at, present: present, shape: s, path: path, inner: inner,
		dense: batch.Buffer{Type: s.Unwrapped().Type},
	}, nil
}

// present returns what reads a column where it is not null. It adds at least one leaf.
func (c *compiler) present(from *node, s *columns.Shape, path string) (filler, error) {
	if s.Has("raw") && from.isLeaf() {
		stored := *from
		stored.meaning = from.stored()
		from = &stored
	}
	if from.refusal != "" && !s.Has("raw") {
		return nil, fmt.Errorf("column %s has %s, which Flint does not know; to read it as it is stored, "+
			"tag the field `flint:\"raw\"`", path, from.refusal)
	}
	if s.Kind == columns.Text && !from.isLeaf() {
		s = s.Elem
	}
	switch {
	case from.sense == null:
		if c.census != nil {
			c.census.FoundAll(path)
		}
		return &noValues{c.assembly, c.addLeaf(from, path)}, nil
	case from.isLeaf():
		l := c.addLeaf(from, path)
		if l.typ, l.convert = s.Type, converterFor(from, s); l.convert != nil {
			return &leafValues{c.assembly, l}, nil
		}
	case s.Kind == columns.Struct:
		return c.structure(from, s, path)
	case from.holdsRepeated():
		return c.repeated(from.children[0], from.listElement(), s, within(from), path)
	}
	return nil, mismatch(from, s, path)
}

func (c *compiler) addLeaf(column *node, path string) *leaf {
	l := &leaf{column: column, path: path}
	c.leaves = append(c.leaves, l)
	return l
}

func (c *compiler) structure(from *node, s *columns.Shape, path string) (filler, error) {
	first := len(c.leaves)
	var fields structure
	for _, field := range s.Fields {
		child, err := c.find(from, field, path+".")
		if err != nil {
			return nil, err
		}
		if child == nil {
			if !field.MayLack() {
				return nil, lacks(from, path+"."+field.Name)
			}
			continue
		}
		fill, err := c.field(child, field.Shape, within(from), path+"."+field.Name)
		if err != nil {
			return nil, err
		}
		fields = append(fields, member{field.Field(), fill})
	}
	if len(c.leaves) == first { // some column must still say where the struct is null
		others := from.leaves()
		if len(others) == 0 {
			return nil, fmt.Errorf("column %s is a group with nothing in it", path)
		}
		c.addLeaf(others[0], path)
	}
	return fields, nil
}

// repeated reads the repetitions of a column into a slice or a map.
func (c *compiler) repeated(from, element *node, s *columns.Shape, at place, path string) (filler, error) {
	first := len(c.leaves)
	r := &repeated{assembly: c.assembly, at: at, elements: within(from), shape: s}
	var err error
	switch entry := from.children; {
	case s.Kind == columns.Map && len(entry) == 2:
		r.keyBuffer.Type, r.valueBuffer.Type = s.Key.Type, s.Elem.Type
		if r.key, err = c.field(entry[0], s.Key, r.elements, path); err == nil {
			r.value, err = c.field(entry[1], s.Elem, r.elements, path)
		}
	case s.Kind != columns.List:
		err = fmt.Errorf("column %s is a list, which cannot be read into a field of type %v", path, s)
	case element == from: // it is the element too, and as that is never null
		required := *from
		required.Repetition = format.Required
		r.value, err = c.field(&required, s.Elem, r.elements, path)
	default:
		r.value, err = c.field(element, s.Elem, r.elements, path)
	}
	if err != nil {
		return nil, err
	}
	r.levels = c.leaves[first]
	return r, nil
}
