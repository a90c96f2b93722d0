package keyed

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/spill/spilltest"
)

// Checkpoints of groups hold this name and these bytes.
func TestWhatCheckpointsStoreOfValuesIsPinned(t *testing.T) {
	if shape, _ := codec.Shape(reflect.TypeFor[Values]()); shape != "keyed.Values" {
		t.Errorf("the shape is %s", shape)
	}
	g := NewGatherer(nil)
	spilltest.Must(t, g.Add([]byte{7}))
	spilltest.Must(t, g.Add([]byte{8, 9}))
	values, err := g.Take()
	spilltest.Must(t, err)
	if got, err := values.AppendBinary(nil); err != nil || !bytes.Equal(got, []byte{2, 7, 8, 9}) {
		t.Errorf("got %v, %v", got, err)
	}
}
