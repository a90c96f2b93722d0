package iceberg

import (
	"context"
	"reflect"
	"slices"

	ice "github.com/apache/iceberg-go"
	icetable "github.com/apache/iceberg-go/table"

	"github.com/flint/flint"
	"github.com/flint/flint/iceberg/internal/catalog"
	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/files/vfs"
)

type definition struct {
	partitions []string
	properties ice.Properties
}

// Create makes an empty table with a column for each field of T. A field that can be null is an optional column, and
// any other is a required one. It takes [PartitionBy] and [Property].
//
// If the table exists, Create leaves it as it is and returns nil, so a job can call it on every run.
func Create[T any](ctx context.Context, t Table, opts ...flint.Option) error {
	return t.create(ctx, reflect.TypeFor[T](), opts)
}

func (t Table) create(ctx context.Context, row reflect.Type, opts []flint.Option) error {
	return t.act(ctx, "iceberg.Create", func(files vfs.Files) error {
		// Without these, a table that is written often gathers a manifest and a copy of its metadata for each commit.
		d := definition{properties: ice.Properties{
			icetable.ManifestMergeEnabledKey:             "true",
			icetable.MetadataDeleteAfterCommitEnabledKey: "true",
		}}
		if err := flint.ApplyOptions(opts, &d); err != nil {
			return err
		}
		columns, err := schema.Of(row)
		if err != nil {
			return err
		}
		spec, err := schema.Spec(d.partitions, columns)
		if err != nil {
			return err
		}
		c, err := catalog.Open(files, t.at)
		if err != nil {
			return err
		}
		return c.Create(columns, spec, d.properties)
	})
}

// PartitionBy gives a new table its partitions, as Spark's PARTITIONED BY does. Each term is a column, or one of
// year(c), month(c), day(c), hour(c), bucket(N, c) and truncate(N, c). Times are cut in UTC.
func PartitionBy(terms ...string) flint.Option {
	terms = slices.Clone(terms)
	return flint.NewOption("PartitionBy", func(d *definition) error {
		d.partitions = append(d.partitions, terms...)
		return nil
	})
}

// Property sets one of a new table's properties, such as write.parquet.compression-codec.
func Property(key, value string) flint.Option {
	return flint.NewOption("Property", func(d *definition) error {
		d.properties[key] = value
		return nil
	})
}

// AddColumns adds the columns that T has and the table has not, at any depth, in one commit. Their fields must be able
// to be null, as they are in all the rows so far. No data file is written again, and to call it twice adds nothing.
func AddColumns[T any](ctx context.Context, t Table) error {
	return t.addColumns(ctx, reflect.TypeFor[T]())
}

func (t Table) addColumns(ctx context.Context, row reflect.Type) error {
	return t.act(ctx, "iceberg.AddColumns", func(files vfs.Files) error {
		c, base, err := catalog.LoadForWrite(files, t.at)
		if err != nil {
			return err
		}
		return catalog.Commit(c, base, newColumns{row})
	})
}

// newColumns is a catalog.Change.
type newColumns struct{ row reflect.Type }

func (n newColumns) Made(current *catalog.Table) (bool, error) {
	additions, err := schema.Additions(n.row, current.Schema())
	return len(additions) == 0, err
}

func (n newColumns) Stage(current *catalog.Table, tx *icetable.Transaction) error {
	additions, err := schema.Additions(n.row, current.Schema())
	if err != nil {
		return err
	}
	update := tx.UpdateSchema(true, false)
	for _, addition := range additions {
		update.AddColumn(addition.Path, addition.Type, "", false, nil)
	}
	return update.Commit()
}
