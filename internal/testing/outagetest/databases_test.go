//go:build integration

package outagetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flint/flint/sqlsink"
)

var databaseKinds = []kind{
	{
		name: "Insert", before: oldRows, after: bothRows,
		// The table has no key, which would hide a row that is added twice.
		prepare:    func(j *job) error { return j.store.makeTable(j.ctx, j.name, "NOT NULL", oldRows) },
		run:        func(j *job) error { return sqlsink.Insert(j.ctx, j.input, j.lane.db, j.name, j.name) },
		read:       selectAll,
		allowsPart: wholePartitions(func(added []row) []row { return slices.Concat(oldRows, added) }),
	},
	{
		name: "Upsert", before: oldRows, after: upserted(newRows),
		prepare:    func(j *job) error { return j.store.makeTable(j.ctx, j.name, "PRIMARY KEY", oldRows) },
		run:        func(j *job) error { return sqlsink.Upsert(j.ctx, j.input, j.lane.db, j.name, j.name, "id") },
		read:       selectAll,
		allowsPart: wholePartitions(upserted),
	},
	{
		name: "Query", after: newRows,
		prepare: nothing,
		run: func(j *job) (err error) {
			j.collected, err = j.input.Collect(j.ctx)
			return err
		},
		read: func(j *job) ([]row, error) { return j.collected, nil },
	},
}

// upserted returns oldRows after an upsert.
func upserted(added []row) []row {
	kept := only(oldRows, func(old row) bool {
		return !slices.ContainsFunc(added, func(r row) bool { return r.ID == old.ID })
	})
	return slices.Concat(kept, added)
}

// wholePartitions is for a load, of which readers see each partition as it commits.
// with returns the table's rows once some of the new ones are in.
func wholePartitions(with func(added []row) []row) func(*job, []row) error {
	return func(j *job, got []row) error {
		added := only(got, isNew)
		if !within(added, newRows) || !same(got, with(added)) {
			return errors.New("some rows are lost, doubled or made up")
		}
		var committed int
		query := fmt.Sprintf("SELECT COALESCE(SUM(row_count), 0) FROM flint_transactions WHERE load_id = '%s'", j.name)
		if err := j.store.pool.QueryRowContext(j.ctx, query).Scan(&committed); err != nil {
			return err
		}
		// A commit that was on its way when the job failed may have landed since the rows were read.
		later, err := selectAll(j)
		if err == nil && (committed < len(added) || committed > len(only(later, isNew))) {
			return fmt.Errorf("the committed partitions have %d rows, and the table has %d new ones", committed, len(added))
		}
		return err
	}
}

func (s *store) makeTable(ctx context.Context, name, idConstraint string, rows []row) error {
	create := fmt.Sprintf("CREATE TABLE %s (id BIGINT %s, day BIGINT NOT NULL, version BIGINT NOT NULL)", name, idConstraint)
	if _, err := s.pool.ExecContext(ctx, create); err != nil {
		return err
	}
	var tuples []string
	for _, r := range rows {
		tuples = append(tuples, fmt.Sprintf("(%d, %d, %d)", r.ID, r.Day, r.Version))
	}
	_, err := s.pool.ExecContext(ctx, "INSERT INTO "+name+" VALUES "+strings.Join(tuples, ", "))
	return err
}

func selectAll(j *job) (all []row, err error) {
	rows, err := j.store.pool.QueryContext(j.ctx, "SELECT id, day, version FROM "+j.name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		if err := rows.Scan(&r.ID, &r.Day, &r.Version); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, rows.Err()
}
