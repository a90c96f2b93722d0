package shuffle

import "context"

// InputSize returns about how many bytes a reducer will read.
func (t *Tracker) InputSize(ctx context.Context, in Input) (size int64, err error) {
	outputs, err := t.outputs(ctx, in.Shuffle, in.Epoch)
	for i, status := range outputs {
		if status != nil && in.Range.has(i) {
			size += status.Sizes.Of(in.Reducer)
		}
	}
	return size, err
}

// MapRange is the maps from First up to End. The zero value is all maps.
type MapRange struct{ First, End int }

func (r MapRange) has(i int) bool { return r == MapRange{} || r.First <= i && i < r.End }
