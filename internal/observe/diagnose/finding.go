package diagnose

import (
	"fmt"
	"io"
	"time"

	"github.com/flint/flint/internal/base/human"
	"github.com/flint/flint/internal/observe/console"
)

// Kind is what went wrong, as a heading.
type Kind string

// The faults that are told apart.
const (
	Skew              Kind = "Data skew"
	SlowExecutor      Kind = "A slow executor"
	WastedSpeculation Kind = "Wasted speculation"
	TooFewPartitions  Kind = "Too few partitions"
	TooManyPartitions Kind = "Too many partitions"
	Spilling          Kind = "Spilling"
	LocalityWait      Kind = "Waiting for locality"
	Recomputing       Kind = "An RDD is computed repeatedly"
	SampledTwice      Kind = "A sort's sample runs a costly step twice"
	RetryWait         Kind = "Retries wait on a failing service"
)

// Finding is one fault at one line.
type Finding struct {
	Kind           Kind
	Where          string // the operator and its line
	Evidence, Fix  string // of its worst stage
	Stage, Attempt int
	Cost           time.Duration // an estimate of the time lost, in all its stages
	Stages         int

	Running bool // its stage had not ended, so it may cost more
	// Foreseen says that it rests on a shuffle's sizes, for a stage that has not finished and perhaps never will.
	// Its full cost is then unknown, so it is reported however little it has cost yet.
	Foreseen bool

	worst time.Duration
}

// Headline says what, where and at what cost.
func (f Finding) Headline() string {
	where := fmt.Sprintf("stage %d", f.Stage)
	if f.Stages > 1 {
		where = fmt.Sprintf("%d stages, such as %d", f.Stages, f.Stage)
	}
	subject := fmt.Sprintf("%s: %s (%s)", f.Kind, f.Where, where)
	switch {
	case f.Cost < time.Millisecond:
		return subject
	case f.Running:
		return fmt.Sprintf("%s has lost about %s so far", subject, human.Duration(f.Cost))
	case f.Foreseen:
		return fmt.Sprintf("%s had lost about %s when it was stopped", subject, human.Duration(f.Cost))
	}
	return fmt.Sprintf("%s lost about %s", subject, human.Duration(f.Cost))
}

// Print writes findings for a terminal.
func Print(out io.Writer, prefix string, findings []Finding) {
	for _, f := range findings {
		headline, evidence, fix := console.Printable(f.Headline()), console.Printable(f.Evidence), console.Printable(f.Fix)
		fmt.Fprintf(out, "%s%s\n  %s\n  Fix: %s\n", prefix, headline, evidence, fix)
	}
}
