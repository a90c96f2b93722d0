package preview

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/keyed"
	"github.com/flint/flint/internal/model/task"
)

const (
	null = "NULL"
	// maxCell is the most characters in a cell. It has room for a UUID, and for a time with nanoseconds and a zone.
	maxCell = 50
)

// cellText returns a readable value as one line of at most maxCell characters.
func cellText(v reflect.Value) string {
	var c cell
	c.writeValue(v, false)
	if text := []rune(c.String()); len(text) > maxCell {
		return string(text[:maxCell-3]) + "..."
	}
	return c.String()
}

type cell struct{ strings.Builder }

// isFull says that the rest of a value would be cut off, however large it is.
func (c *cell) isFull() bool { return c.Len() > utf8.UTFMax*maxCell }

// writeValue quotes all strings that are nested in a list, a map or a struct, where a comma would be misread.
func (c *cell) writeValue(v reflect.Value, nested bool) {
	v, present := follow(v)
	switch t := v.Type(); {
	case c.isFull():
	case !present:
		c.WriteString(null)
	case t == reflect.TypeFor[time.Time]():
		instant, _ := reflect.TypeAssert[time.Time](v)
		c.WriteString(instant.Format(time.RFC3339Nano))
	case isGroup(t):
		c.writeGroup(v)
	case printsItself(t):
		c.writeText(fmt.Sprint(v.Addr().Interface()), false) // fmt survives a method that panics
	default:
		c.writeByKind(v, nested)
	}
}

func (c *cell) writeByKind(v reflect.Value, nested bool) {
	switch kind := v.Kind(); {
	case kind == reflect.String:
		c.writeText(v.String(), nested)
	case v.CanFloat():
		c.writeFloat(v.Float(), v.Type().Bits())
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem() == reflect.TypeFor[byte]():
		fmt.Fprintf(c, "0x%x", v.Bytes()[:min(v.Len(), maxCell)])
	case kind == reflect.Slice || kind == reflect.Array:
		c.writeList("[", v.Len(), func(i int) { c.writeValue(v.Index(i), true) }, "]")
	case kind == reflect.Map:
		c.writeMap(v)
	case kind == reflect.Struct:
		fields := namedFields(v.Type())
		c.writeList("{", len(fields), func(i int) {
			c.WriteString(fields[i].Name + ": ")
			c.writeValue(readable(v.FieldByIndex(fields[i].Index)), true)
		}, "}")
	default:
		fmt.Fprint(c, v.Interface())
	}
}

// writeText keeps a line break or an escape sequence in the data from breaking the table or steering the terminal.
func (c *cell) writeText(text string, quoted bool) {
	isHidden := func(r rune) bool { return !strconv.IsPrint(r) }
	misleads := text == null || text != strings.TrimSpace(text) || !utf8.ValidString(text) || strings.ContainsFunc(text, isHidden)
	if quoted || misleads {
		text = strconv.Quote(text)
	}
	c.WriteString(text)
}

// writeFloat writes a million as 1000000, where fmt has 1e+06.
func (c *cell) writeFloat(x float64, bits int) {
	format := byte('g')
	if size := math.Abs(x); 1e-6 <= size && size < 1e15 {
		format = 'f'
	}
	c.WriteString(strconv.FormatFloat(x, format, -1, bits))
}

func (c *cell) writeList(opening string, length int, writeElement func(i int), closing string) {
	c.WriteString(opening)
	for i := 0; i < length && !c.isFull(); i++ {
		if i > 0 {
			c.WriteString(", ")
		}
		writeElement(i)
	}
	c.WriteString(closing)
}

func (c *cell) writeMap(v reflect.Value) {
	var entries []string
	for key, value := range v.Seq2() {
		var entry cell
		entry.writeValue(readable(key), true)
		entry.WriteString(": ")
		entry.writeValue(readable(value), true)
		entries = append(entries, entry.String())
	}
	slices.Sort(entries)
	c.writeList("{", len(entries), func(i int) { c.WriteString(entries[i]) }, "}")
}

// writeGroup lists a group's values as a slice's. Its first field is an empty array of pointers to their type.
func (c *cell) writeGroup(group reflect.Value) {
	values, _ := reflect.TypeAssert[keyed.Values](readable(group.Field(1)))
	t := batch.TypeOf(group.Field(0).Type().Elem().Elem())
	value, separator := t.New(), ""
	c.WriteString("[")
	err := values.Each(t, value, func() error {
		c.WriteString(separator)
		c.writeValue(t.Value(value), true)
		separator = ", "
		return engine.StopUnless(!c.isFull())
	})
	if task.IgnoreStop(err) != nil {
		c.writeText(err.Error(), true)
	}
	c.WriteString("]")
}
