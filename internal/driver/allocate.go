package driver

import (
	"time"

	"github.com/flint/flint/internal/cluster/backend"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/scheduler/allocation"
	"github.com/flint/flint/internal/scheduler/sched"
)

// allocate applies dynamic allocation until the loop stops. It decides on the loop, so an executor
// that is found idle gets no task before it is ended.
func (l *loop) allocate(cluster backend.Elastic) {
	settings := l.options.Settings
	policy := allocation.New(settings)
	decide := func(now time.Time) {
		target, surplus := policy.Decide(now, l.control.Load())
		cluster.SetTarget(target)
		for _, id := range surplus {
			l.control.ExecutorLost(now, sched.Loss{Executor: id, Reason: event.Idle, FilesSurvive: settings.ShuffleService()})
			if retiring, ok := cluster.(backend.Retiring); ok {
				retiring.Retire(id)
			}
			l.backend.GiveUp(id)
		}
	}
	for ticks := time.Tick(allocation.Interval); ; {
		select {
		case <-ticks:
			l.post(decide)
		case <-l.stopped:
			return
		}
	}
}
