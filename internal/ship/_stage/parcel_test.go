package ship

import (
	"os"
	"testing"
)

func TestRoundTrip(t *testing.T) {
	n, ref := os.Getpid(), &Ref{ID: 4}
	p, err := Pack[any](func() int { return n + ref.Local.(int) })
	if err != nil {
		t.Fatal(err)
	}
	if p, err = Load(p.Bytes()); err != nil {
		t.Fatal(err)
	}
	f, err := Open[any](p, func(id int64) any { return int(id) })
	if err != nil || f.(func() int)() != n+4 {
		t.Fatal(err)
	}
}
