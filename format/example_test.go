package format_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/format/parquet"
)

// A CSV file with a title, semicolons and one bad row goes through Parquet into JSON Lines.
func Example() {
	type city struct {
		Name, Country string
		People        int
	}
	ctx := context.Background()
	sc, err := flint.NewContext(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer sc.Close()
	out, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(out)

	cities, bad := csv.ReadKeepingBad[city](sc, "testdata/cities.csv")
	row, _ := bad.First(ctx)
	fmt.Println(row.Line, row.Column, row.Value)

	fmt.Println(parquet.Save(ctx, cities, out+"/parquet", format.FolderColumns("Country")))
	fmt.Println(jsonl.Save(ctx, parquet.Read[city](sc, out+"/parquet"), out+"/json"))
	fmt.Println(jsonl.Read[city](sc, out+"/json").TakeOrdered(ctx, 9))
	// Output:
	// 5 People many
	// <nil>
	// <nil>
	// [{Lima PE 10000000} {Nelson NZ 50000}] <nil>
}
