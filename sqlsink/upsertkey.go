package sqlsink

import (
	"bytes"
	"context"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/data/codec"
	"github.com/flint/flint/internal/files/columns"
)

// keyFields returns the places among a type's columns of those that have some names.
func keyFields(rowType reflect.Type, names []string) ([]int, error) {
	fields, err := columns.Of(rowType, tag)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("it has no key; name the columns of the table's primary key, or of a unique index")
	}
	var key []int
	for _, name := range names {
		at, err := columns.Column{Name: name}.Find(columns.Names(fields))
		switch {
		case err != nil:
			return nil, err
		case at < 0:
			return nil, fmt.Errorf("the key is no field: %v has no %s", rowType, columns.Missing(name, columns.Names(fields)))
		case slices.Contains(key, at):
			return nil, fmt.Errorf("the key has %s twice", name)
		}
		key = append(key, at)
	}
	return key, nil
}

// arrangeByKey shuffles rows so that each key is in one partition, once, and each partition is sorted. So the result
// does not depend on which partition commits last, and no two partitions wait for each other's locks.
// The number of partitions is kept and keys are hashed, so that another run puts each row in the same one.
func arrangeByKey[T any](ctx context.Context, rows flint.RDD[T], key []int) (flint.RDD[T], error) {
	partitions, err := rows.NumPartitions(ctx)
	if err != nil || partitions == 0 {
		return rows, err
	}
	keyed := flint.MapPartitions(rows, func(_ *flint.TaskContext, in iter.Seq[T], yield func(flint.Pair[string, T]) bool) error {
		return attachKeys(key, in, yield)
	})
	sorted := flint.RepartitionAndSortWithinPartitions(keyed, flint.Partitions(partitions))
	return flint.MapPartitions(sorted, func(_ *flint.TaskContext, in iter.Seq[flint.Pair[string, T]], yield func(T) bool) error {
		return dropRepeats(key, in, yield)
	}), nil
}

func attachKeys[T any](key []int, in iter.Seq[T], yield func(flint.Pair[string, T]) bool) error {
	keys, err := newKeyEncoder(reflect.TypeFor[T](), key)
	if err != nil {
		return flint.Permanent(err)
	}
	var row T
	for row = range in {
		encoded, err := keys.encode(batch.RefOf(&row))
		if err != nil {
			return flint.Permanent(err)
		}
		if !yield(flint.Pair[string, T]{Key: encoded, Value: row}) {
			break
		}
	}
	return nil
}

// dropRepeats passes on one row for each key of a sorted partition. Rows that share a key must be the same.
func dropRepeats[T any](key []int, in iter.Seq[flint.Pair[string, T]], yield func(T) bool) error {
	rowCodec, err := codec.For[T]()
	if err != nil {
		return flint.Permanent(err)
	}
	var lastKey string // no key is empty
	var first, repeat []byte
	for pair := range in {
		if pair.Key != lastKey {
			lastKey = pair.Key
			first = rowCodec.Append(first[:0], pair.Value)
			if !yield(pair.Value) {
				break
			}
			continue
		}
		repeat = rowCodec.Append(repeat[:0], pair.Value)
		if !bytes.Equal(first, repeat) {
			return flint.Permanent(fmt.Errorf("rows that differ have the key %.300s; keep one for each key first, "+
				"for example with ReduceByKey", describeKey(reflect.ValueOf(pair.Value), key)))
		}
	}
	return nil
}

func describeKey(row reflect.Value, key []int) string {
	fields, _ := columns.Of(row.Type(), tag) // keyFields has tried it
	parts := make([]string, len(key))
	for i, at := range key {
		parts[i] = fmt.Sprintf("%s = %v", fields[at].Name, reflect.Indirect(row.FieldByIndex(fields[at].Index)))
	}
	return strings.Join(parts, ", ")
}

// keyEncoder makes a string of a row's key. Keys with equal values have equal strings, as 1.5 and 1.50 do,
// or one instant in two zones.
type keyEncoder struct {
	fields   []columns.Column
	encoders []encoder
	buffer   []byte
}

func newKeyEncoder(rowType reflect.Type, key []int) (*keyEncoder, error) {
	shape, err := columns.ShapeOf(rowType, tag)
	if err != nil {
		return nil, err
	}
	e := &keyEncoder{}
	for _, at := range key {
		field := shape.Fields[at]
		encode, err := canonicalEncoder(field)
		if err != nil {
			return nil, err
		}
		e.fields = append(e.fields, field)
		e.encoders = append(e.encoders, encode)
	}
	return e, nil
}

// canonicalEncoder does not depend on the database, so that neither does a row's partition.
func canonicalEncoder(field columns.Column) (encoder, error) {
	s := field.Shape
	switch inner := s.Unwrapped(); inner.Kind {
	case columns.Time:
		if inner.Has("date") { // two times of one day are then one key
			return func(p batch.Ref) (driver.Value, error) {
				return batch.As[time.Time](s.Unwrap(p)).Format(time.DateOnly), nil
			}, nil
		}
		return func(p batch.Ref) (driver.Value, error) {
			return batch.As[time.Time](s.Unwrap(p)).UTC().Format(time.RFC3339Nano), nil
		}, nil
	case columns.Decimal:
		return func(p batch.Ref) (driver.Value, error) { return inner.Number(s.Unwrap(p)).Trimmed().String(), nil }, nil
	}
	holdsAll := column{dialect: sqlite, name: field.Name, typeName: "a key", kind: binaryColumn}
	return holdsAll.encoder(s)
}

func (e *keyEncoder) encode(row batch.Ref) (string, error) {
	e.buffer = e.buffer[:0]
	for i, field := range e.fields {
		var value driver.Value
		var err error
		if p := field.In(row); !field.Shape.IsAbsent(p) {
			value, err = e.encoders[i](p)
		}
		if err != nil {
			return "", fmt.Errorf("the key %s: %w", field.Name, err)
		}
		switch v := value.(type) {
		case nil:
			return "", fmt.Errorf("a row's key %s is null, which matches no row of the table", field.Name)
		case int64: // in this form they sort by value, and an index is written in order
			e.buffer = binary.BigEndian.AppendUint64(append(e.buffer, 'i'), uint64(v)^(1<<63))
		default:
			text := asText(v)
			e.buffer = binary.AppendUvarint(append(e.buffer, 't'), uint64(len(text)))
			e.buffer = append(e.buffer, text...)
		}
	}
	return string(e.buffer), nil
}
