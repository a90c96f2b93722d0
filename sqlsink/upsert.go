package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flint/flint/connector"
)

// This file has what an upsert asks of the database. The file upsertkey.go arranges its rows.

// onConflict returns the end of a statement that updates the rows whose keys are there, or nothing for a plain insert.
func (t *table) onConflict(d dialect) string {
	if !t.isUpsert() {
		return ""
	}
	newValue := "excluded.%s"
	var assignments []string
	if d == mysql {
		newValue = "VALUES(%s)"
		assignments = append(assignments, t.mysqlKeyGuard())
	}
	for i, c := range t.columns {
		if !slices.Contains(t.key, i) {
			name := d.quote(c.name)
			assignments = append(assignments, name+" = "+fmt.Sprintf(newValue, name))
		}
	}
	switch {
	case d == mysql:
		return " ON DUPLICATE KEY UPDATE " + strings.Join(assignments, ", ")
	case len(assignments) == 0:
		return " ON CONFLICT (" + d.quoteList(t.keyNames()) + ") DO NOTHING"
	}
	return " ON CONFLICT (" + d.quoteList(t.keyNames()) + ") DO UPDATE SET " + strings.Join(assignments, ", ")
}

// mysqlKeyGuard returns an assignment that changes nothing, and fails unless the row that was found has the key.
// MySQL finds a row by any unique index, and would overwrite one that only shares, say, an address with the new row.
// An expression cannot raise an error, except by a trick such as this subquery of two rows.
func (t *table) mysqlKeyGuard() string {
	var matches []string
	for _, name := range t.keyNames() {
		matches = append(matches, fmt.Sprintf("%s <=> VALUES(%[1]s)", mysql.quote(name)))
	}
	return fmt.Sprintf("%s = IF(IF(%s, 1, (SELECT 1 UNION ALL SELECT 2)), %[1]s, NULL)",
		mysql.quote(t.keyNames()[0]), strings.Join(matches, " AND "))
}

// explainOtherKey rewords the error of mysqlKeyGuard.
func (t *table) explainOtherKey(err error) error {
	if !t.isUpsert() || serverErrorOf(err).number != mysqlSubqueryTooLong {
		return err
	}
	return connector.Permanent(fmt.Errorf("a row breaks another unique index: it has the values of a row with another (%s)",
		strings.Join(t.keyNames(), ", ")))
}

func (t *table) noUniqueIndex() error {
	return fmt.Errorf("it has no primary key or unique index on exactly (%s), which an upsert needs; create one",
		strings.Join(t.keyNames(), ", "))
}

// checkConflictTarget has PostgreSQL or SQLite plan the upsert, which each refuses unless a unique index is on the key.
func (t *table) checkConflictTarget(ctx context.Context, d dialect, q querier) error {
	name, list := d.quoteTable(t.name), d.quoteList(namesOf(t.columns))
	statement := fmt.Sprintf("EXPLAIN %s SELECT %s FROM %s WHERE 1 = 0%s", insertInto(d, name+" ("+list+")"), list, name, t.onConflict(d))
	err := queryAll(ctx, q, statement, nil, func(*sql.Rows) error { return nil })
	const invalidColumnReference = "42P10"
	if serverErrorOf(err).state == invalidColumnReference || strings.Contains(fmt.Sprint(err), "ON CONFLICT clause does not match") {
		return t.noUniqueIndex()
	}
	return err
}

// checkMySQLKey looks for a unique index on the key, without which MySQL would add every row.
func (t *table) checkMySQLKey(ctx context.Context, q querier) error {
	// An index on a prefix or an expression is on no column.
	const query = `SELECT index_name, IF(sub_part IS NULL, COALESCE(column_name, ''), '') FROM information_schema.statistics
		WHERE non_unique = 0 AND ` + mysqlTableIs
	indexes := map[string][]string{}
	err := queryAll(ctx, q, query, mysqlTableArguments(t.name), func(rows *sql.Rows) error {
		var index, column string
		err := rows.Scan(&index, &column)
		indexes[index] = append(indexes[index], column)
		return err
	})
	if err != nil {
		return err
	}
	key := slices.Sorted(slices.Values(t.keyNames()))
	isKey := func(names []string) bool { return slices.Equal(slices.Sorted(slices.Values(names)), key) }
	if !slices.ContainsFunc(slices.Collect(maps.Values(indexes)), isKey) {
		return t.noUniqueIndex()
	}
	t.takesTurns = !isKey(indexes["PRIMARY"])
	return nil
}

// takeTurn waits until no other upsert is writing a MySQL table. The turn ends when the connection closes.
// When InnoDB finds a row by an index that is not the primary key, it locks the gap before the row too. So
// partitions that share no key would still deadlock.
func takeTurn(ctx context.Context, tx *sql.Tx, table string) error {
	// A lock's name has at most 64 characters, and holds for the whole server.
	const query = "SELECT GET_LOCK(CONCAT('flint ', LEFT(SHA2(CONCAT(COALESCE(NULLIF(?, ''), DATABASE()), '.', ?), 256), 50)), 10)"
	for {
		var got sql.NullInt64
		if err := tx.QueryRowContext(ctx, query, mysqlTableArguments(table)...).Scan(&got); err != nil || got.Int64 == 1 {
			return err
		}
	}
}
