package flint

import (
	"context"

	"github.com/flint/flint/internal/plan"
)

// WithPool returns a context whose actions run in the named pool, when spark.scheduler.mode is FAIR.
func WithPool(ctx context.Context, pool string) context.Context {
	return context.WithValue(ctx, plan.PoolKey{}, pool)
}

// WithJobGroup returns a context whose actions' jobs belong to a group, which [Context.CancelJobGroup] can cancel.
func WithJobGroup(ctx context.Context, group string) context.Context {
	return context.WithValue(ctx, plan.GroupKey{}, group)
}

// WithJobDescription returns a context whose actions' jobs have a description, which the web pages, the REST API and
// the event log show. It is Spark's setJobDescription.
func WithJobDescription(ctx context.Context, description string) context.Context {
	return context.WithValue(ctx, plan.DescriptionKey{}, description)
}

// CancelJobGroup cancels the running jobs of a group. Their actions' errors wrap [context.Canceled].
// A stage that another job needs goes on.
func (sc *Context) CancelJobGroup(group string) { sc.app.Driver.CancelGroup(group) }

// CancelAllJobs cancels every running job. Their actions' errors wrap [context.Canceled].
func (sc *Context) CancelAllJobs() { sc.app.Driver.CancelAll() }
