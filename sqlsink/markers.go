package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

const (
	markerTable = "flint_transactions"
	// markerVersion covers the table's columns, and how a fingerprint is made from package codec's encoding.
	markerVersion = 1
	maxLoadID     = 200
)

// marker says that a partition of a load has been committed.
type marker struct {
	partitions  int
	target      string
	fingerprint fingerprint
}

// fingerprint sums up rows, in any order.
type fingerprint struct{ rows, sum int64 }

// prepareMarkers makes the table if it is missing. It looks first, since the user may lack the right to make tables.
func (c *connection) prepareMarkers(ctx context.Context) error {
	exists := func() bool {
		return c.QueryRowContext(ctx, "SELECT COUNT(version) FROM "+markerTable+" WHERE 1 = 0").Scan(new(int)) == nil
	}
	if exists() {
		return nil
	}
	idType, options := "VARCHAR", ""
	if c.dialect == mysql {
		idType, options = "VARBINARY", " ENGINE = InnoDB CHARACTER SET utf8mb4" // its text ignores letter case
	}
	const create = `CREATE TABLE IF NOT EXISTS %s (
		load_id %s(%d) NOT NULL, part INTEGER NOT NULL, parts INTEGER NOT NULL, target TEXT NOT NULL,
		row_count BIGINT NOT NULL, fingerprint BIGINT NOT NULL, committed_at BIGINT NOT NULL, version INTEGER NOT NULL,
		PRIMARY KEY (load_id, part))%s`
	_, err := c.ExecContext(ctx, fmt.Sprintf(create, markerTable, idType, maxLoadID, options))
	if err != nil && !exists() { // another load may have made it meanwhile
		return fmt.Errorf("make the table %s: %w", markerTable, err)
	}
	return nil
}

// markers returns a load's, for the partitions from first to last.
func (c *connection) markers(ctx context.Context, id string, first, last int) (map[int]marker, error) {
	query := fmt.Sprintf(
		"SELECT part, parts, target, row_count, fingerprint, version FROM %s WHERE load_id = %s AND part BETWEEN %s AND %s",
		markerTable, c.placeholder(1), c.placeholder(2), c.placeholder(3))
	found := map[int]marker{}
	err := queryAll(ctx, c, query, []any{id, first, last}, func(rows *sql.Rows) error {
		var m marker
		var partition, version int
		if err := rows.Scan(&partition, &m.partitions, &m.target, &m.fingerprint.rows, &m.fingerprint.sum, &version); err != nil {
			return err
		}
		if version > markerVersion {
			return fmt.Errorf("%s has its markers in version %d, and this Flint reads up to version %d: build with a newer one",
				markerTable, version, markerVersion)
		}
		found[partition] = m
		return nil
	})
	return found, err
}

// marker returns that of one partition.
func (c *connection) marker(ctx context.Context, id string, partition int) (m marker, found bool, err error) {
	markers, err := c.markers(ctx, id, partition, partition)
	if err != nil {
		return marker{}, false, err
	}
	m, found = markers[partition]
	return m, found, nil
}

// record adds a marker, as the last statement of tx.
func (c *connection) record(ctx context.Context, tx *sql.Tx, id string, partition int, m marker) error {
	// Markers are written and read in the session's own encoding, as they always were. In UTF-8, a stored id
	// such as "März" would no longer be found in a LATIN1 database, and its rows would be added again.
	if c.needsUTF8 {
		if _, err := tx.ExecContext(ctx, "SET LOCAL client_encoding TO DEFAULT"); err != nil {
			return err
		}
	}
	values := []any{id, partition, m.partitions, m.target, m.fingerprint.rows, m.fingerprint.sum, time.Now().Unix(), markerVersion}
	const names = "load_id, part, parts, target, row_count, fingerprint, committed_at, version"
	_, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", markerTable, names, c.tuple(1, len(values))), values...)
	return err
}

// prune takes a load's markers all together, since some of them alone would have its other partitions added again.
func (c *connection) prune(ctx context.Context, before time.Time) (int64, error) {
	const statement = `DELETE FROM %s WHERE load_id IN (
		SELECT load_id FROM (SELECT load_id FROM %[1]s GROUP BY load_id HAVING MAX(committed_at) < %s) AS ended)`
	result, err := c.ExecContext(ctx, fmt.Sprintf(statement, markerTable, c.placeholder(1)), before.Unix())
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
