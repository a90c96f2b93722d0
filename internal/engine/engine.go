// Package engine runs a stage's code: it opens the shipped operators, pipelines records through
// them, and gives them the executor's shuffle, memory and disk.
package engine

import (
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/flint/flint/internal/conf"
	"github.com/flint/flint/internal/executor"
	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/memory"
	"github.com/flint/flint/internal/shuffle"
	"github.com/flint/flint/internal/task"
)

// engine is what the tasks of one executor share.
type engine struct {
	env              executor.Env
	memory           *memory.Pool
	shuffles         shuffle.Manager
	spillCompression frame.Compression
	spills           atomic.Uint64 // picks the disk for the next
}

// New returns an executor's engine.
func New(env executor.Env) (executor.Engine, error) {
	e := &engine{
		env:    env,
		memory: memory.NewPool(int64(float64(env.Memory)*conf.MemoryFraction.Get(env.Settings)), env.Self.Cores),
		shuffles: shuffle.NewManager(shuffle.Env{
			Self: env.Self, Settings: env.Settings, Dirs: env.Dirs, Peers: env.Peers,
			Tracker: shuffle.NewTracker(env.Driver.MapOutputs),
		}),
	}
	if conf.SpillCompress.Get(env.Settings) {
		e.spillCompression = shuffle.CompressionOf(env.Settings)
	}
	return e, nil
}

func (e *engine) Blocks() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST "+shuffle.Route, shuffle.Handler(e.shuffles.Resolver()))
	return mux
}

func (e *engine) Release(release task.Release) {
	for _, id := range release.Shuffles {
		if err := e.shuffles.Unregister(id); err != nil {
			slog.Warn("flint: a shuffle's files stay until the application ends", "shuffle", id, "error", err)
		}
	}
}

func (e *engine) Close() error { return e.shuffles.Stop() }

func (e *engine) spillDir() (string, error) {
	dirs, err := e.env.Dirs()
	if err != nil {
		return "", err
	}
	return dirs[e.spills.Add(1)%uint64(len(dirs))], nil
}
