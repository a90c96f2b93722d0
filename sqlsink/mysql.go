package sqlsink

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/files/columns"
)

// mysqlSession keeps the server from dropping a task that is busy elsewhere: one that reads a query slowly, or
// computes a load's next rows. The time-outs are the longest that every server takes, some 24 days.
const mysqlSession = "SET SESSION autocommit = 1, net_write_timeout = 2147483, wait_timeout = 2147483"

func (c *connection) startMySQLSession(ctx context.Context, source string) error {
	options := mysqlOptions(source)
	c.times.zone = options.Get("loc")
	c.times.parsed, _ = strconv.ParseBool(options.Get("parseTime")) // it is false if absent
	if _, err := c.ExecContext(ctx, mysqlSession); err != nil {
		return err
	}
	// A server may overrule the character set that the driver asks for. Its "utf8" turns emoji into question marks.
	var client, results sql.NullString
	if err := c.QueryRowContext(ctx, "SELECT @@character_set_client, @@character_set_results").Scan(&client, &results); err != nil {
		return err
	}
	isRight := client.String == "utf8mb4" && results.String == "utf8mb4"
	isUsersChoice := (options.Has("charset") || options.Has("collation")) && !strings.HasPrefix(client.String, "utf8")
	if isRight || isUsersChoice {
		return nil
	}
	_, err := c.ExecContext(ctx, "SET NAMES utf8mb4")
	return err
}

// mysqlOptions returns those of a source such as user:password@tcp(host)/shop?parseTime=true.
func mysqlOptions(source string) url.Values {
	_, query, _ := strings.Cut(source[strings.LastIndexByte(source, '/')+1:], "?")
	options, _ := url.ParseQuery(query) // it keeps those that it can read
	return options
}

// mysqlTimes is what the source tells the driver about times. Flint parses them itself, and follows it.
type mysqlTimes struct {
	zone   string // the option loc, which is the zone of DATETIME columns; "" is UTC
	parsed bool   // the option parseTime
}

// mysqlKinds has the types that are no textColumn, by the names that the driver gives them.
var mysqlKinds = map[string]columnKind{
	"TINYINT": integerColumn, "SMALLINT": integerColumn, "MEDIUMINT": integerColumn, "INT": integerColumn,
	"BIGINT": integerColumn, "YEAR": yearColumn, "BIT": bitColumn,
	"DECIMAL": decimalColumn, "FLOAT": float32Column, "DOUBLE": float64Column,
	"BINARY": binaryColumn, "VARBINARY": binaryColumn, "TINYBLOB": binaryColumn, "BLOB": binaryColumn,
	"MEDIUMBLOB": binaryColumn, "LONGBLOB": binaryColumn, "GEOMETRY": binaryColumn, "VECTOR": binaryColumn,
	"DATE": dateColumn, "DATETIME": dateTimeColumn, "TIMESTAMP": instantColumn, "TIME": clockColumn,
	"JSON": jsonColumn,
	"ENUM": opaqueColumn, "SET": opaqueColumn, // a number picks members by their places, and words come back
}

func (c *column) setMySQLType(t *sql.ColumnType, times mysqlTimes) {
	c.times = times
	c.kind = cmp.Or(mysqlKinds[strings.TrimPrefix(c.typeName, "UNSIGNED ")], textColumn)
	if _, scale, known := t.DecimalSize(); known && c.kind == decimalColumn {
		c.scale, c.hasScale = int(scale), true
	}
}

// mysqlSelection returns what a query selects for a column. Dates come as text, since the driver would turn
// 2026-00-00 into some other day. A TIMESTAMP comes in UTC with no change to the session's zone, on which the
// user's query may depend. A string gets the server's own text, which is in that zone.
func (c *column) mysqlSelection(s *columns.Shape) string {
	name := mysql.quote(c.name)
	switch {
	case c.is(dateColumn, dateTimeColumn), c.is(instantColumn) && takesServersText(s) && !c.times.parsed:
		return "CAST(" + name + " AS CHAR)"
	case c.is(instantColumn):
		return fmt.Sprintf(`IF(COALESCE(UNIX_TIMESTAMP(%[1]s), 0) = 0, CAST(%[1]s AS CHAR),
			CAST(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(%[1]s) SECOND AS CHAR))`, name)
	}
	return name
}

// takesServersText reports whether a field is a string or bytes, which the server parses and prints.
func takesServersText(s *columns.Shape) bool {
	s = s.Unwrapped()
	t := s.Type.Reflect
	return s.Kind == columns.String || s.Kind == columns.Bytes ||
		t == reflect.TypeFor[sql.NullString]() || t == reflect.TypeFor[sql.Null[string]]()
}

// keepSessionZone leaves TIMESTAMPs to the server if all of them are written as text, which means the session's zone.
// If any is not, the whole session must be in UTC.
func keepSessionZone(all []*column, fields []columns.Column) {
	for i, c := range all {
		if c.is(instantColumn) && !takesServersText(fields[i].Shape) {
			return
		}
	}
	for _, c := range all {
		if c.is(instantColumn) {
			c.kind = otherColumn
		}
	}
}

// mysqlZeroDate is what MySQL can keep for a date that is not known. It stands for Go's zero values.
const mysqlZeroDate = "0000-00-00"

// parseMySQLTime reads a date, or a date and a time of day.
func parseMySQLTime(text string, zone *time.Location) (time.Time, error) {
	if strings.HasPrefix(text, mysqlZeroDate) {
		return time.Time{}, nil
	}
	if len(text) == len(time.DateOnly) {
		return time.ParseInLocation(time.DateOnly, text, zone)
	}
	return time.ParseInLocation(time.DateTime, text, zone)
}

// prepareMySQLInserts makes the server refuse a value that does not fit, where it might store the nearest one.
func prepareMySQLInserts(ctx context.Context, tx *sql.Tx, t *table) error {
	var current string
	if err := tx.QueryRowContext(ctx, "SELECT @@sql_mode").Scan(&current); err != nil {
		return err
	}
	modes := slices.DeleteFunc(strings.Split(current, ","), func(mode string) bool {
		return mode == "" || mode == "EMPTY_STRING_IS_NULL"
	})
	modes = append(modes, "STRICT_ALL_TABLES")
	if t.isUpsert() {
		modes = append(modes, "NO_AUTO_VALUE_ON_ZERO") // a key of 0 must find its row again
	}
	statement := "SET SESSION sql_mode = '" + strings.Join(modes, ",") + "'"
	if slices.ContainsFunc(t.columns, func(c *column) bool { return c.kind == instantColumn }) {
		// A TIMESTAMP is given in the session's zone, and in most zones an hour of each autumn comes twice.
		statement += ", time_zone = '+00:00'"
	}
	_, err := tx.ExecContext(ctx, statement)
	return err
}

// mysqlTableIs is a condition on information_schema, whose arguments mysqlTableArguments returns.
const mysqlTableIs = "table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?"

func mysqlTableArguments(table string) []any {
	if schema, name, found := strings.Cut(table, "."); found {
		return []any{schema, name}
	}
	return []any{"", table}
}

// checkEngine refuses a table that a rollback would not undo.
func checkEngine(ctx context.Context, q querier, table string) error {
	const query = `SELECT e.engine FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
		WHERE e.transactions <> 'YES' AND ` + mysqlTableIs
	var engine string
	err := q.QueryRowContext(ctx, query, mysqlTableArguments(table)...).Scan(&engine)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("its engine, %s, has no transactions; use InnoDB", engine)
}

// MySQL's numbers for errors that have a meaning of their own here.
const (
	mysqlSubqueryTooLong = 1242
	mysqlRefusedInXA     = 1399
)

// forbidCommits turns tx, which has done nothing yet, into an XA transaction, and returns the statements that
// commit that. In an ordinary one, TRUNCATE and DDL commit what came before them, and each later statement
// commits by itself, so a retry would add those rows again. In an XA transaction the server refuses them.
//
// The transaction is never prepared, so the server rolls it back when the connection closes.
func forbidCommits(ctx context.Context, tx *sql.Tx) (commit []string, err error) {
	id := "'flint-" + rand.Text() + "'"
	if _, err := tx.ExecContext(ctx, "COMMIT AND NO CHAIN NO RELEASE"); err != nil {
		return nil, err
	}
	// MySQL refuses temporary tables in XA unless this is off. MariaDB allows them, and has no such variable.
	_, _ = tx.ExecContext(ctx, "SET SESSION xa_detach_on_prepare = OFF")
	_, err = tx.ExecContext(ctx, "XA START "+id)
	if lacksXA := serverErrorOf(err).number != 0 && !isOutage(err); lacksXA { // as a Galera cluster does
		_, err = tx.ExecContext(ctx, "START TRANSACTION")
		return nil, err
	}
	return []string{"XA END " + id, "XA COMMIT " + id + " ONE PHASE"}, err
}

// explainCommit rewords the error of a statement that forbidCommits has had refused.
func explainCommit(err error) error {
	if serverErrorOf(err).number != mysqlRefusedInXA {
		return err
	}
	return connector.Permanent(fmt.Errorf("the func ran a statement that would commit, as TRUNCATE, CREATE, ALTER "+
		"and DROP do in MySQL, so a retry could add rows twice; run it before the load, or use DELETE: %w", err))
}
