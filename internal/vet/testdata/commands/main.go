// A program with subcommands hands over in each of them.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/flint/flint"
)

var limit, late int

func job() {
	sc, _ := flint.NewContext(context.Background(), nil)
	sc.TextFile("in").Filter(func(s string) bool { return len(s) < limit+late })
}

func first() {
	limit = 1
	job()
}

func second() {
	limit = 2
	job()
}

// report changes limit late, but none of its tasks reads it.
func report() {
	flint.Init()
	limit = 3
}

func main() {
	switch os.Args[1] {
	case "first":
		first()
	case "second":
		second()
	case "table":
		map[string]func(){"first": first, "second": second, "report": report}[os.Args[2]]()
	case "ifs":
		if os.Args[2] == "report" {
			report()
			return
		}
		second()
	default:
		root := &cobra.Command{Run: func(*cobra.Command, []string) { first() }}
		root.Flags().IntVar(&limit, "limit", 0, "")
		root.AddCommand(&cobra.Command{Run: func(*cobra.Command, []string) { report() }})
		root.AddCommand(&cobra.Command{Run: func(*cobra.Command, []string) {
			flint.Init()
			late = 1 // want `variable late at`
			job()
		}})
		_ = root.Execute()
	}
}
