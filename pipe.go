package flint

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/exec/loops"
	"github.com/flint/flint/internal/exec/pipe"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/plan"
)

// Pipe runs a command for each partition, writes the records to its input as [RDD.SaveAsTextFile]
// would, and returns the lines that it prints. An exit status other than 0 fails the attempt.
//
// command is the program and its arguments, which no shell ever sees. env adds NAME=value entries to its environment.
func (r RDD[T]) Pipe(command []string, env ...string) RDD[string] {
	return RDD[string]{pipeThrough(r.node, command, env)}
}

func pipeThrough(n *plan.Node, command, env []string) *plan.Node {
	var argErr error
	if len(command) == 0 {
		argErr = errors.New("the command is empty")
	}
	for _, entry := range env {
		if strings.Index(entry, "=") < 1 {
			argErr = fmt.Errorf("%q is no NAME=value entry; the command's arguments go in its slice", entry)
		}
	}
	return narrow("Pipe", n, reflect.TypeFor[string](), pipeOp{command, env}, plan.OwnOrderAndPositions, argErr)
}

type pipeOp struct{ command, env []string }

func (op pipeOp) Compute(s engine.Step, yield engine.Yield) error {
	out := s.Guard(yield)
	emit := loops.Yield[string](out)
	process, err := pipe.Start(s.Task.Context, op.command, op.env, int(conf.MaxLineLength.Get(s.Task.Settings())), emit)
	if errors.Is(err, pipe.ErrCannotStart) {
		return Permanent(err)
	} else if err != nil {
		return err
	}
	defer process.Close()
	var line []byte
	parent := s.Parent(0).ReadAhead().Lazily() // the command may stop reading
	err = parent.EachRecord(func(record batch.Ref) error {
		line = appendLine(line[:0], parent.Type().Value(record).Interface())
		_, err := process.Write(line)
		if errors.Is(err, io.ErrClosedPipe) {
			return task.ErrStop
		}
		return err
	})
	if task.IgnoreStop(err) != nil {
		return err
	}
	if err := process.Finish(); err != nil {
		return err
	}
	return out.Finish()
}

func appendLine(dst []byte, record any) []byte {
	if text, ok := record.([]byte); ok {
		return append(append(dst, text...), '\n')
	}
	return fmt.Appendln(dst, record)
}
