// Command daily takes the files of JSON Lines that are new in a folder into an Iceberg table by day. An event that
// comes twice is kept once, a late one goes to its own day, and a bad row is set aside. The program may be killed at
// any moment and run again.
//
//	daily [INBOX OUT]
//
// The table is OUT/events, and the bad rows are in OUT/rejected. With no arguments it works on a built-in sample.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/jsonl"
	"github.com/flint/flint/iceberg"
)

//go:embed inbox
var sample embed.FS

type event struct {
	ID     int64     `iceberg:"id"`
	At     time.Time `iceberg:"at"`
	User   string    `iceberg:"user"`
	Action string    `iceberg:"action"`
}

func (e event) day() string { return e.At.UTC().Format(time.DateOnly) }

func main() {
	log.SetFlags(0)
	if len(os.Args) != 1 && len(os.Args) != 3 {
		log.Fatal("usage: daily [INBOX OUT]")
	}
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	sc, err := flint.NewContext(ctx, flint.NewConf())
	if err != nil {
		return err
	}
	defer sc.Close()
	if len(args) == 0 {
		folder, err := os.MkdirTemp("", "daily")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if err := os.CopyFS(folder, sample); err != nil {
			return err
		}
		args = []string{folder + "/inbox", folder + "/out"}
	}
	j := job{sc: sc, table: iceberg.InFolder(sc, args[1]+"/events"), rejected: args[1] + "/rejected"}
	if err := iceberg.Create[event](ctx, j.table, iceberg.PartitionBy("day(at)")); err != nil {
		return err
	}
	if err := j.takeNewFiles(ctx, args[0]); err != nil {
		return err
	}
	return j.report(ctx)
}

type job struct {
	sc       *flint.Context
	table    iceberg.Table
	rejected string
}

// takeNewFiles makes a load of each file, under its name. So the table itself knows which files it has.
func (j job) takeNewFiles(ctx context.Context, inbox string) error {
	taken, err := j.table.Loads(ctx)
	if err != nil {
		return err
	}
	files, err := j.sc.Files().List(ctx, inbox+"/*.jsonl")
	if err != nil {
		return err
	}
	for _, file := range files {
		name := path.Base(file.Path)
		if _, found := slices.BinarySearch(taken, name); found {
			continue
		}
		if err := j.take(ctx, file.Path, name); err != nil {
			return err
		}
		fmt.Println("took", name)
	}
	return nil
}

func (j job) take(ctx context.Context, file, loadID string) error {
	events, bad := jsonl.ReadKeepingBad[event](j.sc, file)
	// The bad rows go first. If the program dies after that, the file is still new, and this save adds nothing again.
	if err := jsonl.Save(ctx, bad, j.rejected, flint.Append(loadID)); err != nil {
		return err
	}
	days, err := flint.Distinct(flint.Map(events, event.day)).Collect(ctx)
	if err != nil {
		return err
	}
	fresh := flint.ReduceByKey(flint.KeyBy(events, id), earlier)
	if len(days) > 0 {
		// Only the days from the file's earliest on can have its events already.
		known := iceberg.Read[event](j.table, format.Where("at", ">=", slices.Min(days)))
		fresh = flint.SubtractByKey(fresh, flint.KeyBy(known, id))
	}
	return iceberg.Append(ctx, flint.Values(fresh), j.table, loadID)
}

func id(e event) int64 { return e.ID }

func earlier(a, b event) event {
	if b.At.Before(a.At) {
		return b
	}
	return a
}

func (j job) report(ctx context.Context) error {
	counts, err := flint.CountByValue(ctx, flint.Map(iceberg.Read[event](j.table), event.day))
	if err != nil {
		return err
	}
	for _, day := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%s has %d events\n", day, counts[day])
	}
	return nil
}
