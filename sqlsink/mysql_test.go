//go:build integration

package sqlsink_test

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	_ "github.com/go-sql-driver/mysql"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	"github.com/flint/flint/sqlsink"
)

// useMySQL runs TestIntegrationMariaDB on Oracle's MySQL.
var useMySQL = os.Getenv("FLINT_TEST_MYSQL") != ""

func TestIntegrationMariaDB(t *testing.T) {
	start := servers.MariaDB
	if useMySQL {
		start = servers.MySQL
	}
	server := start(t)
	as := func(user, options string) sqlsink.Database {
		return sqlsink.Database{Driver: "mysql", Source: strings.NewReplacer("root@", user+"@", "?parseTime=true", options).Replace(server.Source)}
	}
	d := open(t, sqlsink.Database{Driver: "mysql", Source: server.Source})
	suite(t, d.Database)
	refusedLogin(t, as("stranger:hush", ""))
	d.run("statements that commit", statementsThatCommit)
	d.run("lost answers", lostAnswers)
	d.run("a key of zero", keyOfZero)
	d.run("gap locks", gapLocks)

	for _, user := range []string{"tenant", "odd"} {
		d.exec("CREATE USER " + user + "@localhost")
		d.exec("GRANT ALL ON test.* TO " + user + "@localhost")
	}
	d.exec("ALTER USER tenant@localhost WITH MAX_USER_CONNECTIONS 1")
	d.run("few connections for the account", func(d database) { fewConnections(d, as("tenant", "")) }) // error 1226

	// These last until the server restarts. init_connect does not hold for root.
	d.exec(`SET GLOBAL time_zone = '+05:30', GLOBAL sql_mode = '', GLOBAL init_connect = 'SET NAMES latin1',
		GLOBAL net_write_timeout = 1, GLOBAL innodb_flush_log_at_trx_commit = 2`)
	checker := open(t, as("root", "?time_zone=%27%2B00:00%27"))
	odd := func(options string) database { return database{t, as("odd", options), checker.pool} }
	odd("").run("types", mysqlTypes)
	odd("").run("times", func(d database) { mysqlTimes(d, "10:00") })
	odd("?parseTime=true&loc=Europe%2FAthens").run("times in the source's zone", func(d database) { mysqlTimes(d, "12:00") })
	odd("").run("a string is in the server's zone", func(d database) {
		trip(newCells(d), "TIMESTAMP NULL", "UNIX_TIMESTAMP(v) = 1772359200", "2026-03-01 15:30:00")
	})
	odd("").run("a slow reader", slowReader)
	odd("").run("an unsigned key", unsignedKey)

	d.exec("SET GLOBAL innodb_flush_log_at_trx_commit = 1")
	d.run("outages", func(d database) { outages(d, server) })
}

func mysqlTypes(d database) {
	c := newCells(d)
	commonTypes(c)

	for name, bits := range map[string]int{"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64} {
		trip[int64](c, name, "", -1<<(bits-1), 1<<(bits-1)-1)
		trip[uint64](c, name+" UNSIGNED", "v > 0", 1<<bits-1, 0)
		refusesValue[uint64](c, name, "'v'", 1<<(bits-1))
	}
	trip[uint64](c, "BIT(64)", "v = 18446744073709551615", math.MaxUint64, 5, 0)
	trip(c, "BIT(1)", "v = 1", true, false)
	trip[int64](c, "YEAR", "", 1901, 2155, 0)
	trip[int64](c, "FLOAT", "", 1<<30)
	trip[int64](c, "DOUBLE", "", 1<<60)
	trip[float32](c, "FLOAT", "", 0.1, math.MaxFloat32, 16777215)
	trip(c, "DECIMAL(65,30)", "v = 1234567890123456.5", dec("1234567890123456.5"), dec("-0.000000000000000000000000000001"))
	trip(c, "DECIMAL(65,0)", "", strings.Repeat("9", 65))
	refusesValue(c, "DECIMAL(10,2)", "1.005 would be rounded", dec("1.000"), dec("1.005"))
	refusesValue(c, "INT", "would be rounded", dec("1.5"))
	refusesValue(c, "INT", "not a whole number", 1.5)
	refusesValue(c, "DOUBLE", "cannot hold NaN", math.NaN())
	refusesValue(c, "DOUBLE", "cannot hold +Inf", math.Inf(1))
	refusesValue[int64](c, "YEAR", "four digits", 26)
	refusesValue[int64](c, "BIT(64)", "negative", -1)

	for _, name := range []string{"CHAR(9)", "VARCHAR(9)", "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT"} {
		trip(c, name+" CHARACTER SET utf8mb4", "CHAR_LENGTH(v) = 3", "ü😀\x00", "")
	}
	for _, name := range []string{"VARBINARY(9)", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"} {
		trip(c, name, "HEX(v) = '00FF'", []byte{0, 255}, []byte{}, nil)
	}
	trip(c, "TEXT CHARACTER SET latin1", "HEX(v) = 'FC'", "ü")
	trip(c, "BINARY(16)", "", someID)
	trip(c, "ENUM('a', 'b')", "v = 'b'", "b")
	trip(c, "SET('a', 'b')", "", "a,b", "")
	trip(c, "JSON", "JSON_EXTRACT(v, '$.Floors[0]') = 1", address{"Höhe 😀", []int{1}})
	trip(c, "JSON", "JSON_LENGTH(v) = 2", []string{"a", "b"}, []string{}, nil)
	trip[int64](c, "JSON", "", math.MaxInt64)
	trip(c, "JSON", "", []byte(`{"a": 1}`))
	refusesValue(c, "VARCHAR(2)", "'v'", "abc")
	refusesValue(c, "ENUM('a')", "'v'", "b")
	refusesValue[int64](c, "ENUM('1', '0')", "does not go with")
	refusesType[[]string](c, "INT")

	for name, text := range map[string]string{
		"GEOMETRY": "POINT(1 2)", "POINT": "POINT(1 2)", "LINESTRING": "LINESTRING(0 0,1 1)", "MULTIPOINT": "MULTIPOINT(1 2)",
		"POLYGON": "POLYGON((0 0,1 1,1 0,0 0))", "MULTILINESTRING": "MULTILINESTRING((0 0,1 1))",
		"MULTIPOLYGON": "MULTIPOLYGON(((0 0,1 1,1 0,0 0)))", "GEOMETRYCOLLECTION": "GEOMETRYCOLLECTION(POINT(1 2))",
	} {
		var shape []byte
		proctest.Must(d, d.pool.QueryRow("SELECT ST_GeomFromText('"+text+"')").Scan(&shape))
		trip(c, name, "ST_AsText(v) = ST_AsText(ST_GeomFromText('"+text+"'))", shape)
	}
	if useMySQL {
		trip(c, "VECTOR(1)", "VECTOR_TO_STRING(v) = '[1.00000e+00]'", []byte{0, 0, 0x80, 0x3f})
		refusesValue(c, "TEXT CHARACTER SET latin1", "into latin1", "😀")
		return
	}
	refusesValue(c, "TEXT CHARACTER SET latin1", "Incorrect string value", "😀")
	trip(c, "UUID", "v = '123e4567-e89b-12d3-a456-426655440000'",
		[16]byte{0x12, 0x3e, 0x45, 0x67, 0xe8, 0x9b, 0x12, 0xd3, 0xa4, 0x56, 0x42, 0x66, 0x55, 0x44, 0, 0})
	trip(c, "INET6", "v = '::1'", netip.IPv6Loopback())
	trip(c, "INET4", "v = '10.0.0.1'", netip.MustParseAddr("10.0.0.1"))
}

// mysqlTimes is told what a clock in the source's zone shows at the instant.
func mysqlTimes(d database, clock string) {
	c := newCells(d)
	for columnType, stored := range map[string]string{
		"DATETIME(6)":       "v = '2026-03-01 " + clock + ":00.123456'",
		"TIMESTAMP(6) NULL": "UNIX_TIMESTAMP(v) = 1772359200.123456",
	} {
		trip(c, columnType, stored, instant, instant.UTC(), time.Time{})
		trip(c, columnType, stored, sql.NullTime{Time: instant, Valid: true}, sql.NullTime{})
		trip(c, columnType, "v = '2026-03-05'", day)
		trip(c, columnType, "v = '2026-03-01 10:00:00.123456'", civil.DateTimeOf(instant.UTC()))
		refusesValue(c, columnType, "outside MySQL's years", instant.AddDate(10000, 0, 0))
		refusesType[int64](c, columnType)
	}
	trip(c, "TEXT", "", instant)
	trip(c, "DATE", "v = '2026-03-05'", day, civil.Date{})
	refusesValue(c, "TIMESTAMP NULL", "Incorrect datetime value", instant.AddDate(-100, 0, 0))
	refusesValue(c, "DATE", "would lose its time of day", instant)
	refusesToRead[time.Time](c, "DATE", "'2026-00-00'", "no day of the calendar")

	trip(c, "TIME(6)", "v = '00:00:01.5'", 1500*time.Millisecond, -time.Microsecond, -838*time.Hour)
	trip(c, "TIME", "v = '01:02:03'", civil.Time{Hour: 1, Minute: 2, Second: 3})
	refusesValue(c, "TIME", "Incorrect time value", 839*time.Hour)
	refusesType[int64](c, "TIME")
}

// slowReader stalls for longer than net_write_timeout, with more rows on their way than the sockets hold.
func slowReader(d database) {
	sc := d.context("local", map[string]string{"spark.task.maxFailures": "1"})
	const count = 400
	proctest.Must(d, sqlsink.Insert(d.Context(), numbers(sc, count, nil), d.Database, "numbers", "load"))
	rows := sqlsink.Query[cell[string]](sc, d.Database, "SELECT n AS id, REPEAT('x', 100000) AS v FROM numbers", "id", flint.Partitions(1))
	stalled := rows.Filter(func(row cell[string]) bool {
		if row.ID == 0 {
			time.Sleep(3 * time.Second)
		}
		return true
	})
	if n, err := stalled.Count(d.Context()); n != count || err != nil {
		d.Errorf("got %d rows, %v", n, err)
	}
}

func unsignedKey(d database) {
	c := newCells(d)
	trip[uint64](c, "BIGINT UNSIGNED", "", 0, math.MaxInt64, math.MaxInt64+1, math.MaxUint64-1, math.MaxUint64)
	rows := sqlsink.Query[cell[uint64]](c.sc, d.Database, "SELECT * FROM cells", "v", flint.Partitions(4))
	if n, err := rows.Count(d.Context()); n != 5 || err != nil {
		d.Errorf("got %d rows, %v", n, err)
	}
}

func keyOfZero(d database) {
	d.exec("ALTER TABLE numbers MODIFY n BIGINT AUTO_INCREMENT PRIMARY KEY")
	for _, id := range []string{"first", "second"} {
		d.hasEachOnce(sqlsink.Upsert(d.Context(), numbers(d.local(), rowCount, nil), d.Database, "numbers", id, "n"))
	}
	d.finds(1, "numbers WHERE n = 0")
}

// gapLocks has each partition add keys between those that the others update. A deadlock would fail the job.
func gapLocks(d database) {
	d.makeAccounts(", serial BIGINT AUTO_INCREMENT PRIMARY KEY, UNIQUE (email)")
	rows := numbers(d.context("local[4]", map[string]string{"spark.task.maxFailures": "1"}), rowCount, nil)
	proctest.Must(d, sqlsink.Upsert(d.Context(), accounts(rows, 2, 1), d.Database, "numbers", "even", "email"))
	proctest.Must(d, sqlsink.Upsert(d.Context(), accounts(rows, 1, 2), d.Database, "numbers", "all", "email"))
	d.finds(rowCount, "numbers")
	d.finds(rowCount, "numbers WHERE score = 2")
}

func statementsThatCommit(d database) {
	d.exec("DROP TABLE IF EXISTS staged")
	d.exec("CREATE TABLE staged (n BIGINT)")
	rows := numbers(d.local(), rowCount, nil)
	for _, statement := range []string{"TRUNCATE staged", "CREATE TABLE IF NOT EXISTS staged (n INT)", "COMMIT"} {
		err := sqlsink.Exec(d.Context(), rows, d.Database, "load", func(ctx context.Context, tx *sql.Tx, rows iter.Seq[number]) error {
			if err := addNumbers(ctx, tx, "numbers", rows); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx, statement)
			return err
		})
		d.fails(err, "a statement that would commit")
		d.finds(0, "numbers")
	}

	once := filepath.Join(d.TempDir(), "once")
	d.hasEachOnce(sqlsink.Exec(d.Context(), rows, d.Database, "load", func(ctx context.Context, tx *sql.Tx, rows iter.Seq[number]) error {
		if _, err := tx.ExecContext(ctx, "CREATE TEMPORARY TABLE own (n BIGINT)"); err != nil {
			return err
		}
		if err := addNumbers(ctx, tx, "own", rows); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO numbers SELECT n FROM own")
		if os.Mkdir(once, 0o700) == nil {
			return errors.New("a first failure")
		}
		return err
	}))
}
