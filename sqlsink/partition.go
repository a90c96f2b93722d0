package sqlsink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/codec"
)

// loader adds each partition exactly once. It rests on one fact: a partition's rows and its marker commit in one
// transaction, and the marker's primary key lets only one such transaction succeed. So an attempt meets one of these:
//
//  1. The marker is there already. It adds nothing, and checks that it has the rows which were committed.
//  2. Its transaction commits. It is the one attempt that added the rows.
//  3. Its transaction fails, and then the marker is there. Another attempt won the race, or its own commit went
//     through and the answer was lost. It checks its rows as in 1.
//  4. Its transaction fails, and there is no marker. The attempt fails. If its commit is still on its way, the
//     next attempt meets 1 or 3.
//  5. Its transaction fails, and it cannot learn whether there is a marker. The attempt fails, and the next finds out.
type loader[T any] struct {
	db         Database
	id         string
	partitions int

	// One of these is set.
	table *table
	exec  func(context.Context, *sql.Tx, iter.Seq[T]) error
}

func (l loader[T]) Write(ctx context.Context, task *connector.Task, rows iter.Seq[T]) (struct{}, error) {
	a := &attempt[T]{loader: l, settings: task.Settings, partition: task.Partition, rows: rows}
	return struct{}{}, a.run(ctx)
}

// target is what the load's markers say it writes to.
func (l loader[T]) target() string {
	if l.table == nil {
		return ""
	}
	return l.table.target()
}

func (l loader[T]) changed(format string, args ...any) error {
	return connector.Permanent(
		fmt.Errorf("%w: %q: %s. Restore its input and partitions, or remove what it loaded and use a new id",
			ErrChanged, l.id, fmt.Sprintf(format, args...)),
	)
}

// attempt is one attempt at one partition.
type attempt[T any] struct {
	loader    loader[T]
	settings  connector.Settings
	partition int

	rows         iter.Seq[T]
	begun, ended atomic.Bool // the user's func may range over the rows on another goroutine
	fingerprint  fingerprint // is whole once ended is set
}

// run tells apart the cases that the comment on loader lists.
func (a *attempt[T]) run(ctx context.Context) error {
	c, err := a.loader.db.connect(ctx, a.settings)
	if err != nil {
		return err
	}
	defer c.close()
	committed, found, err := c.marker(ctx, a.loader.id, a.partition)
	if err != nil {
		return classify(a.loader.db.nameOutage(ctx, err))
	}
	if found {
		return a.verify(ctx, committed) // case 1
	}
	failure := a.commit(ctx, c)
	if failure == nil {
		return nil // case 2
	}
	c.close() // which ends the transaction, whatever state it is in
	return a.afterFailure(ctx, failure)
}

// afterFailure finds out what a failed transaction means. It asks on a new connection, as the old may be broken.
func (a *attempt[T]) afterFailure(ctx context.Context, failure error) error {
	if a.loader.table != nil { // the error of a user's func may be about another server
		failure = fmt.Errorf("the table %s: %w", a.loader.table.name, a.loader.db.nameOutage(ctx, failure))
	}
	var committed marker
	var found bool
	err := a.loader.db.withConnection(ctx, a.settings, func(c *connection) (err error) {
		committed, found, err = c.marker(ctx, a.loader.id, a.partition)
		return err
	})
	switch {
	case err != nil:
		// Case 5. The failure is not classified: a broken constraint may only mean that another attempt has won.
		return fmt.Errorf("%w; and then, looking for the partition's marker: %w", failure, err)
	case found:
		return a.verify(ctx, committed) // case 3
	default:
		return classify(failure) // case 4
	}
}

// commit writes the rows and their marker in one transaction.
func (a *attempt[T]) commit(ctx context.Context, c *connection) error {
	if err := c.noteWriting(ctx); err != nil {
		return err
	}
	tx, err := c.begin(ctx, a.loader.exec != nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if err := a.write(ctx, c, tx.Tx); err != nil {
		return err
	}
	own, err := a.ownMarker(ctx)
	if err != nil {
		return err
	}
	if err := c.record(ctx, tx.Tx, a.loader.id, a.partition, own); err != nil {
		return err
	}
	return tx.commit(ctx)
}

func (a *attempt[T]) write(ctx context.Context, c *connection, tx *sql.Tx) error {
	if a.loader.exec != nil {
		return explainCommit(a.loader.exec(ctx, tx, a.all))
	}
	return writeRows(ctx, c, tx, a.loader.table, a.all)
}

// verify checks that what was committed is this attempt's rows.
func (a *attempt[T]) verify(ctx context.Context, committed marker) error {
	own, err := a.ownMarker(ctx)
	if err != nil || own == committed {
		return err
	}
	return a.loader.changed("partition %d had %d rows, and now has %d that differ",
		a.partition, committed.fingerprint.rows, own.fingerprint.rows)
}

// ownMarker returns the marker for all of the attempt's rows, which it reads if nothing has yet.
func (a *attempt[T]) ownMarker(ctx context.Context) (marker, error) {
	if !a.begun.Load() {
		a.all(func(T) bool { return false })
	}
	// If computing the rows fails, a loop on another goroutine just ends, and only ctx tells.
	if !a.ended.Load() || ctx.Err() != nil {
		return marker{}, errors.Join(errors.New("the rows were not read to their end"), context.Cause(ctx))
	}
	return marker{partitions: a.loader.partitions, target: a.loader.target(), fingerprint: a.fingerprint}, nil
}

// all passes on the rows for as long as yield wants them, and takes the fingerprint of every one.
func (a *attempt[T]) all(yield func(T) bool) {
	a.begun.Store(true)
	c, _ := codec.For[T]() // Check has tried it
	var encoded []byte
	more := true
	for row := range a.rows {
		encoded = c.Append(encoded[:0], row)
		a.fingerprint.rows++
		a.fingerprint.sum += int64(codec.Hash(encoded))
		more = more && yield(row)
	}
	a.ended.Store(true)
}
