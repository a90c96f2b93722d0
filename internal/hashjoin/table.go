// Package hashjoin holds the smaller side of a join in memory, for the other side to look its keys up in.
package hashjoin

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/memory"
	"github.com/flint/flint/internal/spill"
)

// Row is a record in a table. The zero value is none.
type Row uint64

// A slot is 0, or part of a key's hash above the key's first Row.
const rowMask = 1<<spill.RefBits - 1

// Each value is stored after a link: the key's next Row in five bytes, and a byte that says if the key was matched.
const (
	linkSize  = 6
	matchedAt = 5
)

// Table takes records until it is sealed, and then finds them. It has no pointers for the collector
// to follow. It must be closed.
type Table struct {
	account *memory.Account
	arena   *spill.Arena
	rows    []Row
	slots   []uint64
	linked  []byte
}

// New returns an empty table.
func New(task *memory.Task) *Table {
	account := task.NewAccount()
	return &Table{account: account, arena: spill.NewArena(account)}
}

// Room returns the most bytes that the table could take now.
func (t *Table) Room() int64 { return t.account.Available() }

// Add copies a record in, or reports that there is no room for it.
func (t *Table) Add(key, value []byte) bool {
	const rowCost = 8 + 2*8 // with its two slots
	if len(t.rows) == cap(t.rows) && (len(t.rows) > math.MaxInt32/2 || !spill.GrowIndex(&t.rows, t.account, rowCost)) {
		return false
	}
	t.linked = append(append(t.linked[:0], make([]byte, linkSize)...), value...)
	ref, ok := t.arena.Add(key, t.linked)
	if ok {
		t.rows = append(t.rows, Row(ref+1))
	}
	return ok
}

func (t *Table) at(row Row) (key, linked []byte) { return t.arena.At(spill.Ref(row - 1)) }

// Each passes the records to visit in the order of their adding, until that returns an error.
func (t *Table) Each(visit func(key, value []byte) error) error {
	for _, row := range t.rows {
		key, linked := t.at(row)
		if err := visit(key, linked[linkSize:]); err != nil {
			return err
		}
	}
	return nil
}

// Seal indexes the records. It goes backwards, so that each key's rows are linked in their order.
func (t *Table) Seal() {
	t.slots = memory.Large[uint64](2*len(t.rows) + 1)
	for _, row := range slices.Backward(t.rows) {
		key, linked := t.at(row)
		slot, tag := t.slot(key)
		binary.LittleEndian.PutUint32(linked, uint32(*slot))
		linked[4] = byte(*slot >> 32)
		*slot = tag | uint64(row)
	}
}

// slot returns the slot that has a key, or the empty one where it belongs.
func (t *Table) slot(key []byte) (slot *uint64, tag uint64) {
	// A reducer's keys agree in the top bits of their hashes, so those are left out.
	hash := codec.Hash(key)
	tag = hash >> 32 << spill.RefBits
	for at := int(uint64(uint32(hash)) * uint64(len(t.slots)) >> 32); ; at++ {
		if at == len(t.slots) {
			at = 0
		}
		if slot = &t.slots[at]; *slot == 0 {
			return slot, tag
		}
		if *slot&^rowMask == tag {
			if stored, _ := t.at(Row(*slot & rowMask)); bytes.Equal(stored, key) {
				return slot, tag
			}
		}
	}
}

// Find returns a key's first row.
func (t *Table) Find(key []byte) Row {
	slot, _ := t.slot(key)
	return Row(*slot & rowMask)
}

// Value returns a row's value, which is valid until Close, and its key's next row.
func (t *Table) Value(row Row) (value []byte, next Row) {
	_, linked := t.at(row)
	return linked[linkSize:], Row(binary.LittleEndian.Uint32(linked)) | Row(linked[4])<<32
}

// Match notes that the other side has the key whose first row this is.
func (t *Table) Match(first Row) {
	_, linked := t.at(first)
	linked[matchedAt] = 1
}

// Unmatched passes to visit the records whose keys Match was not told of, until that returns an error.
func (t *Table) Unmatched(visit func(key, value []byte) error) error {
	return t.Each(func(key, value []byte) error {
		if _, first := t.at(t.Find(key)); first[matchedAt] != 0 {
			return nil
		}
		return visit(key, value)
	})
}

// Close gives back the table's memory.
func (t *Table) Close() {
	t.arena.Reset()
	t.account.Release()
	t.rows, t.slots = nil, nil
}
