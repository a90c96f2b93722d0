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
