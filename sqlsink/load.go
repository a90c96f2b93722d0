package sqlsink

import (
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/codec"
)

// load is the driver's side of a write. It is a connector.Sink whose tasks commit their own partitions, each with
// its marker; the comment on loader says why that adds each row exactly once.
type load[T any] struct {
	name   string
	loader loader[T]
	// checkRows, if set, can refuse the rows after the table has been checked, and before any is written.
	checkRows func(context.Context) error

	settings connector.Settings
	earlier  map[int]marker // that earlier runs left, by partition
}

func (l *load[T]) Name() string { return l.name }

// Check makes sure that the load can start, and reads what earlier runs have committed.
func (l *load[T]) Check(ctx context.Context, settings connector.Settings) error {
	id := l.loader.id
	if id == "" || len(id) > maxLoadID {
		return fmt.Errorf("the load's id has %d bytes; give it 1 to %d, such as the name of its input", len(id), maxLoadID)
	}
	if _, err := codec.For[T](); err != nil {
		return err
	}
	l.settings = settings
	return l.loader.db.withConnection(ctx, settings, func(c *connection) (err error) {
		if l.loader.table != nil {
			if err := l.loader.table.inspect(ctx, c, reflect.TypeFor[T]()); err != nil {
				return err
			}
		}
		if err := c.prepareMarkers(ctx); err != nil {
			return err
		}
		l.earlier, err = c.markers(ctx, id, 0, math.MaxInt32)
		return err
	})
}

// Begin has the partitions that an earlier run committed checked first. If those are as they were, the load
// ends as exactly this run's rows, whatever has changed in the others.
func (l *load[T]) Begin(ctx context.Context, job connector.WriteJob) (connector.WritePlan[T, struct{}], error) {
	l.loader.partitions = job.Partitions
	planned := connector.WritePlan[T, struct{}]{
		Writer:         l.loader,
		CommitsInTasks: true,
		First:          slices.Sorted(maps.Keys(l.earlier)),
	}
	for _, m := range l.earlier {
		if m.partitions != job.Partitions || m.target != l.loader.target() {
			return planned, l.loader.changed("it had %d partitions for the table %q, and now has %d for %q",
				m.partitions, m.target, job.Partitions, l.loader.target())
		}
	}
	if l.checkRows == nil {
		return planned, nil
	}
	return planned, l.checkRows(ctx)
}

// Commit has nothing left to commit, but makes sure that every partition is still there. A database can lose
// commits that it has confirmed: in a crash if it does not flush them, or in a failover to a replica that lags.
func (l *load[T]) Commit(ctx context.Context, _ []struct{}) error {
	var found map[int]marker
	err := l.loader.db.withConnection(ctx, l.settings, func(c *connection) (err error) {
		found, err = c.markers(ctx, l.loader.id, 0, math.MaxInt32)
		return err
	})
	if err != nil {
		return fmt.Errorf("every partition has committed, but that could not be confirmed; run the load again with its id: %w", err)
	}
	if lost := l.loader.partitions - len(found); lost > 0 {
		return fmt.Errorf("the database has lost %d of the %d partitions that it committed; run the load again with its id to add them",
			lost, l.loader.partitions)
	}
	return nil
}

// Abort has nothing to discard, since a transaction that has not committed ends with its connection.
func (*load[T]) Abort(context.Context, []connector.Aborted[struct{}]) error { return nil }
