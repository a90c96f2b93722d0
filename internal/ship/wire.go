package ship

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"reflect"
	"slices"

	"github.com/flint/flint/internal/ship/image"
)

// A parcel's bytes are, with every number a varint unless a size is given:
//
//	the executable's fingerprint
//	the types:    a count, then each TypeID
//	the objects:  a count, then for each its kind, its type's place counting from 1 (0 for none),
//	              its count, the length of its data, the data, a count of links, and for each
//	              link its at, object and offset
//	the coverage headers: a count, then for each its place and its three words
//	a CRC-32 of all that, in 4 bytes

var (
	errDamaged = errors.New("a shipped func is damaged")
	errForeign = errors.New("a shipped func was packed by another executable; the driver and the executors must run the same binary")
)

func encode(objects []object) []byte {
	places, size := map[reflect.Type]int{nil: 0}, 64
	var types []byte
	for _, o := range objects {
		if _, ok := places[o.typ]; !ok {
			places[o.typ] = len(places)
			id, _ := image.TypeID(o.typ) // Pack refuses types that have none
			types = binary.AppendUvarint(types, id)
		}
		size += 8 + len(o.data) + 8*len(o.links)
	}
	b := binary.AppendUvarint(make([]byte, 0, size+len(types)), image.Fingerprint())
	b = append(appendNumbers(b, len(places)-1), types...)
	b = appendNumbers(b, len(objects))
	for _, o := range objects {
		b = append(appendNumbers(b, int(o.kind), places[o.typ], o.count, len(o.data)), o.data...)
		b = appendNumbers(b, len(o.links))
		for _, l := range o.links {
			b = appendNumbers(b, l.at, uintptr(l.object), l.offset)
		}
	}
	headers := image.CoverageHeaders()
	b = appendNumbers(b, len(headers))
	for _, h := range headers {
		b = appendNumbers(appendNumbers(b, h.Place), h.Words[:]...)
	}
	return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

func appendNumbers[N int | uint32 | uintptr](b []byte, numbers ...N) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

func decode(b []byte) ([]object, error) {
	end := len(b) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(b[:end]) != binary.LittleEndian.Uint32(b[end:]) {
		return nil, errDamaged
	}
	r := reader{rest: slices.Clone(b[:end])}
	if r.uvarint() != image.Fingerprint() {
		return nil, errForeign
	}
	objects := r.objects(r.types())
	headers := r.coverageHeaders()
	if r.failed || len(r.rest) > 0 || !isSound(objects) || !image.SetCoverageHeaders(headers) {
		return nil, errDamaged
	}
	return objects, nil
}

// A reader takes values off the front of some bytes. After a failure it returns zeros.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) number(limit int) int {
	v := r.uvarint()
	if v > uint64(limit) {
		r.fail()
		return 0
	}
	return int(v)
}

// count reads how many things follow, each of which takes at least a byte.
func (r *reader) count() int {
	n := r.number(math.MaxInt)
	if n > len(r.rest) {
		r.fail()
		return 0
	}
	return n
}

func (r *reader) bytes() []byte {
	n := r.count()
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) types() []reflect.Type {
	types := make([]reflect.Type, 1+r.count())
	for i := 1; i < len(types); i++ {
		var ok bool
		if types[i], ok = image.TypeByID(r.uvarint()); !ok {
			r.fail()
		}
	}
	return types
}

func (r *reader) objects(types []reflect.Type) []object {
	objects := make([]object, r.count())
	for i := range objects {
		o := &objects[i]
		o.kind, o.typ = objectKind(r.number(int(objectKinds-1))), types[r.number(len(types)-1)]
		o.count, o.data = r.number(math.MaxInt), r.bytes()
		o.links = make([]link, r.count())
		for j := range o.links {
			o.links[j] = link{at: uintptr(r.uvarint()), object: r.number(len(objects) - 1), offset: uintptr(r.uvarint())}
		}
	}
	return objects
}

func (r *reader) coverageHeaders() []image.CoverageHeader {
	headers := make([]image.CoverageHeader, r.count())
	for i := range headers {
		headers[i].Place = r.number(math.MaxInt)
		for j := range headers[i].Words {
			headers[i].Words[j] = uint32(r.uvarint())
		}
	}
	return headers
}
