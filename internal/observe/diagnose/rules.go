package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/observe/status"
)

// chart is what the rules know of a stage attempt that succeeded.
type chart struct {
	*status.Stage
	app  *status.Application
	wall time.Duration
	won  []*status.Task // its successes, the quickest first
}

func newChart(app *status.Application, s *status.Stage, wall time.Duration) *chart {
	c := &chart{Stage: s, app: app, wall: wall}
	c.won = slices.DeleteFunc(slices.Clone(s.Attempts), func(t *status.Task) bool { return !t.Succeeded() })
	slices.SortFunc(c.won, func(a, b *status.Task) int { return cmp.Compare(c.took(a), c.took(b)) })
	return c
}

func (c *chart) took(t *status.Task) time.Duration {
	return status.Elapsed(t.Launched, t.Ended, c.Ended)
}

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

// skew is a task that was slow because it had far more rows.
func skew(c *chart) *Finding {
	if len(c.won) < 2 {
		return nil
	}
	slowest, others := c.won[len(c.won)-1], c.won[:len(c.won)-1]
	usualTime, usualRows := median(others, c.took), median(others, (*status.Task).Rows)
	if c.took(slowest) < 3*usualTime || slowest.Rows() <= 3*usualRows {
		return nil
	}
	f := &Finding{
		Kind: Skew, Cost: c.took(slowest) - max(usualTime, c.perSlot(c.TaskTime)),
		Evidence: fmt.Sprintf("Partition %d had %s and took %s; the usual one had %s and took %s.",
			slowest.Partition, human.Plural(slowest.Rows(), "row"), human.Duration(c.took(slowest)), human.Count(usualRows), human.Duration(usualTime)),
		Fix: "Even out the partitions with Repartition. If the input is one large compressed file, split that.",
	}
	if len(c.Parents) > 0 && len(c.RDDs) > 0 {
		f.Where = human.Call(c.RDDs[0].Name, c.RDDs[0].Site)
	}
	if keys := c.hotKeys(slowest); keys != "" {
		f.Evidence += " Its hot keys: " + keys + "."
		f.Fix = "Combine before the shuffle with ReduceByKey or AggregateByKey, filter the key out if it stands for a missing value, or add a random salt to it."
	}
	return f
}

// hotKeys lists those that the parents' tasks sent to a task.
func (c *chart) hotKeys(to *status.Task) string {
	records := map[string]int64{}
	for _, id := range c.Parents {
		parent := cmp.Or(c.app.LatestAttempt(id), new(status.Stage))
		for _, t := range parent.Attempts {
			for _, hot := range t.Metrics.HotKeys {
				if t.Succeeded() && hot.Reducer == to.Partition {
					records[hot.Key] += hot.Records
				}
			}
		}
	}
	keys := slices.SortedFunc(maps.Keys(records), func(a, b string) int { return cmp.Or(cmp.Compare(records[b], records[a]), cmp.Compare(a, b)) })
	keys = keys[:min(len(keys), 3)]
	for i, key := range keys {
		keys[i] = fmt.Sprintf("%q (about %d%% of its rows)", key, min(100, 100*records[key]/to.Rows()))
	}
	return strings.Join(keys, ", ")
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
	return &Finding{
		Kind: Spilling, Cost: c.perSlot(m.SpillTime),
		Evidence: fmt.Sprintf("Its tasks ran out of memory %s, and spent %s writing %s to disk.", human.Plural(m.Spills, "time"), human.Duration(m.SpillTime), human.Bytes(m.SpilledBytes)),
		Fix:      "Use more partitions, so that each fits, or raise spark.executor.memory (spark.driver.memory in local mode).",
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
