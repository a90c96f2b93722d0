package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/status"
)

// chart is what the rules know of a stage attempt at a moment: its end, or the present if it still runs.
type chart struct {
	*status.Stage
	app  *status.Application
	now  time.Time
	wall time.Duration
	won  []*status.Task // its successes, the quickest first
}

func newChart(app *status.Application, s *status.Stage, now time.Time) *chart {
	c := &chart{Stage: s, app: app, now: now, wall: status.Elapsed(s.Started, s.Ended, now)}
	c.won = slices.DeleteFunc(slices.Clone(s.Attempts), func(t *status.Task) bool { return !t.Succeeded() })
	slices.SortFunc(c.won, func(a, b *status.Task) int { return cmp.Compare(c.took(a), c.took(b)) })
	return c
}

func (c *chart) took(t *status.Task) time.Duration { return status.Elapsed(t.Launched, t.Ended, c.now) }

// perSlot turns the time of tasks into the time of the stage.
func (c *chart) perSlot(d time.Duration) time.Duration {
	return d / time.Duration(max(1, min(c.Slots, c.Missing)))
}

func median[T any, N int64 | float64 | time.Duration](items []T, of func(T) N) N {
	values := make([]N, len(items))
	for i, item := range items {
		values[i] = of(item)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// slowExecutor is one whose tasks took far longer than others' for as many rows.
func slowExecutor(c *chart) *Finding {
	if len(c.won) == 0 {
		return nil
	}
	// A task with few rows counts as a usual one, since its time is mostly fixed.
	usualRows := max(1, median(c.won, (*status.Task).Rows))
	pace := func(t *status.Task) float64 { return float64(c.took(t)) / float64(max(t.Rows(), usualRows)) }
	byExecutor := map[*status.Executor][]*status.Task{}
	for _, t := range c.won {
		byExecutor[t.Executor] = append(byExecutor[t.Executor], t)
	}
	var worst *status.Executor
	var worstPace float64
	for x, tasks := range byExecutor {
		if p := median(tasks, pace); len(tasks) >= 2 && p > worstPace {
			worst, worstPace = x, p
		}
	}
	others := slices.DeleteFunc(slices.Clone(c.won), func(t *status.Task) bool { return t.Executor == worst })
	if worst == nil || len(others) < 2 || worstPace < 3*median(others, pace) || median(byExecutor[worst], c.took) < 20*time.Millisecond {
		return nil
	}
	ratio := worstPace / max(median(others, pace), 1e-3)
	var spent time.Duration
	for _, t := range byExecutor[worst] {
		spent += c.took(t)
	}
	return &Finding{
		Kind: SlowExecutor, Cost: c.perSlot(time.Duration(float64(spent) * (1 - 1/ratio))),
		Evidence: fmt.Sprintf("Executor %s on %s took %.1f times as long per row as the others, over %s.", worst.ID, worst.Host, ratio, human.Plural(len(byExecutor[worst]), "task")),
		Fix:      "Look at that host's load, disk and network, or at the executor's CPU profile. With spark.speculation=true, slow tasks are rerun elsewhere.",
	}
}

func wastedSpeculation(c *chart) *Finding {
	var copies int
	var spent time.Duration
	for _, t := range c.Attempts {
		if t.Speculative && t.Succeeded() {
			return nil
		} else if t.Speculative {
			copies, spent = copies+1, spent+c.took(t)
		}
	}
	return &Finding{
		Kind: WastedSpeculation, Cost: c.perSlot(spent),
		Evidence: fmt.Sprintf("Speculation started %s, which held slots for %s, and none finished first.", human.Plural(copies, "extra attempt"), human.Duration(spent)),
		Fix:      "These tasks are slow wherever they run. Raise spark.speculation.multiplier, or set spark.speculation=false.",
	}
}

func tooFewPartitions(c *chart) *Finding {
	// An action such as Take asks for only some of the partitions.
	if c.Shared || 2*c.Tasks > c.Slots || len(c.RDDs) == 0 || c.RDDs[len(c.RDDs)-1].Partitions > c.Tasks || c.Tasks == 0 {
		return nil
	}
	busy := c.perSlot(c.Metrics.RunTime)
	return &Finding{
		Kind: TooFewPartitions, Cost: busy - busy*time.Duration(c.Tasks)/time.Duration(c.Slots),
		Evidence: fmt.Sprintf("It had %s for %d slots, and nothing else ran.", human.Plural(c.Tasks, "partition"), c.Slots),
		Fix:      fmt.Sprintf("Pass flint.Partitions(%d) to its source or shuffle, or Repartition. One compressed file is always one partition.", 2*c.Slots),
	}
}

func tooManyPartitions(c *chart) *Finding {
	if c.Shared || c.Missing < 100*c.Slots || len(c.won) == 0 {
		return nil
	}
	usual := median(c.won, func(t *status.Task) time.Duration { return t.Metrics.RunTime })
	if usual > time.Millisecond {
		return nil
	}
	return &Finding{
		Kind: TooManyPartitions, Cost: c.wall - c.perSlot(c.Metrics.RunTime) - c.Waited[event.ForLocality] - c.Waited[event.ForRetry],
		Evidence: fmt.Sprintf("It had %s for %s, and the usual task ran for %s.", human.Plural(c.Missing, "task"), human.Plural(c.Slots, "slot"), human.Duration(usual)),
		Fix:      fmt.Sprintf("Pass flint.Partitions(%d) to its source or shuffle, or Coalesce.", 4*c.Slots),
	}
}

func spilling(c *chart) *Finding {
	m := &c.Metrics
	work := "writing " + human.Bytes(m.SpilledBytes) + " to disk"
	if m.SpilledBytes == 0 { // a map side's table of combined values has no spill files
		work = "passing values on to the shuffle before they were fully combined"
	}
	return &Finding{
		Kind: Spilling, Cost: c.perSlot(m.SpillTime),
		Evidence: fmt.Sprintf("Its tasks ran out of memory %s, and spent %s %s.",
			human.Plural(m.Spills, "time"), human.Duration(m.SpillTime), work),
		Fix: "Give the stage's source or shuffle more partitions, so that each fits, " +
			"or raise spark.executor.memory (spark.driver.memory in local mode).",
	}
}

func localityWait(c *chart) *Finding {
	waited := c.Waited[event.ForLocality]
	idle := c.wall - c.perSlot(c.TaskTime)
	return &Finding{
		Kind: LocalityWait, Cost: min(waited, idle),
		Evidence: fmt.Sprintf("For %s, tasks waited for a slot near their data while other slots were free.", human.Duration(waited)),
		Fix:      "Lower spark.locality.wait, or spread the data over more executors with Repartition before it is cached.",
	}
}
