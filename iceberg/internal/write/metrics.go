package write

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	ice "github.com/apache/iceberg-go"

	"github.com/flint/flint/iceberg/internal/schema"
	"github.com/flint/flint/internal/files/columns"
	"github.com/flint/flint/internal/files/parquetio"
)

// Column is what a manifest records of one column of a file.
type Column struct {
	ID                 int
	Bytes, Nulls, NaNs int64
	IsFloat            bool
	// Readers skip a file by its bounds, so each is one that no value passes, or is left out.
	HasLower, HasUpper bool
	Lower, Upper       []byte
}

// A column's metrics are one of these, or else the length to which its bounds are cut.
const (
	noMetrics  = 0
	onlyCounts = -1
)

// metricsModes reads the table's properties write.metadata.metrics.*, by which it can keep values out of its manifests.
func metricsModes(s *ice.Schema, properties ice.Properties) map[int]int {
	modes := map[int]int{}
	for _, id := range s.FieldIDs() {
		name, _ := s.FindColumnName(id)
		mode := properties.Get("write.metadata.metrics.column."+name, properties["write.metadata.metrics.default"])
		length := 16 // Iceberg's default, which it takes for a mode that it does not know too
		switch mode = strings.ToLower(mode); mode {
		case "none":
			length = noMetrics
		case "counts":
			length = onlyCounts
		case "full":
			length = math.MaxInt32
		default:
			_, _ = fmt.Sscanf(mode, "truncate(%d)", &length)
		}
		modes[id] = length
	}
	return modes
}

func metricsOf(summary parquetio.ColumnSummary, length int) Column {
	stored := summary.Column
	c := Column{ID: stored.ID, Bytes: summary.Bytes, Nulls: summary.Nulls, NaNs: summary.NaNs}
	c.IsFloat = stored.Type == columns.StoredFloat || stored.Type == columns.StoredDouble
	if length < 1 || summary.Least.IsNull() {
		return c
	}
	lower, lowerErr := widenZero(schema.Literal(stored, summary.Least), -1).MarshalBinary()
	upper, upperErr := widenZero(schema.Literal(stored, summary.Most), +1).MarshalBinary()
	c.Lower, c.HasLower, c.Upper, c.HasUpper = lower, lowerErr == nil, upper, upperErr == nil
	switch stored.Type {
	case columns.StoredString:
		c.cutText(length)
	case columns.StoredBinary:
		c.cutBytes(length)
	case columns.StoredUUID: // whose order Java and the specification disagree on
		c.Lower, c.HasLower, c.Upper, c.HasUpper = nil, false, nil, false
	}
	return c
}

// widenZero gives a bound of zero a sign, as Iceberg orders -0 before +0 and Parquet's statistics do not.
func widenZero(bound ice.Literal, sign float64) ice.Literal {
	switch bound {
	case ice.Float64Literal(0):
		return ice.Float64Literal(math.Copysign(0, sign))
	case ice.Float32Literal(0):
		return ice.Float32Literal(math.Copysign(0, sign))
	}
	return bound
}

func (c *Column) cutText(length int) {
	lower, upper := bytes.Runes(c.Lower), bytes.Runes(c.Upper)
	c.Lower = []byte(string(lower[:min(length, len(lower))]))
	if len(upper) <= length {
		return
	}
	for end := length; end > 0; end-- {
		if upper[end-1]++; utf8.ValidRune(upper[end-1]) {
			c.Upper = []byte(string(upper[:end]))
			return
		}
	}
	c.Upper, c.HasUpper = nil, false
}

func (c *Column) cutBytes(length int) {
	c.Lower = c.Lower[:min(length, len(c.Lower))]
	if len(c.Upper) <= length {
		return
	}
	for end := length; end > 0; end-- {
		if c.Upper[end-1]++; c.Upper[end-1] != 0 {
			c.Upper = c.Upper[:end]
			return
		}
	}
	c.Upper, c.HasUpper = nil, false
}

// entry returns a file as a manifest lists it. folder is that of the run, as the table's metadata spells it.
func (f File) entry(folder string, spec *ice.PartitionSpec, s *ice.Schema) (ice.DataFile, error) {
	builder, err := ice.NewDataFileBuilder(*spec, ice.EntryContentData, folder+"/"+f.Name, ice.ParquetFile,
		schema.Values(f.Partition, spec, s), nil, nil, f.Rows, f.Bytes)
	if err != nil {
		return nil, err
	}
	sizes, values, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	lower, upper := map[int][]byte{}, map[int][]byte{}
	for _, c := range f.Columns {
		sizes[c.ID], values[c.ID], nulls[c.ID] = c.Bytes, f.Rows, c.Nulls
		if c.IsFloat {
			nans[c.ID] = c.NaNs
		}
		// A bound that is empty must not pass for one that is missing.
		if c.HasLower {
			lower[c.ID] = append([]byte{}, c.Lower...)
		}
		if c.HasUpper {
			upper[c.ID] = append([]byte{}, c.Upper...)
		}
	}
	builder.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).NaNValueCounts(nans)
	return builder.LowerBoundValues(lower).UpperBoundValues(upper).SplitOffsets(f.Offsets).Build(), nil
}
