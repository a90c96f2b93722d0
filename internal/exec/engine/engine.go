// Package engine runs a stage's code: it opens the shipped operators, pipelines records through
// them, and gives them the executor's shuffle, cache, memory and disk.
package engine

import (
	"log/slog"
	"net/http"
	"runtime"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/profile"
	"github.com/flint/flint/internal/base/scratch"
	"github.com/flint/flint/internal/data/cache"
	"github.com/flint/flint/internal/data/frame"
	"github.com/flint/flint/internal/data/memory"
	"github.com/flint/flint/internal/data/shuffle"
	"github.com/flint/flint/internal/data/spill"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
)

// engine is what the tasks of one executor share.
type engine struct {
	env       executor.Env
	memory    *memory.Pool
	liftLimit func()
	tracker   *shuffle.Tracker
	shuffles  shuffle.Manager
	cache     *cache.Store
	variables variables
	resources resources
	running   runningAttempts

	spillCompression frame.Compression
	spillDirs        *spill.Dirs
}

// New returns an executor's engine.
func New(env executor.Env) (executor.Engine, error) {
	settings := env.Settings
	share := func(fraction float64) int64 { return int64(float64(env.Memory) * fraction) }
	compression := func(enabled *conf.Key[bool]) frame.Compression {
		if enabled.Get(settings) {
			return shuffle.CompressionOf(settings)
		}
		return frame.Uncompressed
	}
	e := &engine{
		env: env, memory: memory.NewPool(share(conf.MemoryFraction.Get(settings)), env.Self.Cores), liftLimit: func() {},
		tracker: shuffle.NewTracker(env.Driver.MapOutputs), spillCompression: compression(conf.SpillCompress),
		spillDirs: spill.NewDirs(env.Disks.Next),
	}
	e.memory.LimitTasks(share(conf.ShuffleMemoryFraction.Get(settings)))
	shuffleEnv := shuffle.Env{Self: env.Self, Settings: settings, Disks: env.Disks, Peers: env.Peers, Tracker: e.tracker}
	shuffleEnv.Memory = e.memory
	if service := env.Service; service != nil {
		shuffleEnv.Self.Address, shuffleEnv.Shared = service.Address, true
		shuffleEnv.Disks = scratch.NewDisks(service.Dirs)
	}
	e.shuffles = shuffle.NewManager(shuffleEnv)
	e.cache = cache.NewStore(cache.Config{
		Pool: e.memory, Region: share(conf.MemoryFraction.Get(settings) * conf.StorageFraction.Get(settings)),
		Dir: env.Disks.Next, Compression: compression(conf.CacheCompress), Report: env.Driver.UpdateBlocks,
	})
	if conf.LimitHeap.Get(settings) {
		e.liftLimit = memory.LimitHeap(env.Memory)
	}
	return e, nil
}

func (e *engine) Blocks() http.Handler {
	mux := http.NewServeMux()
	shuffle.Serve(mux, e.shuffles.Resolver())
	mux.Handle(cache.Route, e.cache)
	mux.HandleFunc("GET "+profile.Route+"{kind}", func(w http.ResponseWriter, r *http.Request) {
		if err := profile.Write(r.Context(), w, r.PathValue("kind")); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	})
	return mux
}

func (e *engine) Release(release task.Release) {
	for _, id := range release.Shuffles {
		if err := e.shuffles.Unregister(id); err != nil {
			slog.Warn("flint: a shuffle's files stay until the application ends", "shuffle", id, "error", err)
		}
	}
	e.cache.DropRDDs(release.RDDs)
	if len(release.RDDs) > 0 && e.spillDirs.HoldLastingFiles() {
		// Only a collection tells which large groups went with the blocks, and an idle executor may run none.
		go runtime.GC()
	}
	for _, id := range release.Broadcasts {
		e.variables.Delete(id)
		e.resources.release(id)
	}
}

func (e *engine) Close() error {
	e.resources.closeAll()
	e.liftLimit()
	e.cache.Clear()
	e.variables.Clear()
	e.spillDirs.Close()
	return e.shuffles.Stop()
}

func (e *engine) nextDir() (*spill.Dir, error) { return e.spillDirs.Next() }
