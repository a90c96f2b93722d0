package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/human"
)

// rememberedRDDs bounds the memory of a long application.
const rememberedRDDs = 10_000

// computations is the stages that have computed an RDD.
type computations struct {
	stage, count int
	quickest     time.Duration // no more than this can have been the RDD's own time
}

// recomputing finds the last RDD of a stage that an earlier stage computed too.
func (d *Doctor) recomputing(c *chart) (f *Finding) {
	// A sort's sample has a rule of its own.
	if c.Attempt > 0 || c.isSortSample() || len(c.RDDs) == 0 || c.RDDs[len(c.RDDs)-1].Partitions > c.Missing {
		return nil
	}
	if len(d.computed) > rememberedRDDs {
		clear(d.computed)
	}
	needed := map[int]bool{c.RDDs[len(c.RDDs)-1].ID: true}
	for _, rdd := range slices.Backward(c.RDDs) {
		if !needed[rdd.ID] || rdd.Level != 0 || len(rdd.Parents) == 0 {
			continue
		}
		for _, parent := range rdd.Parents {
			needed[parent] = true
		}
		if rdd.Name == "Quantiles" { // an action's own RDDs, which the program cannot cache
			continue
		}
		earlier := d.computed[rdd.ID]
		if earlier == nil {
			d.computed[rdd.ID] = &computations{c.ID, 1, c.wall}
			continue
		}
		if earlier.count, earlier.quickest = earlier.count+1, min(earlier.quickest, c.wall); f == nil {
			f = &Finding{
				Kind: Recomputing, Where: human.Call(rdd.Name, rdd.Site), Cost: earlier.quickest,
				Evidence: fmt.Sprintf("%d stages computed it, from stage %d on, and each took at least %s.", earlier.count, earlier.stage, human.Duration(earlier.quickest)),
				Fix:      "Call Cache on it, or Persist if it may not fit in memory.",
			}
		}
	}
	return f
}
