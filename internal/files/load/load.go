// Package load has what folders and Iceberg tables share to add a load's rows once: its id, and a fingerprint that
// tells a rerun from another load under the same id.
package load

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/model/task"
)

// The root package exports these.
var (
	ErrChanged  = errors.New("the load's id was used for other rows")
	ErrConflict = errors.New("another writer has changed the same data")
)

const maxID = 1024

// CheckID refuses an id that cannot be stored.
func CheckID(id string) error {
	if id == "" || len(id) > maxID {
		return fmt.Errorf("the load's id has %d bytes; give it 1 to %d, such as the name of its input", len(id), maxID)
	}
	if !utf8.ValidString(id) {
		return fmt.Errorf("the load's id %q is not valid UTF-8", id)
	}
	return nil
}

// Fingerprint sums up rows, whatever their order and their partitions. Floats that differ only by rounding count as
// equal. It is stored with a load, so neither it nor the codec's Digest may change.
type Fingerprint struct {
	Rows int64
	Sum  task.Checksum // of which only Pairs, Floats and FloatCount are kept
}

// Add counts some rows. Of a type that cannot be encoded, it keeps only their number.
func (f *Fingerprint) Add(t *batch.Type, rows batch.Batch) {
	f.Rows += int64(rows.Len)
	for i := 0; i < rows.Len && t.Codec != nil; i++ {
		f.Sum.Add(0, t.Codec.Digest(rows.Ref(i)))
	}
}

// Merge counts another's rows too.
func (f *Fingerprint) Merge(other Fingerprint) {
	f.Rows += other.Rows
	f.Sum.Pairs += other.Sum.Pairs
	f.Sum.Floats += other.Sum.Floats
	f.Sum.FloatCount += other.Sum.FloatCount
}

// stored has the format's version, and is fit for a file's name.
const stored = "v1-%d-%x-%x-%x"

// String returns the stored form.
func (f Fingerprint) String() string {
	return fmt.Sprintf(stored, f.Rows, f.Sum.Pairs, f.Sum.Floats, f.Sum.FloatCount)
}

// Compare returns an ErrChanged unless f is of the rows that were committed, whose fingerprint is in its stored form.
func (f Fingerprint) Compare(id, committed string) error {
	var earlier Fingerprint
	_, err := fmt.Sscanf(committed, stored, &earlier.Rows, &earlier.Sum.Pairs, &earlier.Sum.Floats, &earlier.Sum.FloatCount)
	if err != nil {
		return fmt.Errorf("the record of the load %q is %.100q, which is damaged or from a newer Flint", id, committed)
	}
	own := task.Checksum{Pairs: f.Sum.Pairs, Floats: f.Sum.Floats, FloatCount: f.Sum.FloatCount}
	if f.Rows == earlier.Rows && earlier.Sum.Compare(own) == task.SameRecords {
		return nil
	}
	return fmt.Errorf("%w: %q had %d rows, and now has %d that differ, so nothing was added; give new rows a new id",
		ErrChanged, id, earlier.Rows, f.Rows)
}
