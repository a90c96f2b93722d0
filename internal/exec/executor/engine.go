// Package executor runs tasks in a pool of slots.
package executor

import (
	"context"
	"net/http"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/scratch"
	"github.com/flint/flint/internal/model/task"
)

// Engine is an executor's data plane: it runs stages' code and keeps their shuffle files and cached blocks.
// Its methods are called from many goroutines.
type Engine interface {
	// Load decodes a stage's code, once per executor.
	Load(code []byte) (Stage, error)
	// Blocks serves this executor's blocks to the others. The caller authenticates requests.
	Blocks() http.Handler
	// Progress returns that of the running attempts whose counts have changed since the last call.
	Progress() []task.Progress
	Release(task.Release)
	Close() error
}

// Stage is a stage's code, ready to run.
type Stage interface {
	// Run runs one attempt and catches its panics. ctx ends when the attempt is killed.
	Run(ctx context.Context, launch task.Launch) task.Outcome
}

// Env is what an engine is made from.
type Env struct {
	Self     task.Executor
	Settings *conf.Settings
	Memory   int64 // the process's budget in bytes
	// Disks is this executor's scratch folders. They are removed when the executor ends, however it ends.
	Disks *scratch.Disks
	// Service is set if something else serves the executor's map outputs, and removes them in the end.
	Service *ShuffleService
	Driver  Driver
	Peers   *http.Client // authenticates itself to other executors' block servers at http://Address/
}

// ShuffleService is a worker's server for the map outputs of one application.
type ShuffleService struct {
	Address string
	Dirs    []string // which its executors share
}

// NewEngine makes an executor's engine.
type NewEngine func(Env) (Engine, error)

// Driver is what a task may ask of the driver.
type Driver interface {
	// MapOutputs returns a shuffle's current statuses. The engine caches them by epoch.
	MapOutputs(ctx context.Context, shuffle int) (task.MapOutputs, error)
	// CanCommit asks for the right to commit the attempt's partition.
	CanCommit(ctx context.Context, attempt task.ID) (bool, error)
	// UpdateBlocks reports the cached blocks that this executor has gained and dropped.
	UpdateBlocks(ctx context.Context, added []task.HeldBlock, dropped []task.Block) error
	// AccumulateBlock hands over the accumulator updates from computing a block.
	// Unless the driver accepts them, the block must not be stored.
	AccumulateBlock(ctx context.Context, attempt task.ID, block task.Block, updates []byte) (accepted bool, err error)
	// BlockHolders returns the live executors that have a cached block.
	BlockHolders(ctx context.Context, block task.Block) ([]task.Executor, error)
	// Executors returns the live executors, among which replicas are placed.
	Executors(ctx context.Context) ([]task.Executor, error)
	// Broadcast returns a broadcast variable's packed value.
	Broadcast(ctx context.Context, id int64) ([]byte, error)
}
