// Command join sums the revenue of each country.
//
//	join IN OUT   the folder IN has orders.csv (id,customer,cents) and customers.csv (id,country),
//	              with no header lines; OUT gets country<TAB>cents lines
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/flint/flint"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: join IN OUT")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, in, out string) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()

	rows := func(name string) flint.RDD[string] {
		return sc.TextFile(filepath.Join(in, name)).Filter(func(line string) bool { return line != "" })
	}
	joined := flint.Join(flint.TryMap(rows("orders.csv"), parseOrder), flint.TryMap(rows("customers.csv"), parseCustomer))
	sales := flint.Map(joined, func(p flint.Pair[int, flint.Joined[int, string]]) flint.Pair[string, int] {
		return flint.KV(p.Value.Right, p.Value.Left)
	})
	revenue := flint.ReduceByKey(sales, func(a, b int) int { return a + b })
	return flint.Map(revenue, func(p flint.Pair[string, int]) string { return p.Key + "\t" + strconv.Itoa(p.Value) }).SaveAsTextFile(ctx, out)
}

// parseOrder returns the cents under their customer.
func parseOrder(line string) (flint.Pair[int, int], error) {
	_, rest, _ := strings.Cut(line, ",")
	customerField, centsField, _ := strings.Cut(rest, ",")
	customer, customerErr := strconv.Atoi(customerField)
	cents, centsErr := strconv.Atoi(centsField)
	if customerErr != nil || centsErr != nil {
		return flint.Pair[int, int]{}, flint.Permanent(fmt.Errorf("orders.csv: the line %.80q is not id,customer,cents, as in 1,7,250", line))
	}
	return flint.KV(customer, cents), nil
}

// parseCustomer returns the country under its customer.
func parseCustomer(line string) (flint.Pair[int, string], error) {
	idField, country, found := strings.Cut(line, ",")
	id, err := strconv.Atoi(idField)
	if err != nil || !found {
		return flint.Pair[int, string]{}, flint.Permanent(fmt.Errorf("customers.csv: the line %.80q is not id,country, as in 7,NZ", line))
	}
	return flint.KV(id, country), nil
}
