// Readers and writers travel, and sources and sinks stay on the driver.
package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
)

var forPlan, forRead, forWrite, forCommit int

type source struct{}

func (source) Name() string { return "source" }

func (source) Plan(context.Context, connector.ReadJob) (plan connector.ReadPlan[int, int], err error) {
	plan.Splits = make([]connector.Split[int], forPlan)
	plan.Reader = reader[int]{}
	return plan, nil
}

type reader[S any] struct{}

func (reader[S]) Read(_ context.Context, _ *connector.Task, _ S, yield func(int) bool) error {
	yield(forRead)
	return nil
}

type sink struct {
	staged, committed int
	onCommit          func()
}

func (*sink) Name() string { return "sink" }

func (s *sink) Begin(context.Context, connector.WriteJob) (connector.WritePlan[int, int], error) {
	return connector.WritePlan[int, int]{Writer: s}, nil
}

func (s *sink) Write(context.Context, *connector.Task, iter.Seq[int]) (int, error) {
	s.staged++ // want `the captured s.staged at`
	return forWrite, nil
}

func (s *sink) Commit(_ context.Context, messages []int) error {
	s.committed = len(messages) + forCommit
	s.onCommit()
	return nil
}

func (*sink) Abort(context.Context, []connector.Aborted[int]) error { return nil }

func main() {
	ctx := context.Background()
	sc, _ := flint.NewContext(ctx, nil)
	forPlan, forCommit = 1, 1
	forRead = 1  // want `variable forRead at`
	forWrite = 1 // want `variable forWrite at`
	commits := 0
	out := &sink{onCommit: func() { commits++ }}
	_ = flint.Write(ctx, flint.Read(sc, source{}), out)
	fmt.Println(out.staged, out.committed, commits)
}
