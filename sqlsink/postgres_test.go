//go:build integration

package sqlsink_test

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
	"github.com/flint/flint/sqlsink"
)

func TestIntegrationPostgreSQL(t *testing.T) {
	server := servers.PostgreSQL(t)
	changed := func(old, replacement string) sqlsink.Database {
		return sqlsink.Database{Driver: "pgx", Source: strings.Replace(server.Source, old, replacement, 1)}
	}
	d := open(t, sqlsink.Database{Driver: "pgx", Source: server.Source})
	suite(t, d.Database)
	refusedLogin(t, changed("flint@", "stranger:hush@"))
	d.run("views", views)
	d.run("idle transactions", idleTransactions)
	d.run("lost answers", lostAnswers)

	d.exec("CREATE ROLE tenant LOGIN CONNECTION LIMIT 1")
	d.exec("GRANT ALL ON SCHEMA public TO tenant")
	d.exec("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO tenant")
	d.run("row-level security", func(d database) { rowLevelSecurity(d, changed("flint@", "tenant@")) })
	d.run("few connections", func(d database) { fewConnections(d, changed("flint@", "tenant@")) })

	d.exec("CREATE DATABASE odd ENCODING LATIN1 TEMPLATE template0")
	for _, setting := range []string{
		"TimeZone = 'America/St_Johns'", "DateStyle = 'SQL, DMY'", "IntervalStyle = sql_standard", "extra_float_digits = -3",
		"bytea_output = escape", "synchronous_commit = off",
	} {
		d.exec("ALTER DATABASE odd SET " + setting)
	}
	odd := open(t, changed("/postgres?", "/odd?"))
	odd.run("types", postgresTypes)
	odd.run("arrays", postgresArrays)
	odd.run("every type as text", everyPostgresType)
	odd.run("LATIN1", latin1)
	odd.run("PgBouncer", behindPgBouncer)

	d.run("outages", func(d database) { outages(d, server) })
}

func postgresTypes(d database) {
	c := newCells(d)
	commonTypes(c)

	trip[int16](c, "smallint", "", math.MinInt16, math.MaxInt16)
	trip[uint64](c, "numeric(20)", "v = 18446744073709551615", math.MaxUint64)
	trip[uint64](c, "oid", "", math.MaxUint32)
	trip[float32](c, "real", "", 0.1, math.MaxFloat32, 16777215)
	trip(c, "float8", "", math.Inf(1), math.Inf(-1), math.NaN())
	trip(c, "numeric", "", dec("-1234567890123456789012345678.0123456789"))
	trip(c, "numeric(80,50)", "v = 1.5", dec("1.5"))
	trip(c, "money", "v::numeric = 1234.5", dec("1234.500"), dec("-0.01"))
	trip(c, "bit(1)", "v = B'1'", true, false)
	refusesValue[uint64](c, "bigint", "column v", 1, math.MaxUint64)
	refusesValue[int64](c, "oid", "negative", -1)
	trip[int64](c, "float8", "", 1<<60)
	refusesValue(c, "jsonb", "has no exported field", []struct{ cents int64 }{{1}})
	refusesValue[int64](c, "float8", "would be rounded", 1<<53+1)
	refusesValue[int64](c, "numeric(5,-2)", "would be rounded", 1200, 1250)
	refusesValue(c, "numeric(10,2)", "1.005 would be rounded", dec("1.000"), dec("1.005"))
	refusesValue(c, "money", "would be rounded", dec("1.005"))
	refusesValue(c, "integer", "not a whole number", 1.5)
	refusesToRead[decimal.Decimal](c, "numeric", "'NaN'", "read it as a string")

	trip(c, "bytea", "length(v) = 3", []byte{0, '\\', 255}, []byte{}, nil)
	trip(c, "bytea", "length(v) = 4", `\x00`)
	trip(c, "bytea", "length(v) = 16", someID)
	trip(c, "uuid", "v = '"+someIDText+"'", someID)
	trip(c, "inet", "", netip.MustParseAddr("10.0.0.1"))
	trip(c, "inet", "v = '10.0.0.1'", net.ParseIP("10.0.0.1"), nil)
	trip(c, "jsonb", "v->>'Street' = 'High'", address{"High", []int{1}})
	trip(c, "json", "", map[string]int64{"a\\": math.MaxInt64}, nil)
	trip(c, "jsonb", "v = '[\"a\"]'", []string{"a"})
	d.exec("CREATE TYPE level AS ENUM ('INFO', 'WARN')")
	trip(c, "level", "v = 'WARN'", slog.LevelWarn)
	refusesValue(c, "text", "byte 0", "a\x00")
	refusesValue(c, "varchar(2)", "column v", "abc")
	refusesValue(c, "name", "cut to 63 bytes", strings.Repeat("a", 64))
	refusesType[address](c, "point")
	refusesType[map[string]int64](c, "text[]")

	postgresTimes(c)
}

func postgresTimes(c cells) {
	const inUTC = "'2026-03-01 10:00:00.123456+00'"
	ancient := time.Date(-43, 3, 15, 12, 0, 0, 0, time.FixedZone("", 2996))
	for _, columnType := range []string{"timestamp", "timestamptz"} {
		trip(c, columnType, "v = "+inUTC, instant, instant.UTC(), time.Time{}, ancient, instant.AddDate(10000, 0, 0))
		trip(c, columnType, "v = "+inUTC, sql.NullTime{Time: instant, Valid: true}, sql.NullTime{})
		trip(c, columnType, "v = "+inUTC, civil.DateTimeOf(instant.UTC()))
		trip(c, columnType, "v = '2026-03-05 00:00+00'", day)
		refusesToRead[time.Time](c, columnType, "'infinity'", "read it as a string")
		refusesType[int64](c, columnType)

		c.create(columnType)
		proctest.Must(c, sqlsink.Insert(c.Context(), cellsOf(c, []string{instant.Format(time.RFC3339Nano)}), c.Database, "cells", "text"))
		c.finds(1, "cells WHERE v = "+inUTC)
	}
	trip(c, "date", "v = '2026-03-05'", day.In(time.UTC))
	refusesValue(c, "date", "would lose its time of day", instant)
	refusesValue(c, "date", "would lose its time of day", civil.DateTimeOf(instant))
	refusesValue(c, "date", "column v", civil.Date{})

	longest := time.Duration(math.MaxInt64).Truncate(time.Microsecond)
	c.exec("CREATE DOMAIN pause AS interval")
	trip(c, "interval", "v = '1.5 seconds'", 1500*time.Millisecond, 0, -time.Microsecond, -49*time.Hour-time.Second, longest, -longest)
	trip(c, "pause", "v = '1.5 seconds'", some(1500*time.Millisecond), flint.Optional[time.Duration]{})
	trip(c, "interval day to second", "v = '49 hours'", 49*time.Hour)
	trip(c, "time", "v = '00:00:01.5'", 1500*time.Millisecond, 24*time.Hour)
	trip(c, "time", "v = '01:02:03'", civil.Time{Hour: 1, Minute: 2, Second: 3})
	refusesValue(c, "time", "no time of day", -time.Second)
	refusesValue(c, "interval", "cannot hold the int64", sql.Null[time.Duration]{V: time.Second, Valid: true})
	refusesValue[time.Duration](c, "interval day", "does not go with")
	refusesType[int64](c, "interval")
	refusesType[time.Time](c, "time")
	refusesType[time.Duration](c, "timetz")
	refusesToRead[time.Duration](c, "interval", "'1 month'", "it has months")
	refusesToRead[time.Duration](c, "interval", "'200000 days'", "292 years")

	c.create("interval")
	c.exec("INSERT INTO cells VALUES (0, '-2 days +1 hour')")
	if got, err := readCells[time.Duration](c); err != nil || !slices.Equal(got, []time.Duration{-47 * time.Hour}) {
		c.Errorf("got %v, %v", got, err)
	}
}

func postgresArrays(d database) {
	c := newCells(d)
	d.exec("CREATE TYPE mood AS ENUM ('so so')")
	d.exec("CREATE DOMAIN price AS numeric(6,2)")
	trip(c, "text[]", "v[2] = 'NULL' AND cardinality(v) = 5", []string{"", "NULL", `a,"b"\{}`, " ü\t\n", `\N`}, []string{}, nil)
	trip(c, "mood[]", "", []string{"so so"})
	trip(c, "bigint[]", "v[2] IS NULL", []flint.Optional[int64]{some[int64](math.MinInt64), {}})
	trip(c, "integer[][]", "v[2][1] = 4", [][]int32{{1, 2, 3}, {4, 5, 6}}, [][]int32{})
	trip(c, "float8[]", "", []float64{0.1 + 0.2, math.Inf(-1), math.NaN()})
	trip(c, "boolean[]", "v[1]", []bool{true, false})
	trip(c, "bytea[]", "length(v[1]) = 2", [][]byte{{0, '\\'}, {}, nil})
	trip(c, "price[]", "v[1] = 1.5", []decimal.Decimal{dec("1.5")})
	trip(c, "money[]", "", []decimal.Decimal{dec("1234.5")})
	trip(c, "date[]", "v[1] = '2026-03-05'", []civil.Date{day})
	trip(c, "timestamp[]", "v[1] = '2026-03-01 10:00:00.123456'", []time.Time{instant})
	trip(c, "timestamptz[]", "", []time.Time{instant, {}, instant.AddDate(-2100, 0, 0)})
	trip(c, "interval[]", "v[1] = '1.5 seconds'", []time.Duration{1500 * time.Millisecond, -30 * time.Hour})
	trip(c, "uuid[]", "", [][16]byte{someID})
	trip(c, "jsonb[]", "v[1]->>'Street' = 'High'", []address{{Street: "High"}})

	refusesValue(c, "price[]", "would be rounded", []decimal.Decimal{dec("1.005")})
	refusesValue(c, "numeric(6,2)[]", "would be rounded", []decimal.Decimal{dec("1.005")})
	refusesValue(c, "integer[]", "column v", [][]int32{{1, 2}, {3}})
	refusesValue(c, "integer[]", "empty slice", [][]int32{{}})
	refusesType[[]string](c, "box[]")
	refusesType[[]string](c, "integer")
	refusesToRead[[]string](c, "text[]", "'{a,NULL}'", "flint.Optional")
	refusesToRead[[]string](c, "text[]", "'{{a}}'", "2 dimensions")
}

// everyPostgresType takes the list of types from the server, so that none is forgotten.
func everyPostgresType(d database) {
	samples := map[string]string{
		"bit": "1", "bool": "true", "box": "(1,1),(0,0)", "bpchar": "a ", "bytea": `\x`, "char": "a", "cid": "1",
		"cidr": "10.0.0.0/8", "circle": "<(0,0),0.30000000000000004>", "date": "2026-03-05T00:00:00Z",
		"datemultirange": "{[2026-03-05,2026-04-01)}", "daterange": "[2026-03-05,2026-04-01)",
		"float4": "0.5", "float8": "0.30000000000000004", "inet": "::1", "int2": "1", "int2vector": "1 2", "int4": "1",
		"int4multirange": "{[1,2)}", "int4range": "[1,2)", "int8": "1", "int8multirange": "{[1,2)}", "int8range": "[1,2)",
		"interval": "-1 years -2 mons +3 days -04:05:06", "json": `{"a":  1}`, "jsonb": `{"a": 1}`, "jsonpath": `$."a"`,
		"line": "{1,2,3}", "lseg": "[(0,0),(1,1)]", "macaddr": "08:00:2b:01:02:03", "macaddr8": "08:00:2b:01:02:03:04:05",
		"money": "$1,234.50", "name": "a", "numeric": "NaN", "nummultirange": "{[1.5,2)}", "numrange": "[1.5,2)",
		"oid": "1", "oidvector": "1 2", "path": "[(0,0),(1,1)]", "pg_lsn": "16/B374D848", "pg_snapshot": "10:20:14",
		"point": "(1,2)", "polygon": "((0,0),(1,1),(1,0))", "refcursor": "a", "regclass": "pg_class", "regcollation": `"C"`,
		"regconfig": "english", "regdictionary": "simple", "regnamespace": "public", "regoper": "||/",
		"regoperator": "+(integer,integer)", "regproc": "now", "regprocedure": "now()", "regrole": "flint", "regtype": "text",
		"text": "ü", "tid": "(0,1)", "time": "01:02:03.5", "timestamp": "2026-03-05T01:02:03.5Z", "timestamptz": "infinity",
		"timetz": "01:02:03+05:30", "tsmultirange": `{["2026-03-05 01:02:03",)}`, "tsquery": "'a' & 'b'",
		"tsrange": `["2026-03-05 01:02:03",)`, "tstzmultirange": `{["2026-03-05 01:02:03-03:30",)}`,
		"tstzrange": `["2026-03-05 01:02:03-03:30",)`, "tsvector": "'a':1", "txid_snapshot": "10:20:14", "uuid": someIDText,
		"varbit": "101", "varchar": "a ", "xid": "1", "xid8": "1", "xml": "<a>ü</a>", "aclitem": "flint=r/flint",
	}
	// The types that are left out take no input: they hold the server's own statistics and indexes.
	const all = `SELECT string_agg(typname, ' ' ORDER BY typname) FROM pg_type
		WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typname NOT LIKE '\_%'
		AND typcategory <> 'Z' AND typname <> 'gtsvector' OR typname = 'char'`
	var names string
	proctest.Must(d, d.pool.QueryRow(all).Scan(&names))
	for name := range strings.FieldsSeq(names) {
		if samples[name] == "" {
			d.Errorf("the type %s has no sample", name)
		}
	}
	c := newCells(d)
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(samples)), textsInRow) {
		textsTrip(c, chunk, samples)
	}
	d.exec("CREATE TYPE pair AS (a integer, b text)")
	d.exec("CREATE EXTENSION hstore")
	trip(c, "pair", "(v).b = 'x y'", `(1,"x y")`)
	trip(c, "hstore", "v->'a' = 'b'", `"a"=>"b"`)
	trip(c, "box[]", "cardinality(v) = 2", "{(1,1),(0,0);(2,2),(0,0)}")
}

// texts lets one load try many types.
type texts struct {
	ID                                               int64
	V0, V1, V2, V3, V4, V5, V6, V7, V8, V9, V10, V11 string
}

const textsInRow = 12

// textsTrip is trip for the samples of up to textsInRow types.
func textsTrip(c cells, types []string, samples map[string]string) {
	var want texts
	definitions := []string{"text"} // of the column v, which has no field
	for i := range textsInRow {
		name := types[i%len(types)]
		definitions = append(definitions, fmt.Sprintf(`v%d pg_catalog."%s"`, i, name))
		reflect.ValueOf(&want).Elem().Field(1 + i).SetString(samples[name])
	}
	c.create(strings.Join(definitions, ", "))
	one := func(id int64) flint.RDD[texts] {
		row := want
		row.ID = id
		return flint.Parallelize(c.sc, []texts{row}, flint.Partitions(1))
	}
	proctest.Must(c, sqlsink.Insert(c.Context(), one(1), c.Database, "cells", "insert"))
	proctest.Must(c, sqlsink.Upsert(c.Context(), one(2), c.Database, "cells", "upsert", "id"))
	got, err := sqlsink.Query[texts](c.sc, c.Database, "SELECT * FROM cells", "id", flint.Partitions(1)).Collect(c.Context())
	for i := range got {
		got[i].ID = 0
	}
	if err != nil || !slices.Equal(got, []texts{want, want}) {
		c.Errorf("%v: got %v, want twice %v: %v", types, got, want, err)
	}
}

// idleTransactions has a task compute for longer than the server lets a transaction be idle.
func idleTransactions(d database) {
	strict := d.Database
	strict.Source += "&idle_in_transaction_session_timeout=500"
	rows := numbers(d.local(), rowCount, nil).Coalesce(1)
	d.hasEachOnce(sqlsink.Exec(d.Context(), rows, strict, "load", func(ctx context.Context, tx *sql.Tx, rows iter.Seq[number]) error {
		time.Sleep(time.Second)
		return addNumbers(ctx, tx, "numbers", rows)
	}))
}

func latin1(d database) {
	c := newCells(d)
	trip(c, "text", "length(v) = 6 AND ascii(substr(v, 2)) = 252", "Müller")
	refusesValue(c, "text", "LATIN1", "a", "€")

	// The test's own session is in LATIN1, as the first release's was. It finds the id that Flint stores, so Flint
	// finds the ids which that release stored.
	for range 2 {
		d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(c.sc, rowCount, nil), d.Database, "numbers", "März €"))
	}
	d.finds(partitions, "flint_transactions WHERE load_id = 'März €'")
}

// behindPgBouncer runs each transaction in another session of the server, and checks that nothing is left in them.
func behindPgBouncer(d database) {
	pooled := d
	pooled.Source = servers.PgBouncer(d, d.Source)
	for name, test := range map[string]func(database){
		"LATIN1": latin1, "upsert": upsert, "own statements": ownStatements, "a changed load": changedLoad,
		"money, dates and nulls": moneyDatesAndNulls,
	} {
		pooled.run(name, test)
	}
	trip(newCells(pooled), "interval[]", "", []time.Duration{-30 * time.Hour})

	other := open(d.T, sqlsink.Database{Driver: "pgx", Source: pooled.Source + "&default_query_exec_mode=exec"})
	for range 3 {
		other.finds(0, "pg_prepared_statements")
		other.finds(0, "pg_settings WHERE source = 'session' AND setting <> reset_val")
	}
}

func views(d database) {
	d.exec("CREATE VIEW positive AS SELECT n FROM numbers WHERE n >= 0 WITH CHECK OPTION")
	defer d.exec("DROP VIEW positive")
	sc := d.local()
	d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(sc, rowCount, nil), d.Database, "positive", "load"))
	d.fails(sqlsink.Insert(d.Context(), flint.Parallelize(sc, []number{{-1}}), d.Database, "positive", "bad"), "check option")
	d.hasEachOnce(nil)
}

func rowLevelSecurity(d database, tenant sqlsink.Database) {
	d.exec("ALTER TABLE numbers ENABLE ROW LEVEL SECURITY")
	d.exec("CREATE POLICY positive ON numbers USING (n >= 0)")
	sc := d.context("local", map[string]string{})
	d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(sc, rowCount, nil), tenant, "numbers", "load"))
	d.fails(sqlsink.Insert(d.Context(), flint.Parallelize(sc, []number{{-1}}), tenant, "numbers", "bad"), "row-level security policy")
	d.hasEachOnce(nil)
}
