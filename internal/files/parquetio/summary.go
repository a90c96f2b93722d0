package parquetio

import (
	"cmp"
	"math"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flint/flint/internal/files/columns"
)

// Summary is what a table's metadata records of a file.
type Summary struct {
	Rows    int64
	Offsets []int64         // of its row groups
	Columns []ColumnSummary // of those that lie in no list or map
}

// ColumnSummary is of one column, over all row groups.
type ColumnSummary struct {
	Column             *columns.Stored
	Bytes, Nulls, NaNs int64
	// Least and Most leave out nulls and NaNs, and are null if there is no other value.
	Least, Most pq.Value
}

func (w *writer) summary() Summary {
	var s Summary
	groups := w.library.File().Metadata().RowGroups
	for _, group := range groups {
		s.Rows += group.NumRows
		first := &group.Columns[0].MetaData
		s.Offsets = append(s.Offsets, cmp.Or(first.DictionaryPageOffset, first.DataPageOffset))
	}
	for i, leaf := range w.leaves {
		if leaf.stored == nil || leaf.repeated {
			continue
		}
		column := ColumnSummary{Column: leaf.stored, NaNs: leaf.nans}
		for _, group := range groups {
			column.add(leaf.typ, &group.Columns[i].MetaData)
		}
		s.Columns = append(s.Columns, column)
	}
	return s
}

func (c *ColumnSummary) add(t pq.Type, chunk *format.ColumnMetaData) {
	stats := &chunk.Statistics
	c.Bytes += chunk.TotalCompressedSize
	c.Nulls += stats.NullCount
	if stats.NullCount == chunk.NumValues {
		return
	}
	least, most := t.Kind().Value(stats.MinValue), t.Kind().Value(stats.MaxValue)
	if isNaN(least) || isNaN(most) { // as all of the chunk's values then are
		return
	}
	if c.Least.IsNull() || t.Compare(least, c.Least) < 0 {
		c.Least = least
	}
	if c.Most.IsNull() || t.Compare(most, c.Most) > 0 {
		c.Most = most
	}
}

func isNaN(v pq.Value) bool {
	return v.Kind() == pq.Double && math.IsNaN(v.Double()) || v.Kind() == pq.Float && math.IsNaN(float64(v.Float()))
}
