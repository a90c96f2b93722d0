//go:build integration

package sqlsink_test

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	"github.com/flint/flint/sqlsink"
)

// This file has what is asked of every server.

func refusedLogin(t *testing.T, db sqlsink.Database) {
	err := sqlsink.Insert(t.Context(), numbers(flinttest.NewContext(t, "local", nil), 1, nil), db, "numbers", "load")
	if err == nil || !strings.Contains(err.Error(), "stranger") || strings.Contains(err.Error(), "hush") ||
		strings.Contains(err.Error(), "after waiting") {
		t.Errorf("got %v; want an error at once that names the user and not the password", err)
	}
}

// inBackground runs a job, and returns what waits for its error.
func inBackground(job func() error) (wait func() error) {
	ended := make(chan error, 1)
	go func() { ended <- job() }()
	return func() error { return <-ended }
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// outages crashes a server twice: before the driver's first calls, and while a task has rows that it has not committed.
func outages(d database, server *servers.Database) {
	d.pool.SetMaxIdleConns(0) // they would be broken
	d.exec("DROP TABLE IF EXISTS staged")
	d.exec("CREATE TABLE staged (n BIGINT NOT NULL)")
	sc := d.context("local[2]", map[string]string{"spark.task.maxFailures": "2", "flint.sql.outageTimeout": "2min"})
	proctest.Must(d, sqlsink.Insert(d.Context(), numbers(sc, rowCount, nil), d.Database, "staged", "staging"))
	staged := func() flint.RDD[number] {
		return sqlsink.Query[number](sc, d.Database, "SELECT n FROM staged", "n", flint.Partitions(partitions))
	}

	server.Crash()
	impatient := d.context("local", map[string]string{"flint.sql.outageTimeout": "100ms"})
	d.fails(sqlsink.Insert(d.Context(), numbers(impatient, 1, nil), d.Database, "numbers", "load"), "flint.sql.outageTimeout")

	dir := d.TempDir()
	arrived, crashed := filepath.Join(dir, "arrived"), filepath.Join(dir, "crashed")
	held := flint.MapPartitions(staged(), func(tc *flint.TaskContext, in iter.Seq[number], yield func(number) bool) error {
		for row := range in {
			yield(row)
		}
		if tc.Partition() == 2 && os.Mkdir(arrived, 0o700) == nil {
			for !exists(crashed) && tc.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
		}
		return nil
	})
	counted := inBackground(func() error {
		if n, err := staged().Count(d.Context()); err != nil || n != rowCount {
			return fmt.Errorf("counted %d rows: %w", n, err)
		}
		return nil
	})
	pruned := inBackground(func() error {
		_, err := sqlsink.Prune(d.Context(), d.Database, time.Time{})
		return err
	})
	loaded := inBackground(func() error {
		defer os.Mkdir(arrived, 0o700) //nolint:errcheck // it only frees the test if the load fails early
		if err := counted(); err != nil {
			return err
		}
		return sqlsink.Insert(d.Context(), held, d.Database, "numbers", "load")
	})
	server.Start()
	proctest.Must(d, pruned())

	proctest.Eventually(d, "a task has written its rows", func() bool { return exists(arrived) })
	server.Crash()
	proctest.Must(d, os.Mkdir(crashed, 0o700))
	server.Start()
	d.hasEachOnce(loaded())
}

// fewConnections loads through an account that may have one connection, while the test and then each task holds it.
func fewConnections(d database, limited sqlsink.Database) {
	holder := open(d.T, limited)
	proctest.Eventually(d, "the account's earlier sessions have ended", func() bool { return holder.pool.Ping() == nil })
	impatient := d.context("local", map[string]string{"flint.sql.outageTimeout": "100ms"})
	d.fails(sqlsink.Insert(d.Context(), numbers(impatient, 1, nil), limited, "numbers", "load"), "connections", "after waiting")
	proctest.Must(d, holder.pool.Close())

	sc := d.context("local[4]", map[string]string{"spark.task.maxFailures": "1"})
	d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(sc, rowCount, nil), limited, "numbers", "load"))
}

// addNumbers is a func for sqlsink.Exec.
func addNumbers(ctx context.Context, tx *sql.Tx, table string, rows iter.Seq[number]) error {
	var tuples []string
	for row := range rows {
		tuples = append(tuples, fmt.Sprintf("(%d)", row.N))
	}
	_, err := tx.ExecContext(ctx, "INSERT INTO "+table+" VALUES "+strings.Join(tuples, ", "))
	return err
}
