package keyed

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/flint/flint/internal/model/task"
)

const (
	// A task's first records are all looked at, so that a small task has a fair sample too. The mean gap between samples
	// then grows by one for every gapGrowth records, up to widestGap. Gaps vary, so that no rhythm in the input hides a key.
	gapGrowth, widestGap = 32, 64
	// A key is hot if it has one part in hotShare of a task's records.
	hotShare          = 25
	longestSampledKey = 1 << 10
)

// keySample finds a map task's heaviest keys by a vote in each of a few buckets: a key gains
// from its own records and loses from others', so only one that outnumbers its rivals stays.
// A sample stands for itself and the records that were skipped before it.
type keySample struct {
	skip    int   // so many records come before the next sample
	skipped int   // so many come between the last sample and the next
	covered int64 // the records that the samples stand for
	records int64
	buckets []candidate
}

type candidate struct {
	hash        uint64
	lead, count int64
	// The key is noted only when it comes a second time, so that keys which never do cost nothing.
	key *sampledKey
}

type sampledKey struct {
	key, detail []byte
	reducer     int
}

// vote returns the key's candidate if that is now worth knowing by name, and is not yet.
func (s *keySample) vote(hash uint64, weight int64) (unnamed *candidate) {
	if s.buckets == nil {
		s.buckets = make([]candidate, 64)
	}
	s.covered += weight
	c := &s.buckets[hash%uint64(len(s.buckets))]
	switch {
	case c.count > 0 && c.hash == hash:
		c.lead += weight
		c.count += weight
		if c.key == nil {
			return c
		}
	case c.lead >= weight:
		c.lead -= weight
	default:
		*c = candidate{hash: hash, lead: weight - c.lead, count: weight}
	}
	return nil
}

// takeSamples looks at those of a batch's keys whose turn it is.
func (o *Output) takeSamples(b *Batch, hashes []uint64, reducers []uint32) {
	s := &o.sample
	row := s.skip
	for ; row < len(hashes); row += 1 + s.skipped {
		if c := s.vote(hashes[row], int64(1+s.skipped)); c != nil {
			if key, detail := o.pairs.Form(b, row); len(key)+len(detail) <= longestSampledKey {
				c.key = &sampledKey{slices.Clone(key), slices.Clone(detail), int(reducers[row])}
			}
		}
		meanGap := int(min(1+s.covered/gapGrowth, widestGap))
		s.skipped = rand.IntN(2*meanGap - 1)
	}
	s.skip = row - len(hashes)
	s.records += int64(len(hashes))
}

// hotKeys returns the few heaviest keys among those written.
func (o *Output) hotKeys() (hot []task.HotKey) {
	const most = 3
	s := &o.sample
	heavy := slices.DeleteFunc(s.buckets, func(c candidate) bool { return c.key == nil || c.count*hotShare < s.covered })
	slices.SortFunc(heavy, func(a, b candidate) int { return cmp.Compare(b.count, a.count) })
	for _, c := range heavy[:min(len(heavy), most)] {
		if key := o.pairs.Type.New(); o.pairs.Decode(key, c.key.key, c.key.detail) == nil {
			records := float64(c.count) / float64(s.covered) * float64(s.records)
			hot = append(hot, task.HotKey{Key: Describe(o.pairs.Type, key), Reducer: c.key.reducer, Records: int64(records + 0.5)})
		}
	}
	return hot
}
