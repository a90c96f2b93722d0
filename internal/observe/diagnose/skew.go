package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/observe/status"
)

const (
	// A partition is skewed if it has more than skewFactor times what the usual one has.
	skewFactor = 3
	// Below these, sizes alone do not show that a partition will be slow.
	leastSkewedRows, leastSkewedBytes = 1000, 1 << 20
)

// hotPartition is one with far more to do than the others.
type hotPartition struct {
	reducer  int // of the shuffle
	rows     int64
	cost     time.Duration
	evidence string
	foreseen bool
}

// skew finds a partition that holds up its stage. Until the stage has finished, the sizes of its input are evidence enough.
func (d *Doctor) skew(c *chart) *Finding {
	input := combined(d.shuffles.readBy(d.app, c.Stage))
	var hot *hotPartition
	if c.State != status.Complete {
		hot = c.hotBySizes(input)
	}
	if hot == nil {
		hot = c.hotByTasks(input)
	}
	if hot == nil {
		return nil
	}
	op, where := c.keyedOperator()
	f := &Finding{Kind: Skew, Where: where, Cost: hot.cost, Evidence: hot.evidence, Foreseen: hot.foreseen}
	keys, keysRows := input.describeKeys(hot)
	switch {
	case op == notKeyed:
		f.Fix = op.fixForUnevenKeys()
	case keys != "" && 2*keysRows >= hot.rows:
		f.Fix = op.fixForHotKey()
	case input.rows > 0 && op != combining:
		f.Evidence += " No one key has most of its rows."
		f.Fix = op.fixForUnevenKeys()
	default: // as in Spark's logs
		f.Evidence += " Its keys were not sampled."
		f.Fix = "If one key has most of its rows, more partitions cannot help. " + op.fixForHotKey()
	}
	if keys != "" {
		f.Evidence += " Its hot keys: " + keys + "."
	}
	return f
}

// hotByTasks finds a task that was slow, or is, because it has far more rows.
func (c *chart) hotByTasks(input *shuffle) *hotPartition {
	slowest := c.slowest(func(t *status.Task) bool { return t.Succeeded() || t.Ended.IsZero() && c.State != status.Complete })
	if slowest == nil {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(c.won), func(t *status.Task) bool { return t.Partition == slowest.Partition })
	if len(others) == 0 {
		return nil
	}
	usualTime, usualRows := median(others, c.took), median(others, (*status.Task).Rows)
	if c.took(slowest) < skewFactor*usualTime || slowest.Rows() <= skewFactor*usualRows {
		return nil
	}
	hot := &hotPartition{reducer: slowest.Partition, rows: slowest.Rows()}
	if input.Reducers > 0 && input.Reducers != c.Tasks { // its tasks are not numbered as the reducers are
		hot.reducer = input.hottestReducer()
	}
	work, did := c.TaskTime, "had %s and took %s"
	if slowest.Ended.IsZero() {
		work, did = work+c.took(slowest), "had read %s after %s, and was not done"
	}
	hot.cost = c.took(slowest) - max(usualTime, c.perSlot(work))
	hot.evidence = fmt.Sprintf("Partition %d "+did+"; the usual one had %s and took %s.", slowest.Partition,
		human.Plural(slowest.Rows(), "row"), human.Duration(c.took(slowest)), human.Count(usualRows), human.Duration(usualTime))
	return hot
}

// hotBySizes finds a partition of the stage's input that is bound to be slow, unless its task has succeeded.
func (c *chart) hotBySizes(input *shuffle) *hotPartition {
	coalesced := c.chose("Coalesced partitions")
	if input.Reducers != c.Tasks && !coalesced || c.chose("Broadcast join") || c.chose("Split skewed partitions") {
		return nil
	}
	hot, share := input.oversized()
	// An even spread would give each slot one part, and the partition must take a tenth longer than that.
	excess := share * float64(max(2, min(c.Slots, input.Reducers)))
	if hot == nil || excess < 1.1 {
		return nil
	}
	mine := func(t *status.Task) bool { return t.Partition == hot.reducer }
	if coalesced { // which task has it is not known, but that one will outlast the others
		mine = func(t *status.Task) bool { return t.Ended.IsZero() }
	}
	t := c.slowest(mine)
	switch {
	case slices.ContainsFunc(c.won, mine), t == nil && (c.Attempt > 0 || c.Dropped > 0):
		return nil // it is done, or may be
	case t == nil && c.Ended.IsZero():
		hot.evidence += " Its task has not started."
	case t == nil:
		return nil
	default:
		hot.cost = time.Duration(float64(c.took(t)) * (1 - 1/excess))
		hot.evidence += fmt.Sprintf(" Its task had read %s after %s.", human.Plural(t.Rows(), "row"), human.Duration(c.took(t)))
	}
	return hot
}

func (c *chart) slowest(among func(*status.Task) bool) (slowest *status.Task) {
	for _, t := range c.Attempts {
		if among(t) && (slowest == nil || c.took(t) > c.took(slowest)) {
			slowest = t
		}
	}
	return slowest
}

// chose reports whether the stage's adaptive plan has made a choice.
func (c *chart) chose(what string) bool {
	return slices.ContainsFunc(c.Choices, func(choice lineage.Choice) bool { return choice.What == what })
}

// oversized returns the partition that stands out by its hot keys' rows or else by its bytes, with its share of those.
// Rows come first, because a key that repeats takes hardly any bytes among packed numbers.
func (s *shuffle) oversized() (_ *hotPartition, share float64) {
	if s.Reducers < 2 {
		return nil, 0
	}
	reducer := s.hottestReducer()
	rows := s.hotRowsOf(reducer)
	if rows >= leastSkewedRows && rows > skewFactor*(s.rows-rows)/int64(s.Reducers-1) {
		evidence := fmt.Sprintf("The shuffle has %s in %d partitions, and about %s of them are in partition %d.",
			human.Plural(s.rows, "row"), s.Reducers, percent(rows, s.rows), reducer)
		return &hotPartition{reducer: reducer, rows: rows, evidence: evidence, foreseen: true}, float64(rows) / float64(s.rows)
	}
	share = float64(s.LargestBytes) / float64(max(s.Total, 1))
	rows = int64(share * float64(s.rows))
	if s.LargestBytes <= skewFactor*s.UsualBytes || rows < leastSkewedRows && s.LargestBytes < leastSkewedBytes {
		return nil, 0
	}
	evidence := fmt.Sprintf("Partition %d has about %s, which is %s of the shuffle; the usual one has %s.",
		s.Largest, human.Bytes(s.LargestBytes), percent(s.LargestBytes, s.Total), human.Bytes(s.UsualBytes))
	return &hotPartition{reducer: s.Largest, rows: rows, evidence: evidence, foreseen: true}, share
}

// hottestReducer returns that of the heaviest key, or else the largest.
func (s *shuffle) hottestReducer() int {
	if keys := byWeight(s.keys); len(keys) > 0 {
		return keys[0].reducer
	}
	return s.Largest
}

func (s *shuffle) hotRowsOf(reducer int) (sum int64) {
	for key, rows := range s.keys {
		if key.reducer == reducer {
			sum += rows
		}
	}
	return sum
}

// describeKeys lists the keys that have a tenth or more of a partition, and returns the rows of the heaviest.
func (s *shuffle) describeKeys(hot *hotPartition) (list string, heaviestRows int64) {
	const most = 3
	var described []string
	for _, key := range byWeight(s.keys) {
		if rows := s.keys[key]; key.reducer == hot.reducer && 10*rows >= hot.rows && len(described) < most {
			described = append(described, fmt.Sprintf("%q (about %s of the shuffle's rows)", key.key, percent(rows, s.rows)))
			heaviestRows = max(heaviestRows, rows)
		}
	}
	return strings.Join(described, ", "), heaviestRows
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", min(100, 100*float64(part)/float64(max(whole, 1))))
}
