package parquetio

import (
	"cmp"
	"fmt"

	"cloud.google.com/go/civil"
	pq "github.com/parquet-go/parquet-go"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/files/columns"
)

// maxNesting also stops a type that holds itself.
const maxNesting = 32

// shredder takes rows apart into the values of their leaves.
type shredder struct {
	leaves []*shreddedLeaf
	bytes  []byte // of the values, which their rows' makers may reuse
}

type shreddedLeaf struct {
	index  int
	values []pq.Value

	// These are for a Summary.
	stored   *columns.Stored
	typ      pq.Type
	repeated bool
	nans     int64
}

// levels are Parquet's, of a place in the schema.
type levels struct{ repetition, definition, nesting int }

// shred adds the value at p. repetition is the level of its first leaf values.
type shred func(p batch.Ref, repetition int) error

// ordered is a group that keeps the order of its fields.
type ordered struct {
	pq.Group
	fields []pq.Field
}

func (g ordered) Fields() []pq.Field { return g.fields }

func (s *shredder) group(all []columns.Column, at levels) (pq.Node, []shred, error) {
	g, parts := ordered{Group: pq.Group{}}, make([]shred, len(all))
	for i, c := range all {
		node, part, err := s.compile(c.Shape, at)
		if err != nil {
			return nil, nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
		g.Group[c.Name], parts[i] = node, part
		g.fields = append(g.fields, pq.Group{c.Name: node}.Fields()...)
	}
	return g, parts, nil
}

func (s *shredder) compile(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	if at.nesting++; at.nesting > maxNesting {
		return nil, nil, fmt.Errorf("%v holds itself, or lies more than %d levels deep", shape, maxNesting)
	}
	if shape.Stored != nil {
		return s.compileStored(shape, at)
	}
	if shape.Kind != columns.Date && !shape.CanBeNull() {
		return s.required(shape, at)
	}
	return s.optional(shape, at)
}

// NullTest returns what says whether a field is saved as null, or nil if it never is.
func NullTest(shape *columns.Shape) func(batch.Ref) bool {
	switch {
	case shape.Kind == columns.Date: // no DATE stands for its zero value
		return func(p batch.Ref) bool { return batch.As[civil.Date](p).IsZero() }
	case shape.CanBeNull():
		return shape.IsNull
	}
	return nil
}

func (s *shredder) optional(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	// An Optional of a slice or a map says by itself whether it is null, and a nil one within it is then empty.
	if shape.Kind == columns.Pointer && shape.Elem.CanBeNull() {
		return nil, nil, fmt.Errorf("%v has two ways to be null; leave out its pointer", shape)
	}
	first, null := len(s.leaves), at.definition
	at.definition++
	node, part, err := s.required(shape.Unwrapped(), at)
	if err != nil {
		return nil, nil, err
	}
	leaves, isNull := s.leaves[first:], NullTest(shape)
	if isNull == nil {
		return pq.Optional(node), part, nil
	}
	return pq.Optional(node), func(p batch.Ref, repetition int) error {
		if isNull(p) {
			addAbsent(leaves, repetition, null)
			return nil
		}
		return part(shape.Unwrap(p), repetition)
	}, nil
}

func addAbsent(leaves []*shreddedLeaf, repetition, definition int) {
	for _, leaf := range leaves {
		leaf.values = append(leaf.values, pq.NullValue().Level(repetition, definition, leaf.index))
	}
}

func (s *shredder) required(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	node, part, err := s.present(shape, at)
	if err == nil && shape.Stored != nil {
		node = pq.FieldID(node, shape.Stored.ID)
	}
	return node, part, err
}

func (s *shredder) present(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	if shape.Stored == nil && shape.Kind == columns.Text && shape.Elem.Kind == columns.List {
		shape = shape.Elem
	}
	switch shape.Kind {
	case columns.Struct:
		return s.structure(shape, at)
	case columns.List:
		return s.list(shape, at)
	case columns.Map:
		return s.dictionary(shape, at)
	}
	leaf := &shreddedLeaf{index: len(s.leaves), stored: shape.Stored, repeated: at.repetition > 0}
	s.leaves = append(s.leaves, leaf)
	node, encode, err := s.encoder(shape, leaf)
	if err = cmp.Or(shape.Why, err); err != nil {
		return nil, nil, err
	}
	leaf.typ = node.Type()
	return node, func(p batch.Ref, repetition int) error {
		value, err := encode(p)
		if at.definition > 0 { // a plain column has no levels, and setting them is slow
			value = value.Level(repetition, at.definition, leaf.index)
		}
		leaf.values = append(leaf.values, value)
		return err
	}, nil
}

func (s *shredder) structure(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	node, parts, err := s.group(shape.Fields, at)
	return node, func(p batch.Ref, repetition int) error {
		for i, part := range parts {
			if err := part(shape.Fields[i].In(p), repetition); err != nil {
				return fmt.Errorf("column %s: %w", shape.Fields[i].Name, err)
			}
		}
		return nil
	}, err
}

func (at levels) repeated() levels { return levels{at.repetition + 1, at.definition + 1, at.nesting} }

func (s *shredder) list(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	first := len(s.leaves)
	node, element, err := s.compile(shape.Elem, at.repeated())
	if err != nil {
		return nil, nil, err
	}
	leaves := s.leaves[first:]
	return pq.List(node), func(p batch.Ref, repetition int) error {
		elements := shape.Elem.Type.Elements(p)
		if elements.Len == 0 {
			addAbsent(leaves, repetition, at.definition)
		}
		for i := range elements.Len {
			if err := element(elements.Ref(i), repetition); err != nil {
				return err
			}
			repetition = at.repetition + 1
		}
		return nil
	}, nil
}

func (s *shredder) dictionary(shape *columns.Shape, at levels) (pq.Node, shred, error) {
	first := len(s.leaves)
	compileKey := s.required
	if shape.Key.Stored != nil {
		compileKey = s.compileStored
	}
	keyNode, key, err := compileKey(shape.Key, at.repeated())
	if err != nil {
		return nil, nil, err
	}
	valueNode, value, err := s.compile(shape.Elem, at.repeated())
	if err != nil {
		return nil, nil, err
	}
	leaves, k, v := s.leaves[first:], shape.Key.Type.New(), shape.Elem.Type.New()
	return pq.Map(keyNode, valueNode), func(p batch.Ref, repetition int) error {
		entries := shape.Type.Value(p)
		if entries.Len() == 0 {
			addAbsent(leaves, repetition, at.definition)
		}
		for entry := entries.MapRange(); entry.Next(); repetition = at.repetition + 1 {
			shape.Key.Type.Value(k).SetIterKey(entry)
			shape.Elem.Type.Value(v).SetIterValue(entry)
			if err := cmp.Or(key(k, repetition), value(v, repetition)); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
