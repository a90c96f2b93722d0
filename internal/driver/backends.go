package driver

import (
	"context"

	"github.com/flint/flint/internal/backend"
	"github.com/flint/flint/internal/backend/local"
	"github.com/flint/flint/internal/executor"
)

// ServeIfExecutor is the hand-over. In an executor process it serves tasks and never returns.
// Elsewhere it returns at once.
func ServeIfExecutor(newEngine executor.NewEngine) {}

func refuseInExecutor() error { return nil }

func startBackend(_ context.Context, newEngine executor.NewEngine, config backend.Config) (backend.Backend, error) {
	return local.Start(config, newEngine)
}
