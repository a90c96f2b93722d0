package flint

import (
	"context"
	"fmt"
	"iter"
	"reflect"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/files/load"
	"github.com/flint/flint/internal/files/output"
	"github.com/flint/flint/internal/plan"
)

// SaveAsTextFile writes the folder path, with a file part-NNNNN for each partition and an empty
// _SUCCESS. Each record is one line: a string or []byte as it is, and any other as [fmt.Print] prints it.
// It takes [Append], [ReplaceInput], [Overwrite], [LoadID], [PartSize] and [Compression], and the paths that
// [Context.TextFile] does.
//
// Without one of the first three, path must not exist, and the error for one that does is [io/fs.ErrExist].
// The folder has each record once, however many attempts fail or are speculated. Except on S3, a new folder
// appears whole or not at all.
func (r RDD[T]) SaveAsTextFile(ctx context.Context, path string, opts ...Option) error {
	return saveAsTextFile(ctx, r.node, path, opts)
}

func saveAsTextFile(ctx context.Context, n *plan.Node, path string, opts []Option) error {
	var o connector.SaveOptions
	save := output.Save{Action: "SaveAsTextFile", Path: path}
	save.Err = ApplyOptions(opts, &o, &save.Mode, &save.Size)
	save.Overwrite = o.Overwrite
	if save.Mode.ReplaceInput {
		n = coalesceToSize(n, save.Size.For(save.Mode))
	}
	return saveBatches(ctx, n, save, textEncoder{n.Type().Reflect, o.Compression})
}

// saveBatches is Write for a save whose encoder needs no type of its own.
func saveBatches(ctx context.Context, n *plan.Node, save output.Save, encoder output.Encoder[batch.Batch]) error {
	return writeRows(ctx, n, &output.Sink[batch.Batch]{Save: save, Encoder: encoder}, batchesAsRows{})
}

type batchesAsRows struct{}

func (batchesAsRows) Rows(in loops.Input) iter.Seq[batch.Batch] { return in.Batches }

// Append has a save add its records to a folder, which it makes if it is missing. loadID names this load among all of
// the folder's, as a date or the name of the input does. Saves with different ids may run at the same time.
//
// To run the same load again, after a success or a crash at any point, leaves each record there once. If the id was
// used for other records, the save fails with [ErrLoadChanged] and adds nothing. That is not checked for a job
// that reads the folder itself, since such a job sees what its first run added.
func Append(loadID string) Option {
	return NewOption("Append", func(m *output.Mode) error {
		m.Append, m.LoadID = true, loadID
		return load.CheckID(loadID)
	})
}

// LoadID gives a save that has [ReplaceInput] or format.ReplaceFolders an id, with the same rules as for [Append].
// A job that merges new records with the folder's own needs one, or else a second run would merge them again.
func LoadID(id string) Option {
	return NewOption("LoadID", func(m *output.Mode) error {
		m.LoadID = id
		return load.CheckID(id)
	})
}

// ReplaceInput has a save replace the files that its job reads from the same folder, and keep all others, such as those
// that are appended meanwhile. Use it to compact small files, or to merge rows. Whatever the job leaves out of those
// files, rows or columns, is deleted.
//
// The save joins neighbouring partitions as [CoalesceToSize] does, to fill parts of 128 MiB or of [PartSize].
// If another save has replaced one of the files first, it fails with [ErrConflict] and changes nothing.
func ReplaceInput() Option {
	return NewOption("ReplaceInput", func(m *output.Mode) error {
		m.ReplaceInput = true
		return nil
	})
}

// PartSize has a save start another part whenever one has reached about so many bytes. A part holds records of only
// one partition, so small partitions still give small parts; [ReplaceInput] and [CoalesceToSize] join those.
func PartSize(bytes int64) Option {
	const least = 1 << 10
	return NewOption("PartSize", func(s *output.Size) error {
		if bytes < least {
			return fmt.Errorf("the size of a part is %d bytes; give at least %d, as in PartSize(128<<20) for 128 MiB", bytes, least)
		}
		s.Bytes = bytes
		return nil
	})
}

// Overwrite lets a save replace an earlier save's whole folder, once the new output is whole. The folder forgets
// the ids of its loads too. A folder that holds other files, or any of the job's own input, is refused.
func Overwrite() Option {
	return NewOption("Overwrite", func(o *connector.SaveOptions) error {
		o.Overwrite = true
		return nil
	})
}

// Compression has a save compress its files by "gzip" or "zstd".
func Compression(name string) Option {
	return NewOption("Compression", func(o *connector.SaveOptions) error {
		if name != "gzip" && name != "zstd" {
			return fmt.Errorf(`the compression is %q; it must be "gzip" or "zstd"`, name)
		}
		o.Compression = name
		return nil
	})
}

type textEncoder struct {
	typ         reflect.Type
	compression string
}

func (e textEncoder) Encode(attempt *output.Attempt, batches iter.Seq[batch.Batch]) error {
	t := batch.TypeOf(e.typ)
	encoding := output.Encoding{Type: t, Compression: e.compression}
	encoding.Fill = func(part *output.Part, feed output.Feed) error {
		return feed(func(records batch.Batch) error { return writeLines(part, t, records) })
	}
	return attempt.WriteRows(encoding, func(add func(batch.Batch) error) error {
		for b := range batches {
			if err := add(b); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeLines(part *output.Part, t *batch.Type, records batch.Batch) (err error) {
	switch t.Reflect {
	case reflect.TypeFor[string]():
		for i := 0; i < records.Len && err == nil; i++ {
			err = part.WriteLine(*batch.At[string](records, i))
		}
	case reflect.TypeFor[[]byte]():
		for i := 0; i < records.Len && err == nil; i++ {
			err = part.WriteLine(string(*batch.At[[]byte](records, i)))
		}
	default:
		for i := 0; i < records.Len && err == nil; i++ {
			_, err = fmt.Fprintln(part, t.Value(records.Ref(i)).Interface())
		}
	}
	return err
}
