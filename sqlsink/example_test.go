package sqlsink_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"

	"github.com/flint/flint"
	"github.com/flint/flint/sqlsink"
)

// The second load changes one row and adds another.
func ExampleUpsert() {
	type stock struct {
		ID    int
		Count int
	}
	ctx := context.Background()
	sc, err := flint.NewContext(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer sc.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	db := sqlsink.Database{Driver: "sqlite", Source: dir + "/shop.db"}
	pool, _ := sql.Open(db.Driver, db.Source)
	defer pool.Close()
	_, _ = pool.Exec("CREATE TABLE stock (id INTEGER PRIMARY KEY, count INTEGER)") // the loads would tell of a failure

	fmt.Println(sqlsink.Upsert(ctx, flint.Parallelize(sc, []stock{{1, 10}, {2, 20}}), db, "stock", "monday", "id"))
	fmt.Println(sqlsink.Upsert(ctx, flint.Parallelize(sc, []stock{{2, 25}, {3, 30}}), db, "stock", "tuesday", "id"))
	fmt.Println(sqlsink.Query[stock](sc, db, "SELECT * FROM stock", "id").Collect(ctx))
	// Output:
	// <nil>
	// <nil>
	// [{1 10} {2 25} {3 30}] <nil>
}

// A load that runs twice adds its rows once.
func Example() {
	type city struct {
		ID   int
		Name string
	}
	ctx := context.Background()
	sc, err := flint.NewContext(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer sc.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	db := sqlsink.Database{Driver: "sqlite", Source: dir + "/atlas.db"}
	pool, _ := sql.Open(db.Driver, db.Source)
	defer pool.Close()
	_, err = pool.Exec("CREATE TABLE cities (id INTEGER, name TEXT)")

	cities := flint.Parallelize(sc, []city{{1, "Lima"}, {2, "Nelson"}})
	fmt.Println(err, sqlsink.Insert(ctx, cities, db, "cities", "first"), sqlsink.Insert(ctx, cities, db, "cities", "first"))
	fmt.Println(sqlsink.Query[city](sc, db, "SELECT * FROM cities", "id").Collect(ctx))
	// Output:
	// <nil> <nil> <nil>
	// [{1 Lima} {2 Nelson}] <nil>
}
