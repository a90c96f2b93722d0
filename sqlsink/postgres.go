package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// Behind a pooler such as PgBouncer, each transaction may run in another of the server's sessions, which other
// clients use in between. So Flint leaves nothing in a session: it sets parameters with SET LOCAL, and does not
// name its prepared statements. It never sets the time zone, on which users' queries and defaults may depend.

// postgresOutputStyles has the server print values in the forms that Flint parses, and that any server reads back.
const postgresOutputStyles = `SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
	SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex`

func openPgx(source string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(source)
	if err != nil { // it may be a name from stdlib.RegisterConnConfig; if not, connecting tells what is wrong
		return sql.Open("pgx", source)
	}
	if !strings.Contains(source, "default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	return stdlib.OpenDB(*config), nil
}

// startPostgresSession learns the session's encoding, which is the database's unless the source names one.
// A database in SQL_ASCII converts nothing, and so gives back the bytes that it got.
func (c *connection) startPostgresSession(ctx context.Context, source string) error {
	if strings.Contains(source, "client_encoding") {
		return nil
	}
	const query = `SELECT current_setting('client_encoding') NOT IN ('UTF8', 'UNICODE', 'SQL_ASCII')`
	return c.QueryRowContext(ctx, query).Scan(&c.needsUTF8)
}

// beginPostgres begins a transaction whose text is in UTF-8, and which may be idle while its task computes.
func (c *connection) beginPostgres(ctx context.Context) (*sql.Tx, error) {
	tx, err := c.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	// With no time-out, only keep-alives tell the server that a task's host has died, and free its locks for the retry.
	settings := "SET LOCAL idle_in_transaction_session_timeout = 0; " +
		"SET LOCAL tcp_keepalives_idle = 60; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 6"
	if c.needsUTF8 {
		settings += "; SET LOCAL client_encoding = 'UTF8'"
	}
	if _, err := tx.ExecContext(ctx, settings); err != nil {
		_ = tx.Rollback() // the first error says more
		return nil, err
	}
	return tx, nil
}

// postgresKinds has the built-in types that are no otherColumn, by their names in pg_type.
var postgresKinds = map[string]columnKind{
	"text": textColumn, "varchar": textColumn, "bpchar": textColumn, "name": textColumn, "char": textColumn,
	"citext": textColumn, "bytea": binaryColumn, "json": jsonColumn, "jsonb": jsonColumn, "bool": boolColumn,
	"int2": integerColumn, "int4": integerColumn, "int8": integerColumn, "oid": integerColumn,
	"numeric": decimalColumn, "money": moneyColumn, "float4": float32Column, "float8": float64Column,
	"date": dateColumn, "timestamp": dateTimeColumn, "timestamptz": instantColumn,
	"time": clockColumn, "timetz": opaqueColumn, "interval": intervalColumn,
}

// postgresMaxBytes has the types that cut longer text short with no error.
var postgresMaxBytes = map[string]int{"name": 63, "char": 1}

// postgresType is a type with its modifier, which holds such things as a decimal's scale, or is -1.
type postgresType struct{ oid, modifier int64 }

// setPostgresTypes asks the catalogue, since a driver knows neither domains nor the arrays of users' types.
func setPostgresTypes(ctx context.Context, q querier, from string, all []*column) error {
	types, err := postgresTypesOf(ctx, q, from, namesOf(all))
	if err != nil {
		return err
	}
	known := map[postgresType]column{}
	for i, c := range all {
		if _, seen := known[types[i]]; !seen {
			if known[types[i]], err = lookUpPostgresType(ctx, q, types[i]); err != nil {
				return err
			}
		}
		name := c.name
		*c = known[types[i]]
		c.name = name
		if c.element != nil {
			element := *c.element
			element.name = name
			c.element = &element
		}
	}
	return nil
}

// postgresTypesOf returns the types of some columns. Only those of a table have modifiers, which reading does not need.
func postgresTypesOf(ctx context.Context, q querier, from string, names []string) ([]postgresType, error) {
	types := make([]postgresType, len(names))
	calls, oids := make([]string, len(names)), make([]any, len(names))
	for i, name := range names {
		calls[i] = "pg_typeof(flint_none." + postgres.quote(name) + ")::oid::int8"
		oids[i] = &types[i].oid
		types[i].modifier = -1
	}
	// The outer join makes one row of nulls, which have the columns' types.
	query := fmt.Sprintf("SELECT %s FROM (SELECT 1) AS flint_one LEFT JOIN (SELECT * FROM %s WHERE 1 = 0) AS flint_none ON true",
		strings.Join(calls, ", "), from)
	if err := q.QueryRowContext(ctx, query).Scan(oids...); err != nil {
		return nil, err
	}
	if isSubquery := strings.HasPrefix(from, "("); isSubquery {
		return types, nil
	}
	const attributes = "SELECT attname::text, atttypmod FROM pg_attribute WHERE attrelid = $1::text::regclass"
	modifiers := map[string]int64{}
	err := queryAll(ctx, q, attributes, []any{from}, func(rows *sql.Rows) error {
		var name string
		var modifier int64
		err := rows.Scan(&name, &modifier)
		modifiers[name] = modifier
		return err
	})
	for i, name := range names {
		types[i].modifier = modifiers[name]
	}
	return types, err
}

func lookUpPostgresType(ctx context.Context, q querier, t postgresType) (column, error) {
	const query = `SELECT typname::text, format_type(oid, NULLIF($2::int8, -1)::int4), typbasetype::int8, typtypmod,
		CASE WHEN typinput = 'array_in'::regproc THEN typelem::int8 ELSE 0 END, typdelim = ','
		FROM pg_type WHERE oid = $1::int8::oid`
	c := column{dialect: postgres}
	var name string
	var base postgresType
	var element int64
	var hasCommas bool
	row := q.QueryRowContext(ctx, query, t.oid, t.modifier)
	if err := row.Scan(&name, &c.typeName, &base.oid, &base.modifier, &element, &hasCommas); err != nil {
		return c, err
	}
	switch {
	case base.oid != 0: // a domain
		return lookUpPostgresType(ctx, q, base)
	case element != 0 && !hasCommas: // boxes, which semicolons part
		c.kind = opaqueColumn
	case element != 0:
		inner, err := lookUpPostgresType(ctx, q, postgresType{element, t.modifier})
		c.kind, c.element = arrayColumn, &inner
		return c, err
	default:
		c.kind, c.maxBytes = postgresKinds[name], postgresMaxBytes[name]
		c.readPostgresModifier()
	}
	return c, nil
}

// readPostgresModifier takes the modifier from the type's name, such as "numeric(10,2)" or "interval day".
func (c *column) readPostgresModifier() {
	switch c.kind {
	case decimalColumn:
		_, err := fmt.Sscanf(c.typeName, "numeric(%d,%d)", new(int), &c.scale)
		c.hasScale = err == nil
	case intervalColumn:
		if strings.Contains(c.typeName, " ") && !strings.Contains(c.typeName, "second") {
			c.kind = opaqueColumn // it drops the smaller units
		}
	}
}

// checkMoney learns how the server's lc_monetary reads a number. Where a point parts thousands, 12.50 would become
// 1250, so there a column of money takes only text.
func checkMoney(ctx context.Context, q querier, all []*column) error {
	for _, c := range all {
		if c.element != nil {
			c = c.element
		}
		if c.kind != moneyColumn {
			continue
		}
		var readsPoint bool
		const query = "SELECT '1.0'::text::money::numeric = 1, scale(1::money::numeric)"
		if err := q.QueryRowContext(ctx, query).Scan(&readsPoint, &c.scale); err != nil {
			return err
		}
		c.hasScale = true
		if !readsPoint {
			c.kind, c.typeName = opaqueColumn, "money, in a locale with no decimal point"
		}
	}
	return nil
}

// takesCopy reports whether COPY can write a table. It refuses most views, and tables under row-level security.
func takesCopy(ctx context.Context, q querier, quotedTable string) (takes bool, err error) {
	const query = `SELECT NOT row_security_active(oid) AND (relkind <> 'v' OR EXISTS (
			SELECT FROM pg_trigger WHERE tgrelid = pg_class.oid AND tgtype & 68 = 68)) -- INSTEAD OF INSERT
		FROM pg_class WHERE oid = $1::text::regclass`
	err = q.QueryRowContext(ctx, query, quotedTable).Scan(&takes)
	return takes, err
}
