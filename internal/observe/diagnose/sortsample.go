package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
)

// sortSample is the stages that a sort ran to find its ranges.
type sortSample struct {
	stage int
	sort  string // the operator and its line
	site  string
	took  time.Duration
}

func (c *chart) isSortSample() bool { return c.Shuffle == event.NoShuffle && isSort(c.Name) }

// sampledTwice finds, at the end of a sort's map stage, that the sort's sample had computed the same steps in full.
func (d *Doctor) sampledTwice(c *chart) *Finding {
	if len(c.RDDs) == 0 {
		return nil
	}
	sorted := c.RDDs[len(c.RDDs)-1].ID
	sample := d.samples[sorted]
	if c.isSortSample() {
		if len(d.samples) > rememberedRDDs {
			clear(d.samples)
		}
		if sample == nil {
			sample = &sortSample{stage: c.ID, sort: human.Call(c.Name, c.Site), site: c.Site}
			d.samples[sorted] = sample
		}
		sample.took += c.wall
		return nil
	}
	if sample == nil || c.Shuffle == event.NoShuffle {
		return nil
	}
	delete(d.samples, sorted)
	// The sort's own steps, such as SortBy's key func, cannot be cached by the program.
	steps := slices.DeleteFunc(slices.Clone(c.RDDs), func(rdd event.RDD) bool { return isSort(rdd.Name) && rdd.Site == sample.site })
	// A sample that took far less than the map stage has read only part of the input, or the time goes elsewhere.
	if len(steps) == 0 || 2*sample.took < c.wall {
		return nil
	}
	last := steps[len(steps)-1]
	if last.Level != 0 || len(last.Parents) == 0 {
		return nil
	}
	// The sample may have filled a cache further up. The map stage then shows what the other steps cost.
	return &Finding{
		Kind: SampledTwice, Where: human.Call(last.Name, last.Site), Cost: min(sample.took, c.wall),
		Evidence: fmt.Sprintf("%s computed it and the steps before it to sample the keys, which took %s in stage %d, "+
			"and again to shuffle them, which took %s.", sample.sort, human.Duration(sample.took), sample.stage, human.Duration(c.wall)),
		Fix: "Call Cache on it before the sort, or Persist if it may not fit in memory. If the key does not need that step, sort first.",
	}
}
