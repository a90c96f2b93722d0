package combine

import (
	"reflect"
	"sort"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/loops"
)

// Top describes a combiner that is a slice of a key's N greatest values, in descending order, with ties in the order
// of their coming.
type Top struct {
	N       int
	Compare loops.Comparer
	List    reflect.Type // of the slices
}

// StartTop is the loops.Folder that makes such a slice of a first value.
type StartTop Top

// Fold implements loops.Folder.
func (top StartTop) Fold(combiners, values batch.Batch, moves []batch.Move) {
	l := Top(top).lists()
	for _, m := range moves {
		list := combiners.Ref(int(m.To))
		l.list.Clear(batch.One(list))
		l.merge(list, values.Range(int(m.From), int(m.From)+1))
	}
}

// AddToTop is the loops.Folder that offers such a slice a later value.
type AddToTop Top

// Fold implements loops.Folder.
func (top AddToTop) Fold(combiners, values batch.Batch, moves []batch.Move) {
	l := Top(top).lists()
	for _, m := range moves {
		l.merge(combiners.Ref(int(m.To)), values.Range(int(m.From), int(m.From)+1))
	}
}

// MergeTops is the loops.Folder that offers such a slice the values of a later one.
type MergeTops Top

// Fold implements loops.Folder.
func (top MergeTops) Fold(combiners, values batch.Batch, moves []batch.Move) {
	l := Top(top).lists()
	for _, m := range moves {
		l.merge(combiners.Ref(int(m.To)), l.element.Elements(values.Ref(int(m.From))))
	}
}

// topLists is a Top with its types looked up.
type topLists struct {
	Top
	list, element *batch.Type
}

func (top Top) lists() topLists {
	return topLists{top, batch.TypeOf(top.List), batch.TypeOf(top.List.Elem())}
}

// merge adds values, which are in descending order, to the slice at list. It fills the slice from its end,
// so each value that is there moves at most once.
func (l topLists) merge(list batch.Ref, later batch.Batch) {
	earlier := l.element.Elements(list)
	// Once a slice is full, most values end here, after one comparison.
	if later.Len == 0 || l.N == 0 || earlier.Len == l.N && l.Compare.Compare(later.Ref(0), earlier.Ref(l.N-1)) <= 0 {
		return
	}
	slice, length := l.list.Value(list), min(earlier.Len+later.Len, l.N)
	slice.Grow(length - earlier.Len)
	slice.SetLen(length)
	merged := l.element.Elements(list)

	unmoved := earlier.Len // so many of the earlier values are still where they were
	for i := later.Len - 1; i >= 0; i-- {
		value := later.Ref(i)
		ahead := sort.Search(unmoved, func(j int) bool { return l.Compare.Compare(value, merged.Ref(j)) > 0 })
		place := ahead + i
		if place+1 < length && ahead < unmoved {
			reflect.Copy(slice.Slice(place+1, length), slice.Slice(ahead, unmoved))
		}
		if place < length {
			l.element.Set(merged.Ref(place), value)
		}
		unmoved = ahead
	}
}
