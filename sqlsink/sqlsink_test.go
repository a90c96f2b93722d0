package sqlsink_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"cloud.google.com/go/civil"
	_ "modernc.org/sqlite"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/sqlsink"
)

// doomedDriver holds the driver and source of a database, for a process that dies in the middle of a load.
const doomedDriver = "DOOMED_DRIVER"

func TestMain(m *testing.M) {
	flint.Init()
	if driver, source, found := strings.Cut(os.Getenv(doomedDriver), " "); found {
		sc, _ := flint.NewContext(context.Background(), flint.NewConf().SetMaster("local[1]"))
		panic(sqlsink.Insert(context.Background(), numbers(sc, rowCount, func(tc *flint.TaskContext) {
			if tc.Partition() == 2 {
				die()
			}
		}), sqlsink.Database{Driver: driver, Source: source}, "numbers", "doomed"))
	}
	flinttest.Main(m)
}

func die() {
	_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	select {}
}

const rowCount, partitions = 8000, 4

type number struct{ N int64 }

// numbers calls atEnd when a partition's rows have all been taken.
func numbers(sc *flint.Context, n int64, atEnd func(*flint.TaskContext)) flint.RDD[number] {
	return flint.MapPartitions(sc.Range(0, n, 1, flint.Partitions(partitions)), func(tc *flint.TaskContext, in iter.Seq[int64], yield func(number) bool) error {
		for i := range in {
			yield(number{i})
		}
		if atEnd != nil {
			atEnd(tc)
		}
		return nil
	})
}

type database struct {
	*testing.T
	sqlsink.Database
	pool *sql.DB
}

func (d database) exec(statement string) {
	d.Helper()
	_, err := d.pool.Exec(statement)
	proctest.Must(d, err)
}

func (d database) count() (rows, distinct int) {
	proctest.Must(d, d.pool.QueryRow("SELECT COUNT(*), COUNT(DISTINCT n) FROM numbers").Scan(&rows, &distinct))
	return rows, distinct
}

func (d database) hasEachOnce(err error) {
	d.Helper()
	if rows, distinct := d.count(); err != nil || rows != rowCount || distinct != rowCount {
		d.Errorf("the table has %d rows, of which %d differ: %v", rows, distinct, err)
	}
}

func (d database) context(master string, settings map[string]string) *flint.Context {
	settings["spark.log.level"] = "ERROR"
	return flinttest.NewContext(d, master, settings)
}

func (d database) local() *flint.Context { return d.context("local[2]", map[string]string{}) }

func (d database) cluster(settings map[string]string) *flint.Context {
	return d.context("local-cluster[2,1,256]", settings)
}

func TestSQLite(t *testing.T) {
	suite(t, sqlsink.Database{Driver: "sqlite", Source: filepath.Join(t.TempDir(), "db")})
}

func open(t *testing.T, db sqlsink.Database) database {
	source := db.Source
	if db.Driver == "sqlite" {
		// The killed tasks of a job that has ended may hold the file for a moment more.
		source += "?_pragma=busy_timeout(60000)"
	}
	pool, err := sql.Open(db.Driver, source)
	proctest.Must(t, err)
	t.Cleanup(func() { pool.Close() })
	return database{t, db, pool}
}

// fresh drops what an earlier test has left, and makes the table numbers.
func (d database) fresh() {
	d.exec("DROP TABLE IF EXISTS numbers")
	d.exec("DROP TABLE IF EXISTS flint_transactions")
	d.exec("CREATE TABLE numbers (n BIGINT NOT NULL)")
}

// run runs a test with a fresh database.
func (d database) run(name string, test func(database)) {
	d.Run(name, func(t *testing.T) {
		d.T = t
		d.fresh()
		test(d)
	})
}

// fails checks that an error has come at the first try, and mentions each of some texts.
func (d database) fails(err error, mentions ...string) {
	d.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "4 times") {
			d.Errorf("got %v; want an error at the first try that mentions %q", err, mention)
		}
	}
}

// finds checks the number of rows that follow a FROM.
func (d database) finds(want int, from string) {
	d.Helper()
	var got int
	if err := d.pool.QueryRow("SELECT COUNT(*) FROM " + from).Scan(&got); err != nil || got != want {
		d.Errorf("%s has %d rows, want %d: %v", from, got, want, err)
	}
}

func suite(t *testing.T, db sqlsink.Database) {
	d := open(t, db)
	for name, test := range map[string]func(database){
		"plain inserts double rows": plainInserts, "killed executors": killedExecutors, "speculation": speculation, "a killed driver": killedDriver,
		"a changed load": changedLoad, "own statements": ownStatements, "values": values, "text as bytes": textAsBytes, "a query into its own database": ownDatabase,
		"money, dates and nulls": moneyDatesAndNulls, "mistakes": mistakes, "markers of version 1": storedMarkers,
		"upsert": upsert, "upsert with killed executors": upsertWithKilledExecutors, "upsert's mistakes": upsertMistakes,
		"upsert and another unique index": upsertAndAnotherIndex, "lost commits": lostCommits,
	} {
		d.run(name, test)
	}
}

func plainInserts(d database) {
	db := d.Database
	err := numbers(d.cluster(map[string]string{}), 40, nil).Coalesce(1).ForeachPartition(d.Context(), func(tc *flint.TaskContext, rows iter.Seq[number]) error {
		pool, err := sql.Open(db.Driver, db.Source)
		if err != nil {
			return err
		}
		defer pool.Close()
		for row := range rows {
			if _, err := pool.Exec(fmt.Sprintf("INSERT INTO numbers VALUES (%d)", row.N)); err != nil {
				return err
			}
		}
		if tc.Attempt() == 0 {
			die()
		}
		return nil
	})
	if rows, distinct := d.count(); err != nil || rows != 80 || distinct != 40 {
		d.Errorf("the table has %d rows, of which %d differ: %v", rows, distinct, err)
	}
}

func killedExecutors(d database) {
	d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(d.cluster(map[string]string{}), rowCount, func(tc *flint.TaskContext) {
		if tc.Attempt() == 0 && tc.Partition() == 1 {
			die()
		}
	}), d.Database, "numbers", "load"))
}

// speculation has a task and its copy both reach their commits. SQLite's one writer would keep the copy waiting.
func speculation(d database) {
	dir, oneWriter := d.TempDir(), d.Driver == "sqlite"
	sc := d.cluster(map[string]string{"spark.speculation": "true", "spark.speculation.interval": "10ms", "spark.speculation.minTaskRuntime": "10ms"})
	rows := numbers(sc, rowCount, func(tc *flint.TaskContext) {
		if tc.Partition() == partitions-1 {
			_ = os.Mkdir(filepath.Join(dir, fmt.Sprint(tc.Attempt())), 0o700)
			for start := time.Now(); !oneWriter || time.Since(start) < time.Second; time.Sleep(time.Millisecond) {
				if arrived, _ := os.ReadDir(dir); len(arrived) > 1 {
					return
				}
			}
		}
	})
	d.hasEachOnce(sqlsink.Insert(d.Context(), rows, d.Database, "numbers", "load"))
}

func killedDriver(d database) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), doomedDriver+"="+d.Driver+" "+d.Source, "TMPDIR="+d.TempDir())
	proctest.Start(d, cmd).Ends(-1)
	if rows, _ := d.count(); rows != rowCount/2 {
		d.Errorf("the first run left %d rows", rows)
	}
	for range 2 {
		d.hasEachOnce(sqlsink.Insert(d.Context(), numbers(d.local(), rowCount, nil), d.Database, "numbers", "doomed"))
	}
}

func changedLoad(d database) {
	sc := d.local()
	rows := numbers(sc, rowCount, nil)
	d.hasEachOnce(sqlsink.Insert(d.Context(), rows, d.Database, "numbers", "load"))
	oneDiffers := flint.Map(rows, func(row number) number { return number{max(row.N, 1)} })
	for _, other := range []flint.RDD[number]{oneDiffers, rows.Coalesce(2), numbers(sc, rowCount+1, nil)} {
		if err := sqlsink.Insert(d.Context(), other, d.Database, "numbers", "load"); !errors.Is(err, sqlsink.ErrChanged) {
			d.Errorf("got %v", err)
		}
	}
	d.hasEachOnce(nil)
	for before, want := range []int64{0, partitions} {
		if got, err := sqlsink.Prune(d.Context(), d.Database, time.Now().Add(time.Duration(2*before-1)*time.Hour)); got != want || err != nil {
			d.Errorf("pruned %d markers, want %d: %v", got, want, err)
		}
	}
	d.exec("DELETE FROM numbers")
	d.hasEachOnce(sqlsink.Insert(d.Context(), rows.Coalesce(2), d.Database, "numbers", "load"))
}

func ownStatements(d database) {
	once := filepath.Join(d.TempDir(), "once")
	d.exec("INSERT INTO numbers VALUES (0)")
	for range 2 {
		proctest.Must(d, sqlsink.Exec(d.Context(), numbers(d.local(), rowCount, nil), d.Database, "count", func(ctx context.Context, tx *sql.Tx, rows iter.Seq[number]) error {
			n := 0
			for range rows {
				n++
			}
			_, err := tx.ExecContext(ctx, fmt.Sprint("UPDATE numbers SET n = n + ", n))
			if os.Mkdir(once, 0o700) == nil {
				return errors.New("a first failure")
			}
			return err
		}))
	}
	var n int
	if err := d.pool.QueryRow("SELECT n FROM numbers").Scan(&n); n != rowCount {
		d.Errorf("got %d, %v", n, err)
	}
}

func values(d database) {
	type row struct {
		RowID *int64
		Text  string `db:"the \"text\"; --"`
		Raw   []byte
		At    time.Time
		Ratio float64
		OK    bool
	}
	types := map[string][]any{"pgx": {`"the ""text""; --"`, ", raw BYTEA", "TIMESTAMPTZ"}, "mysql": {"`the \"text\"; --`", "CHARACTER SET utf8mb4, raw BLOB", "DATETIME(6)"}, "sqlite": {"`the \"text\"; --`", ", raw BLOB", "TIMESTAMP"}}
	d.exec("DROP TABLE numbers")
	d.exec(fmt.Sprintf("CREATE TABLE numbers (row_id BIGINT, %s TEXT %s, at %s, ratio DOUBLE PRECISION, ok BOOLEAN)", types[d.Driver]...))
	at := time.Date(2024, 3, 5, 1, 2, 3, 4000, time.UTC)
	want := []row{{nil, `'); DROP TABLE numbers; \N` + "\t\r\n😀", []byte{0, '\\'}, at, 1e-300, true}, {new(int64(-1 << 63)), "", nil, at, 0.1, false}, {new(int64(1<<63 - 1)), `\.`, nil, at, 0, false}}
	sc := d.local()
	proctest.Must(d, sqlsink.Insert(d.Context(), flint.Parallelize(sc, want, flint.Partitions(1)), d.Database, "numbers", "values"))
	for _, n := range []int{1, 2, 7} {
		got, err := sqlsink.Query[row](sc, d.Database, "SELECT * FROM numbers;", "row_id", flint.Partitions(n)).Collect(d.Context())
		for i := range got {
			got[i].At = got[i].At.UTC()
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			d.Errorf("in %d partitions got %v, %v", n, got, err)
		}
	}
}

func moneyDatesAndNulls(d database) {
	type row struct {
		ID    int64
		Price flint.Optional[decimal.Decimal]
		Cents *int64 `flint:"scale(2)"`
		Day   civil.Date
		Note  flint.Optional[string]
	}
	price := "DECIMAL(30,2)"
	if d.Driver == "sqlite" { // which would keep a DECIMAL as a float
		price = "TEXT"
	}
	d.exec("DROP TABLE numbers")
	d.exec("CREATE TABLE numbers (id BIGINT, price " + price + ", cents DECIMAL(12,2), day DATE, note TEXT)")
	want := []row{
		{ID: 1, Day: civil.Date{Year: 1969, Month: 12, Day: 31}, Cents: new(int64(-1250)), Note: flint.Optional[string]{Present: true}},
		{ID: 2, Day: civil.Date{Year: 2026, Month: 3, Day: 5}},
	}
	want[0].Price = flint.Optional[decimal.Decimal]{Value: decimal.MustParse("1234567890123456789012345.60"), Present: true}
	sc := d.local()
	proctest.Must(d, sqlsink.Insert(d.Context(), flint.Parallelize(sc, want, flint.Partitions(1)), d.Database, "numbers", "money"))
	got, err := sqlsink.Query[row](sc, d.Database, "SELECT * FROM numbers", "id").Collect(d.Context())
	if err != nil || !reflect.DeepEqual(got, want) {
		d.Errorf("got %v, %v", got, err)
	}
	var matching int
	err = d.pool.QueryRow("SELECT COUNT(*) FROM numbers WHERE cents = -12.5 AND day = '1969-12-31'").Scan(&matching)
	if err != nil || matching != 1 {
		d.Errorf("the database finds %d rows, %v", matching, err)
	}
}

// textAsBytes gives a column of text what many a driver.Valuer returns.
func textAsBytes(d database) {
	type row struct{ Note []byte }
	const want = `{"a": "\\ é"}`
	d.exec("DROP TABLE numbers")
	d.exec("CREATE TABLE numbers (note TEXT)")
	proctest.Must(d, sqlsink.Insert(d.Context(), flint.Parallelize(d.local(), []row{{[]byte(want)}}), d.Database, "numbers", "load"))
	var got string
	if err := d.pool.QueryRow("SELECT note FROM numbers").Scan(&got); got != want {
		d.Errorf("got %q, %v", got, err)
	}
}

func ownDatabase(d database) {
	sc := d.local()
	d.exec("DROP TABLE IF EXISTS staged")
	d.exec("CREATE TABLE staged (n BIGINT NOT NULL)")
	proctest.Must(d, sqlsink.Insert(d.Context(), numbers(sc, rowCount, nil), d.Database, "staged", "staging"))
	load := func() error {
		return sqlsink.Insert(d.Context(), sqlsink.Query[number](sc, d.Database, "SELECT n FROM staged", "n"), d.Database, "numbers", "load")
	}
	if d.Driver == "sqlite" {
		if err := load(); err == nil || !strings.Contains(err.Error(), "journal_mode") {
			d.Fatalf("got %v", err)
		}
		// A change of journal does not wait for a writer, so the failed job's other tasks must have ended.
		proctest.Must(d, sc.Close())
		sc = d.local()
		d.exec("PRAGMA journal_mode = WAL")
		defer d.exec("PRAGMA journal_mode = DELETE")
	}
	d.hasEachOnce(load())
}

// SQLite would compare such keys as text, and so put a row in several ranges.
func TestAKeyOfDigitsInTextIsRefused(t *testing.T) {
	db := sqlsink.Database{Driver: "sqlite", Source: filepath.Join(t.TempDir(), "db")}
	pool, err := sql.Open(db.Driver, db.Source)
	proctest.Must(t, err)
	defer pool.Close()
	d := database{t, db, pool}
	d.exec("CREATE TABLE numbers (n TEXT)")
	d.exec("INSERT INTO numbers VALUES (1), (5), (100), (99), (250)")
	if n, err := sqlsink.Query[number](d.local(), db, "SELECT n FROM numbers", "n", flint.Partitions(20)).Count(t.Context()); err == nil || !strings.Contains(err.Error(), "whole numbers") {
		t.Errorf("got %d of 5 rows, %v", n, err)
	}
}

func mistakes(d database) {
	sc := d.local()
	rows := numbers(sc, 4, nil)
	_, queryErr := sqlsink.Query[number](sc, d.Database, "SELECT n FROM numbers", "id").Count(d.Context())
	for mention, err := range map[string]error{
		"the table absent":  sqlsink.Insert(d.Context(), rows, d.Database, "absent", "a"),
		"no column Other":   sqlsink.Insert(d.Context(), flint.Map(rows, func(number) (r struct{ Other int }) { return r }), d.Database, "numbers", "b"),
		"the table numbers": sqlsink.Insert(d.Context(), flint.Map(rows, func(number) (r struct{ N *int }) { return r }), d.Database, "numbers", "c"),
		"the load's id":     sqlsink.Insert(d.Context(), rows, d.Database, "numbers", ""),
		"no column id":      queryErr,
	} {
		d.fails(err, mention)
	}
}

// lostCommits has the database forget a partition, as after a failover to a replica that lags.
func lostCommits(d database) {
	db := d.Database
	forgetful := numbers(d.context("local[1]", map[string]string{}), rowCount, nil)
	err := sqlsink.Exec(d.Context(), forgetful, db, "load", func(ctx context.Context, tx *sql.Tx, rows iter.Seq[number]) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM flint_transactions WHERE part = 0")
		return err
	})
	d.fails(err, "has lost 1 of the 4 partitions")
}

func storedMarkers(d database) {
	statements, err := os.ReadFile("testdata/markers-v1.sql")
	proctest.Must(d, err)
	for statement := range strings.Lines(string(statements)) {
		d.exec(statement)
	}
	rows := numbers(d.local(), rowCount, nil)
	err = sqlsink.Insert(d.Context(), rows, d.Database, "numbers", "stored")
	if added, _ := d.count(); err != nil || added != rowCount/partitions {
		d.Errorf("%d rows were added; want those of the one partition with no marker: %v", added, err)
	}
	d.exec("UPDATE flint_transactions SET version = 99")
	if err := sqlsink.Insert(d.Context(), rows, d.Database, "numbers", "stored"); err == nil || !strings.Contains(err.Error(), "version 99") {
		d.Errorf("got %v", err)
	}
}
