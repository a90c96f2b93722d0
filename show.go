package flint

import (
	"context"
	"math"
	"os"
	"reflect"

	"github.com/flint/flint/internal/observe/preview"
	"github.com/flint/flint/internal/plan"
)

// Show prints the first n records as a table on the driver's standard output, and says so if there are more.
// It computes them as [RDD.Take] does, with no shuffle of its own.
//
// Each field of a struct is a column, and so is each field of a struct within it. A pointer shows what it points to.
// A nil, an [Optional] that is not present and a null of package database/sql show as NULL. A string that could be
// misread, such as "NULL" or one with a line break, is quoted. A cell is cut to 50 characters.
// The text is for people, and may change.
func Show[T any](ctx context.Context, r RDD[T], n int) error { return showFirst(ctx, r.node, n) }

func showFirst(ctx context.Context, node *plan.Node, n int) error {
	const name = "Show"
	wanted := n
	if 0 <= n && n < math.MaxInt {
		wanted++ // tells whether there are more
	}
	taken, err := take(ctx, name, node, wanted)
	if err != nil {
		return err
	}
	rows := make([]reflect.Value, min(n, taken.Len))
	for i := range rows {
		rows[i] = node.Type().Value(taken.Ref(i))
	}
	_, err = os.Stdout.WriteString(preview.Table(node.Type().Reflect, rows, taken.Len > n))
	return plan.ActionError(name, node, err)
}
