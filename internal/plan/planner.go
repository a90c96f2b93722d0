package plan

import (
	"context"
	"math"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/data/batch"
	"github.com/flint/flint/internal/exec/engine"
	"github.com/flint/flint/internal/model/lineage"
	"github.com/flint/flint/internal/ship"
)

// Planner works out one RDD's partitions and dependencies, from those of its parents.
type Planner struct {
	Action   // that needs the plan, in the name of the RDD; its RDD is the one to fill in
	Operator *ship.Parcel
	Parents  []*lineage.RDD
	Order    OrderRule

	mayReorderInput bool
}

// unplanned is a node with what planning it takes.
type unplanned struct {
	*Node
	*recipe
}

// Resolve plans n and its ancestors, each once. A failure is not remembered: the next action tries again.
func (n *Node) Resolve(ctx context.Context) (*lineage.RDD, error) {
	order := n.toPlan()
	// Sources go first, so that a missing path is reported before any sampling job runs.
	for _, sources := range []bool{true, false} {
		for _, next := range order {
			if (len(next.Parents) == 0) != sources {
				continue
			}
			if err := next.planOnce(ctx); err != nil {
				err = next.WithCallSite(err)
				n.App.noteError(err)
				return nil, err
			}
		}
	}
	return n.planned.Load(), nil
}

// Planned returns n's plan, or nil if no action has needed it yet.
func (n *Node) Planned() *lineage.RDD { return n.planned.Load() }

// toPlan lists the nodes that n needs and that have no plan yet, parents first.
// It keeps a stack of its own, because a lineage may be very long.
func (n *Node) toPlan() (order []unplanned) {
	type visit struct {
		unplanned
		next int // parent
	}
	var stack []visit
	seen := map[*Node]bool{}
	enter := func(n *Node) {
		r := n.recipe.Load()
		if r == nil || seen[n] {
			return
		}
		if r.Union {
			r = flattenUnion(r)
		}
		seen[n] = true
		stack = append(stack, visit{unplanned: unplanned{n, r}})
	}
	for enter(n); len(stack) > 0; {
		top := &stack[len(stack)-1]
		if top.next == len(top.Parents) {
			order, stack = append(order, top.unplanned), stack[:len(stack)-1]
			continue
		}
		top.next++
		enter(top.Parents[top.next-1])
	}
	return order
}

func (u unplanned) planOnce(ctx context.Context) error {
	select {
	case u.planning <- struct{}{}:
		defer func() { <-u.planning }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if u.planned.Load() != nil {
		return nil
	}
	rdd := &lineage.RDD{
		ID:       u.id,
		Name:     u.Node.Name,
		Site:     u.Site,
		Operator: u.operator.Bytes(),
		Storage:  u.Storage,
		Handles:  HandlesOf(u.operator),
		Planner:  new(planState),
		Type:     u.typ.Reflect,
	}
	app := u.App
	p := &Planner{Action: Action{Origin: u.Origin, Context: ctx, App: app, RDD: rdd}, Operator: u.operator, Order: u.Order}
	for _, parent := range u.Parents {
		planned := parent.planned.Load()
		p.Parents = append(p.Parents, planned)
		rdd.InputBytes = SaturatingAdd(rdd.InputBytes, planned.InputBytes)
		rdd.Estimate = max(rdd.Estimate, planned.Estimate)
	}
	if err := u.Plan(p); err != nil {
		return err
	}
	p.derive()
	app.cleaner.watchRDD(rdd)
	u.planned.Store(rdd)
	u.Node.recipe.Store(nil)
	return nil
}

// SetOperator replaces the operator by one that the plan has made.
func (p *Planner) SetOperator(op engine.Operator) (err error) {
	if p.Operator, err = Pack(op); err == nil {
		p.RDD.Operator, p.RDD.Handles = p.Operator.Bytes(), HandlesOf(p.Operator)
	}
	return err
}

// derive works out what follows from the RDD's dependencies.
func (p *Planner) derive() {
	rdd := p.RDD
	if len(rdd.Deps) == 0 {
		rdd.Estimate = rdd.InputBytes
	}
	for _, dep := range rdd.Deps {
		rdd.Depth = max(rdd.Depth, dep.Parent.Depth+1)
		rdd.AfterAnyRows = rdd.AfterAnyRows || dep.Parent.AfterAnyRows
	}
	rdd.Repeatability = p.Order.repeatabilityOf(rdd)
	rdd.AfterAnyRows = rdd.AfterAnyRows || rdd.Repeatability == lineage.AnyRows
	if rdd.Repeatability == lineage.SameOrder && !storable(typeOf(rdd)) {
		rdd.Recompute = true
	}
}

func typeOf(rdd *lineage.RDD) *batch.Type { return batch.TypeOf(rdd.Type) }

// storable reports whether setting a value aside is cheap and changes nothing: it is a record, with no group
// that lies on disk and no pointer that a later step may compare.
func storable(t *batch.Type) bool {
	return t.Codec != nil && !t.Codec.Traits().Frozen && !t.Codec.Traits().Pointers
}

// SaturatingAdd adds two sizes, and stops at the largest.
func SaturatingAdd(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// FollowParent gives the RDD its one parent's partitions.
func (p *Planner) FollowParent() error {
	p.RDD.Partitions, p.RDD.Deps = p.Parents[0].Partitions, []lineage.Dependency{{Parent: p.Parents[0]}}
	return nil
}

// KeepKeys gives the RDD its one parent's partitions and partitioner.
func (p *Planner) KeepKeys() error {
	p.RDD.Partitioner = p.Parents[0].Partitioner
	return p.FollowParent()
}

// Partitioner returns the one that the options ask for, or else Spark's default for the parents.
func (p *Planner) Partitioner(asked *lineage.Partitioner) *lineage.Partitioner {
	if asked != nil {
		return asked
	}
	return lineage.DefaultPartitioner(conf.DefaultParallelism.Get(p.App.Settings), p.Parents...)
}

// PartitionBy spreads the RDD's keys by partitioner. Each parent that is not spread so already
// is shuffled through its writer.
func (p *Planner) PartitionBy(partitioner *lineage.Partitioner, writers ...engine.Sink) error {
	p.RDD.Partitions, p.RDD.Partitioner = partitioner.Partitions, partitioner
	for i, parent := range p.Parents {
		if parent.Partitioner.Equal(partitioner) {
			p.RDD.Deps = append(p.RDD.Deps, lineage.Dependency{Parent: parent})
		} else if err := p.Shuffle(parent, partitioner, writers[i]); err != nil {
			return err
		}
	}
	return nil
}

// Shuffle adds a wide dependency, once the RDD's partitions are set. With no writer, the operator is its own.
func (p *Planner) Shuffle(parent *lineage.RDD, partitioner *lineage.Partitioner, writer engine.Sink) (err error) {
	packed := p.Operator
	if writer != nil {
		if packed, err = Pack(writer); err != nil {
			return err
		}
	}
	parent, choices, err := p.adapted(parent, p.toleranceOfShuffle(partitioner))
	if err != nil {
		return err
	}
	shuffle := &lineage.Shuffle{
		ID: p.App.shuffles.next(), Reducers: p.RDD.Partitions, Partitioner: partitioner,
		Writer: engine.SinkCode(p.Name, p.Site, packed), Choices: choices,
	}
	p.App.cleaner.watchShuffle(shuffle)
	p.RDD.Deps = append(p.RDD.Deps, lineage.Dependency{Parent: parent, Shuffle: shuffle})
	return nil
}

// ParentAction returns an action on the first parent, for a plan that needs to see the data.
func (p *Planner) ParentAction() *Action {
	return &Action{Context: p.Context, Origin: p.Origin, App: p.App, RDD: p.Parents[0]}
}

// CountInJob has a map stage count the parent's partitions. Unlike a job of the planner's, that is run again
// when a rollback moves rows between them.
func (p *Planner) CountInJob(countWriter engine.Sink) error {
	writer, err := Pack(countWriter)
	if err != nil {
		return err
	}
	counts := &lineage.Shuffle{
		ID:         p.App.shuffles.next(),
		Reducers:   1,
		Writer:     engine.SinkCode(p.Name, p.Site, writer),
		CountsOnly: true,
	}
	p.App.cleaner.watchShuffle(counts)
	p.RDD.Deps = append(p.RDD.Deps, lineage.Dependency{Parent: p.Parents[0], Shuffle: counts})
	return nil
}
