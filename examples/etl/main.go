// Command etl loads a CSV of orders into a database, each row once however often it is run, and lists the bad rows.
//
//	etl [-db DATABASE] [-load ID] [CSV]
//
// DATABASE is a SQLite file or a postgres:// URL. With no CSV it loads a built-in sample.
package main

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite"

	"github.com/flint/flint"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/sqlsink"
)

//go:embed orders.csv
var sample []byte

type order struct {
	OrderID  int64
	Customer string
	Placed   time.Time
	Cents    int64
	Note     *string
}

const createTable = `CREATE TABLE IF NOT EXISTS orders (order_id BIGINT, customer TEXT, placed TIMESTAMP WITH TIME ZONE, cents BIGINT, note TEXT)`

func main() {
	log.SetFlags(0)
	database := flag.String("db", "orders.db", "a SQLite file, or a postgres:// URL")
	load := flag.String("load", "", "the load's id (default the CSV's name)")
	if flag.Parse(); flag.NArg() > 1 {
		log.Fatal("usage: etl [-db DATABASE] [-load ID] [CSV]")
	}
	if err := run(context.Background(), *database, *load, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, database, load, path string) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()
	if path == "" {
		folder, err := os.MkdirTemp("", "etl")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		path = filepath.Join(folder, "orders.csv")
		if err := os.WriteFile(path, sample, 0o600); err != nil {
			return err
		}
	}
	target := sqlsink.Database{Driver: "pgx", Source: database}
	if !strings.HasPrefix(database, "postgres") || !strings.Contains(database, "://") {
		target.Driver = "sqlite"
	}
	db, err := sql.Open(target.Driver, target.Source)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, createTable); err != nil {
		return err
	}

	orders, bad := csv.ReadKeepingBad[order](sc, path)
	if err := sqlsink.Insert(ctx, orders, target, "orders", cmp.Or(load, filepath.Base(path))); err != nil {
		return err
	}
	for row, err := range bad.Stream(ctx) {
		if err != nil {
			return err
		}
		fmt.Printf("set aside line %d: %s %q: %s\n", row.Line, row.Column, row.Value, row.Reason)
	}
	var count, cents int64
	if err := db.QueryRowContext(ctx, "SELECT COUNT(*), COALESCE(SUM(cents), 0) FROM orders").Scan(&count, &cents); err != nil {
		return err
	}
	fmt.Printf("the table has %d orders, of %d cents\n", count, cents)
	return nil
}
