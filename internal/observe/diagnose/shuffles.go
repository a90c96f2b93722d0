package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/status"
)

// These bound the memory of a long application.
const (
	rememberedShuffles = 1000
	// A shuffle's hot keys are cut down to keptKeys when there are countedKeys, and when it has been written.
	countedKeys, keptKeys = 1024, 16
)

// shuffles is what map stages have told of their output. It does not rest on the tasks that the pages remember.
type shuffles struct {
	byID  map[int]*shuffle
	order []int // of the ids, the oldest first
	// behindCache has each RDD that a stage has cached, with the shuffles whose partitions it holds unchanged, if any.
	behindCache map[int][]*shuffle
}

type shuffle struct {
	task.Spread
	rows int64
	keys map[placedKey]int64 // the rows of each hot key
}

type placedKey struct {
	key     string
	reducer int
}

func newShuffles() shuffles {
	return shuffles{byID: map[int]*shuffle{}, behindCache: map[int][]*shuffle{}}
}

func (all *shuffles) get(id int) *shuffle {
	if all.byID[id] == nil {
		all.byID[id] = &shuffle{keys: map[placedKey]int64{}}
		all.order = append(all.order, id)
		if len(all.order) > rememberedShuffles {
			delete(all.byID, all.order[0])
			all.order = all.order[1:]
		}
	}
	return all.byID[id]
}

func (all *shuffles) taskEnded(id int, e *event.TaskEnded) {
	if id == event.NoShuffle || e.Ending != task.Succeeded {
		return
	}
	s := all.get(id)
	if s.Reducers > 0 { // a rerun, whose rows have been counted
		return
	}
	s.rows += e.Metrics.ShuffleWriteRecords
	for _, hot := range e.Metrics.HotKeys {
		s.keys[placedKey{hot.Key, hot.Reducer}] += hot.Records
	}
	if len(s.keys) > countedKeys {
		s.keys = heaviest(s.keys, countedKeys/2)
	}
}

func (all *shuffles) stageSucceeded(app *status.Application, stage *status.Stage, output task.Spread) {
	if stage.Shuffle != event.NoShuffle {
		s := all.get(stage.Shuffle)
		s.Spread, s.keys = output, heaviest(s.keys, keptKeys)
	}
	if len(all.behindCache) > rememberedRDDs {
		clear(all.behindCache)
	}
	unchanged := all.readBy(app, stage)
	for _, rdd := range stage.RDDs {
		if !keepsRows(rdd.Name) {
			unchanged = nil
		}
		if _, known := all.behindCache[rdd.ID]; rdd.Level != 0 && !known {
			all.behindCache[rdd.ID] = unchanged
		}
	}
}

// readBy returns the shuffles whose rows a stage gets, directly or through a cache.
func (all *shuffles) readBy(app *status.Application, stage *status.Stage) (read []*shuffle) {
	behindCache := false
	for _, rdd := range stage.RDDs {
		if held, cached := all.behindCache[rdd.ID]; cached && rdd.Level != 0 {
			read, behindCache = held, true
		}
	}
	for _, id := range stage.Parents {
		parent := app.LatestAttempt(id)
		// The shuffle behind a cache is not read, and that of a join's other side is.
		if parent == nil || behindCache && parent.Started.Before(jobStart(app, stage)) {
			continue
		}
		if s := all.byID[parent.Shuffle]; s != nil && !slices.Contains(read, s) {
			read = append(slices.Clip(read), s)
		}
	}
	return read
}

func jobStart(app *status.Application, stage *status.Stage) time.Time {
	if job := app.Job(stage.Job); job != nil {
		return job.Started
	}
	return stage.Started
}

// byWeight lists keys, the heaviest first.
func byWeight(rows map[placedKey]int64) []placedKey {
	return slices.SortedFunc(maps.Keys(rows), func(a, b placedKey) int {
		return cmp.Or(cmp.Compare(rows[b], rows[a]), cmp.Compare(a.key, b.key), cmp.Compare(a.reducer, b.reducer))
	})
}

func heaviest(rows map[placedKey]int64, count int) map[placedKey]int64 {
	if len(rows) <= count {
		return rows
	}
	kept := make(map[placedKey]int64, count)
	for _, key := range byWeight(rows)[:count] {
		kept[key] = rows[key]
	}
	return kept
}

// combined returns the shuffles that a stage reads as if they were one.
func combined(read []*shuffle) *shuffle {
	sum := &shuffle{keys: map[placedKey]int64{}}
	largestBytes := map[int]int64{} // by reducer
	for _, s := range read {
		sum.rows += s.rows
		sum.Total += s.Total
		sum.UsualBytes += s.UsualBytes
		largestBytes[s.Largest] += s.LargestBytes
		if bytes := largestBytes[s.Largest]; bytes > sum.LargestBytes {
			sum.Reducers, sum.Largest, sum.LargestBytes = s.Reducers, s.Largest, bytes
		}
		for key, rows := range s.keys {
			sum.keys[key] += rows
		}
	}
	return sum
}
