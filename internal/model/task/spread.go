package task

import "slices"

// Spread sums up how a shuffle's bytes are divided among its reducers.
type Spread struct {
	Reducers     int
	Total        int64
	Largest      int   // the reducer with the most
	LargestBytes int64 // what it has
	UsualBytes   int64 // the median of the others
}

// Spread returns that of a shuffle, or the zero value if an output is missing or there is nothing to compare.
func (outputs MapOutputs) Spread() Spread {
	if len(outputs) == 0 || slices.Contains(outputs, nil) || outputs[0].Sizes.Reducers() < 2 {
		return Spread{}
	}
	sizes := make([]int64, outputs[0].Sizes.Reducers())
	outputs.AddSizes(sizes)
	s := Spread{Reducers: len(sizes), Total: sum(sizes), LargestBytes: slices.Max(sizes)}
	s.Largest = slices.Index(sizes, s.LargestBytes)
	slices.Sort(sizes)
	s.UsualBytes = sizes[(len(sizes)-2)/2]
	return s
}
