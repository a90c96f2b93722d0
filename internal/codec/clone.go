package codec

import (
	"bytes"
	"strings"
	"unsafe"
)

// detach turns the shallow copy at base into a deep one.
func detach(pl *plan, base unsafe.Pointer, t trail) {
	for i := range pl.refs {
		s := &pl.refs[i]
		p := unsafe.Add(base, s.off)
		switch s.op {
		case opString:
			*(*string)(p) = strings.Clone(*(*string)(p))
		case opBytes:
			*(*[]byte)(p) = bytes.Clone(*(*[]byte)(p))
		case opArray:
			detachElements(s.elem, p, s.n, t)
		case opSlice:
			*(*sliceHeader)(p) = cloneSlice(s, *(*sliceHeader)(p), t)
		case opPointer:
			if target := *(*unsafe.Pointer)(p); target != nil {
				*(*unsafe.Pointer)(p) = cloneValue(s.elem, target, t.enter(s, target, 1))
			}
		case opMap:
			detachMap(s, onHeap(s.typ, p).Elem(), t)
		case opInterface:
			detachInterface(s, onHeap(s.typ, p).Elem(), t)
		case opMarshaler:
			detachMarshaler(s, onHeap(s.typ, p))
		case opLock:
			clear(unsafe.Slice((*byte)(p), s.typ.Size()))
		}
	}
}

func detachElements(elem *plan, base unsafe.Pointer, n int, t trail) {
	if len(elem.refs) == 0 {
		return
	}
	for i := range n {
		detach(elem, elem.at(base, i), t)
	}
}

func cloneSlice(s *step, h sliceHeader, t trail) sliceHeader {
	if h.data == nil {
		return h
	}
	data := s.newArray(h.len)
	if h.len > 0 {
		s.copyArray(data, h.data, h.len)
		detachElements(s.elem, data, h.len, t.enter(s, h.data, h.len))
	}
	return sliceHeader{data, h.len, h.len}
}

func cloneValue(pl *plan, src unsafe.Pointer, t trail) unsafe.Pointer {
	dst := pl.newValue()
	pl.copyValue(dst, src)
	detach(pl, dst, t)
	return dst
}
