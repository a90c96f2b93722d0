package sqlsink_test

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/decimal"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/sqlsink"
)

type account struct {
	ID    flint.Optional[int64]
	Email string
	Score int64
}

func newAccount(id int64, email string, score int64) account {
	return account{flint.Optional[int64]{Value: id, Present: true}, email, score}
}

func (d database) makeAccounts(constraints string) {
	d.exec("DROP TABLE numbers")
	d.exec("CREATE TABLE numbers (id BIGINT, email VARCHAR(40), score BIGINT, note VARCHAR(9) DEFAULT 'new'" + constraints + ")")
}

// emailOf gives each id its own address, in an order that is unlike the ids'.
func emailOf(id int64) string { return fmt.Sprint("to ", id*7919%10007) }

// accounts has the ids below rowCount that are multiples of step.
func accounts(rows flint.RDD[number], step, score int64) flint.RDD[account] {
	chosen := rows.Filter(func(row number) bool { return row.N%step == 0 })
	return flint.Map(chosen, func(row number) account { return newAccount(row.N, emailOf(row.N), score) })
}

func upsert(d database) {
	d.makeAccounts(", PRIMARY KEY (id)")
	// With one attempt for each task, a deadlock between partitions would fail the job.
	rows := numbers(d.context("local[4]", map[string]string{"spark.task.maxFailures": "1"}), rowCount, nil)
	first := accounts(rows, 2, 1)
	proctest.Must(d, sqlsink.Upsert(d.Context(), first, d.Database, "numbers", "first", "id"))
	d.exec("UPDATE numbers SET note = 'old'")

	second := accounts(rows, 1, 2)
	proctest.Must(d, sqlsink.Upsert(d.Context(), second.Union(second), d.Database, "numbers", "second", "ID"))
	proctest.Must(d, sqlsink.Upsert(d.Context(), first, d.Database, "numbers", "first", "id"))
	d.finds(rowCount, "numbers")
	d.finds(rowCount/2, "numbers WHERE score = 2 AND note = 'old' AND id % 2 = 0")
	d.finds(rowCount/2, "numbers WHERE score = 2 AND note = 'new' AND id % 2 = 1")

	for _, err := range []error{
		sqlsink.Upsert(d.Context(), accounts(rows, 2, 3), d.Database, "numbers", "first", "id"),
		sqlsink.Insert(d.Context(), first, d.Database, "numbers", "first"),
	} {
		if !errors.Is(err, sqlsink.ErrChanged) {
			d.Errorf("got %v", err)
		}
	}

	type onlyKey struct{ ID int64 }
	keys := flint.Parallelize(d.local(), []onlyKey{{0}, {-1}})
	proctest.Must(d, sqlsink.Upsert(d.Context(), keys, d.Database, "numbers", "keys", "id"))
	d.finds(rowCount, "numbers WHERE score = 2")
	d.finds(1, "numbers WHERE id = -1 AND score IS NULL")
}

// upsertWithKilledExecutors loses an executor while the rows are shuffled.
func upsertWithKilledExecutors(d database) {
	d.makeAccounts(", PRIMARY KEY (id)")
	d.exec("INSERT INTO numbers (id, score) VALUES (7, 0)")
	rows := numbers(d.cluster(map[string]string{}), rowCount, func(tc *flint.TaskContext) {
		if tc.Attempt() == 0 && tc.Partition() == partitions-1 {
			die()
		}
	})
	proctest.Must(d, sqlsink.Upsert(d.Context(), accounts(rows, 1, 5), d.Database, "numbers", "load", "id"))
	d.finds(rowCount, "numbers")
	d.finds(rowCount, "numbers WHERE score = 5")
}

func upsertMistakes(d database) {
	d.makeAccounts(", UNIQUE (id), UNIQUE (email, score)")
	sc := d.local()
	good := accounts(numbers(sc, 100, nil), 1, 1)
	try := func(rows flint.RDD[account], key ...string) error {
		return sqlsink.Upsert(d.Context(), rows, d.Database, "numbers", "load", key...)
	}
	with := func(row account) flint.RDD[account] { return good.Union(flint.Parallelize(sc, []account{row})) }
	unread := flint.MapPartitions(good, func(*flint.TaskContext, iter.Seq[account], func(account) bool) error {
		return flint.Permanent(errors.New("the rows were computed before the table was checked"))
	})
	d.fails(try(unread), "it has no key")
	d.fails(try(unread, "emial"), "no column emial", `"Email"`)
	d.fails(try(unread, "id", "ID"), "twice")
	d.fails(try(unread, "email"), "the table numbers", "unique index on exactly (email)")
	d.fails(try(unread, "id", "score"), "unique index on exactly (id, score)")
	d.fails(try(with(newAccount(99, "other", 1)), "id"), "rows that differ have the key ID =", "99")
	d.fails(try(with(account{}), "id"), "key ID is null")

	type priced struct {
		Email time.Time
		Score decimal.Decimal
		ID    int64
	}
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	twins := flint.Parallelize(sc, []priced{
		{noon, decimal.MustParse("1"), 1},
		{noon.In(time.FixedZone("", 7200)), decimal.MustParse("1.00"), 2},
	})
	d.fails(sqlsink.Upsert(d.Context(), twins, d.Database, "numbers", "load", "score", "email"), "rows that differ")
	type dated struct {
		Email time.Time `flint:"date"`
		Score int64
		ID    int64
	}
	oneDay := flint.Parallelize(sc, []dated{{noon, 1, 1}, {noon.Add(time.Hour), 1, 2}})
	d.fails(sqlsink.Upsert(d.Context(), oneDay, d.Database, "numbers", "load", "score", "email"), "rows that differ")
	d.finds(0, "numbers")

	proctest.Must(d, try(good, "score", "email"))
	d.finds(100, "numbers")
}

func upsertAndAnotherIndex(d database) {
	d.makeAccounts(", PRIMARY KEY (id), UNIQUE (email)")
	sc := d.context("local[4]", map[string]string{"spark.task.maxFailures": "1"})
	rows := numbers(sc, rowCount, nil)
	proctest.Must(d, sqlsink.Upsert(d.Context(), accounts(rows, 2, 1), d.Database, "numbers", "even", "email"))
	proctest.Must(d, sqlsink.Upsert(d.Context(), accounts(rows, 1, 2), d.Database, "numbers", "all", "id"))

	for _, id := range []int64{-1, 6} { // a new row, and one that is there
		takesAnAddress := flint.Parallelize(sc, []account{newAccount(id, emailOf(5), 3)}, flint.Partitions(1))
		d.fails(sqlsink.Upsert(d.Context(), takesAnAddress, d.Database, "numbers", "clash", "id"), "the table numbers")
	}
	d.finds(rowCount, "numbers")
	d.finds(rowCount, "numbers WHERE score = 2")
}
