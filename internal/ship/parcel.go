// Package ship carries values, closures included, between processes of one executable.
package ship

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"reflect"
	"sync"

	"github.com/flint/flint/internal/ship/image"
)

var (
	code, textLo = image.Code()
	textHi       = textLo + uintptr(len(code))
	layoutCache  sync.Map
)

type state struct {
	refs    []*Ref
	resolve func(int64) any
}

// A Parcel is an immutable snapshot of a value. It is safe for concurrent use.
type Parcel struct {
	root node
	refs []*Ref
}

// A Ref is a pointer that travels as its ID alone.
type Ref struct {
	ID    int64
	Local any
}

// DriverOnly marks a struct that must not travel.
type DriverOnly struct{}

// A Refusal says why a value cannot travel.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Pack takes a deep snapshot of v. Its error is a *Refusal.
func Pack[T any](v T) (p *Parcel, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = &Refusal{Reason: fmt.Sprint(r)}
		}
	}()
	var s state
	root := s.pack(reflect.ValueOf(&v).Elem())
	return &Parcel{root, s.refs}, nil
}

// Bytes returns the parcel in the form that Load reads.
func (p *Parcel) Bytes() []byte {
	var b bytes.Buffer
	_ = gob.NewEncoder(&b).Encode(p.root)
	return b.Bytes()
}

// Refs returns the Refs that Pack met.
func (p *Parcel) Refs() []*Ref { return p.refs }

// Load reads what Bytes gave in a process of the same executable.
func Load(b []byte) (*Parcel, error) {
	var p Parcel
	if err := gob.NewDecoder(bytes.NewReader(b)).Decode(&p.root); err != nil {
		return nil, err
	}
	return &p, nil
}

// Open returns a private copy of the packed value. T is the type that Pack was given.
func Open[T any](p *Parcel, resolve func(id int64) any) (T, error) {
	var v T
	(&state{resolve: resolve}).unpack(reflect.ValueOf(&v).Elem(), p.root)
	return v, nil
}

// Bind returns build(state).
func Bind[S, F any](state S, build func(S) F) F { return build(state) }
