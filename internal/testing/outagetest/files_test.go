//go:build integration

package outagetest

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/flint/flint"
	"github.com/flint/flint/format"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/iceberg"
)

var byDay = format.FolderColumns("Day")

var fileKinds = []kind{
	{
		name: "Save", after: newRows,
		prepare: nothing, run: plainSave, read: readFolder, allowsPart: unmarkedPart(nil), confirm: hasSuccess,
	},
	{
		name: "Overwrite", before: oldRows, after: newRows,
		prepare: saveOld, read: readOverwritten, allowsPart: unmarkedPart(oldRows), confirm: hasSuccess,
		run: func(j *job) error { return j.save(j.input, flint.Overwrite()) },
	},
	{
		name: "Append", before: oldRows, after: bothRows,
		prepare: saveOld, read: readFolder, confirm: hasSuccess,
		run: func(j *job) error { return j.save(j.input, flint.Append(j.name)) },
	},
	{
		name: "ReplaceFolders", before: oldRows, after: replacedDays,
		prepare: saveOld, read: readFolder, confirm: hasSuccess,
		run: func(j *job) error { return j.save(j.input, format.ReplaceFolders()) },
	},
	{
		name: "ReplaceInput", before: oldRows, after: bothRows,
		prepare: saveOld, read: readFolder, confirm: hasSuccess,
		run: func(j *job) error {
			merged := parquet.Read[row](j.lane.sc, j.folder()).Union(j.input)
			return j.save(merged, flint.ReplaceInput(), flint.LoadID(j.name))
		},
	},
	{
		name: "Checkpoint", after: newRows,
		prepare: nothing, run: checkpoint, read: readCheckpoint,
	},
	{
		name: "iceberg.Append", before: oldRows, after: bothRows,
		prepare: createTable(1), read: readTable, confirm: hasHistory("append"),
		run: func(j *job) error { return iceberg.Append(j.ctx, j.input, j.table(j.lane.sc), j.name) },
	},
	{
		name: "iceberg.ReplacePartitions", before: oldRows, after: replacedDays,
		prepare: createTable(1), read: readTable, confirm: hasHistory("overwrite"),
		run: func(j *job) error { return iceberg.ReplacePartitions(j.ctx, j.input, j.table(j.lane.sc), j.name) },
	},
	{
		name: "iceberg.Compact", before: oldRows, after: oldRows,
		prepare: createTable(2), read: readTable, confirm: hasHistory("replace"),
		run: func(j *job) error { return j.table(j.lane.sc).Compact(j.ctx) },
	},
}

// folder has a parent of its own, for what a save puts beside it.
func (j *job) folder() string { return j.store.root + "/" + j.name + "/out" }

func (j *job) save(rows flint.RDD[row], opts ...flint.Option) error {
	return parquet.Save(j.ctx, rows, j.folder(), append(opts, byDay)...)
}

func (j *job) old(partitions int) flint.RDD[row] {
	return flint.Parallelize(j.store.direct, oldRows, flint.Partitions(partitions))
}

func saveOld(j *job) error { return j.save(j.old(1)) }

// plainSave overwrites in its second run only if the first run's error has told it to.
func plainSave(j *job) error {
	if j.failureSays("run it again with flint.Overwrite()") {
		return j.save(j.input, flint.Overwrite())
	}
	return j.save(j.input)
}

func readFolder(j *job) ([]row, error) { return j.readParquet(j.folder()) }

// readParquet takes a missing folder for one with no rows.
func (j *job) readParquet(folder string) ([]row, error) {
	if _, err := j.store.direct.Files().Stat(j.ctx, folder); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return parquet.Read[row](j.store.direct, folder).Collect(j.ctx)
}

var movedAside = regexp.MustCompile(`\.flint-staging-\w+\.replaced`)

// readOverwritten looks for a missing output where the job's error says that it is.
func readOverwritten(j *job) ([]row, error) {
	rows, err := readFolder(j)
	if aside := movedAside.FindString(fmt.Sprint(j.failure)); aside != "" && err == nil && len(rows) == 0 {
		return j.readParquet(j.store.root + "/" + j.name + "/" + aside)
	}
	return rows, err
}

func hasSuccess(j *job) error {
	_, err := j.store.direct.Files().Stat(j.ctx, j.folder()+"/_SUCCESS")
	return err
}

// unmarkedPart is for a plain save to S3, whose parts appear one by one while _SUCCESS is absent.
func unmarkedPart(before []row) func(*job, []row) error {
	return func(j *job, got []row) error {
		switch {
		case j.lane.s3 == nil:
			return errors.New("a folder that is renamed must appear whole")
		case !errors.Is(hasSuccess(j), fs.ErrNotExist):
			return errors.New("_SUCCESS marks an output that is not whole")
		case !within(got, bothRows):
			return errors.New("some rows are doubled or made up")
		case !within(before, got) && !within(newRows, got):
			return errors.New("old rows are gone, though not all the new ones are there")
		case !j.failureSays("run it again with flint.Overwrite()"):
			return errors.New("the error does not say what to do about the parts that are left")
		}
		return nil
	}
}

func checkpoint(j *job) (err error) {
	j.checkpoint, err = j.input.Checkpoint(j.ctx)
	return err
}

// readCheckpoint also reads the RDD, which must have its rows whether the checkpoint was made or not.
func readCheckpoint(j *job) ([]row, error) {
	if rows, err := j.input.Collect(j.ctx); err != nil || !same(rows, newRows) {
		return nil, errors.Join(fmt.Errorf("the RDD has the rows %v", rows), err)
	}
	if j.checkpoint == "" {
		return nil, nil
	}
	return flint.ReadCheckpoint[row](j.store.direct, j.checkpoint).Collect(j.ctx)
}

func (j *job) table(sc *flint.Context) iceberg.Table { return iceberg.InFolder(sc, j.folder()) }

// createTable gives each day so many files.
func createTable(files int) func(*job) error {
	return func(j *job) error {
		table := j.table(j.store.direct)
		if err := iceberg.Create[row](j.ctx, table, iceberg.PartitionBy("Day")); err != nil {
			return err
		}
		return iceberg.Append(j.ctx, j.old(files), table, "old")
	}
}

func readTable(j *job) ([]row, error) {
	return iceberg.Read[row](j.table(j.store.direct)).Collect(j.ctx)
}

// hasHistory checks that the job has made one commit, however often it was tried.
func hasHistory(operation string) func(*job) error {
	return func(j *job) error {
		history, err := j.table(j.store.direct).Snapshots(j.ctx)
		if err == nil && (len(history) != 2 || history[1].Operation != operation) {
			return fmt.Errorf("the snapshots are %+v, want the old rows' and one %s", history, operation)
		}
		return err
	}
}
