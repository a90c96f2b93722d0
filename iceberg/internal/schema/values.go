package schema

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
	pq "github.com/parquet-go/parquet-go"

	digits "github.com/flint/flint/internal/base/decimal128"
	"github.com/flint/flint/internal/files/columns"
)

// Literal returns Iceberg's form of a value that a Parquet file stores for a column. It shares no memory with v.
func Literal(column *columns.Stored, v pq.Value) ice.Literal {
	switch column.Type {
	case columns.StoredBoolean:
		return ice.BoolLiteral(v.Boolean())
	case columns.StoredInt:
		return ice.Int32Literal(v.Int32())
	case columns.StoredLong:
		return ice.Int64Literal(v.Int64())
	case columns.StoredFloat:
		return ice.Float32Literal(v.Float())
	case columns.StoredDouble:
		return ice.Float64Literal(v.Double())
	case columns.StoredDate:
		return ice.DateLiteral(v.Int32())
	case columns.StoredTime:
		return ice.TimeLiteral(v.Int64())
	case columns.StoredLocalTime, columns.StoredInstant:
		return ice.TimestampLiteral(v.Int64())
	case columns.StoredDecimal:
		return decimalLiteral(v, column.Scale)
	case columns.StoredString:
		return ice.StringLiteral(v.ByteArray())
	case columns.StoredUUID:
		return ice.UUIDLiteral(v.ByteArray())
	case columns.StoredFixed:
		return ice.FixedLiteral(v.Bytes())
	}
	return ice.BinaryLiteral(v.Bytes())
}

func decimalLiteral(v pq.Value, scale int) ice.Literal {
	switch v.Kind() {
	case pq.Int32:
		return ice.DecimalLiteral{Val: decimal128.FromI64(int64(v.Int32())), Scale: scale}
	case pq.Int64:
		return ice.DecimalLiteral{Val: decimal128.FromI64(v.Int64()), Scale: scale}
	}
	n, _ := digits.FromBytes(v.ByteArray(), scale) // Flint has written it
	return ice.DecimalLiteral{Val: decimal128.New(n.Hi, n.Lo), Scale: scale}
}

// Text returns a partition's value as the text that Flint parses into a field. It reports false for a null, and for
// the bytes that have no text.
func Text(value any) (string, bool) {
	switch v := value.(type) {
	case nil, []byte:
		return "", false
	case ice.Date:
		return v.ToTime().Format(time.DateOnly), true
	case ice.Time:
		return (time.Duration(v) * time.Microsecond).String(), true
	case ice.Timestamp:
		return v.ToTime().Format(time.RFC3339Nano), true
	case ice.TimestampNano:
		return v.ToTime().Format(time.RFC3339Nano), true
	case ice.DecimalLiteral:
		return v.Val.ToString(int32(v.Scale)), true
	case uuid.UUID:
		return v.String(), true
	}
	return fmt.Sprint(value), true
}
