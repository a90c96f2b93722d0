package kube

import (
	"maps"
	"slices"
	"time"

	"github.com/flint/flint/internal/scheduler/sched"
)

// unseenFor is how long the informer may lag, before a pod that it has never shown counts as gone.
const unseenFor = time.Minute

// claim is an executor that the driver wants. It counts from before its pod is asked for,
// so that neither a lagging informer nor a lost answer can lead to a second pod.
type claim struct {
	created time.Time // zero until the API server has said so
	seen    bool
	joined  bool      // its executor has, which the informer may be slow to show
	exited  time.Time // when its container was first seen to have ended
}

// situation is all that plan decides by.
type situation struct {
	now           time.Time
	target, batch int
	nextID        int
	mayCreate     bool // the pause after a batch or a failure is over
	claims        map[int]claim
	pods          map[int]health // as the informer has them
	deleted       map[int]bool
}

// steps is what to do about it.
type steps struct {
	create, delete, running []int
	surplus                 []int // claims to give up
	lost                    map[int]sched.Loss
	obstacle                health // of a pod that cannot start
}

// plan is a pure function.
func plan(s situation) steps {
	out := steps{lost: map[int]sched.Loss{}}
	var uncreated, pending []int
	for _, id := range slices.Sorted(maps.Keys(s.claims)) {
		c := s.claims[id]
		switch pod, exists := s.pods[id]; {
		case pod.provisional && s.now.Sub(c.exited) < settleWait:
			// Whether its tasks are to blame is not known yet.
		case pod.ended:
			out.lost[id] = sched.Loss{Reason: pod.reason, TasksAtFault: pod.ownFault}
		case !exists && (c.seen || !c.joined && !c.created.IsZero() && s.now.Sub(c.created) > unseenFor):
			out.lost[id] = sched.Loss{Reason: "its pod was deleted"}
		case pod.running || c.joined:
			out.running = append(out.running, id)
		case !exists && c.created.IsZero():
			uncreated, pending = append(uncreated, id), append(pending, id)
		default:
			if pending = append(pending, id); pod.reason != "" {
				out.obstacle = pod
			}
		}
	}
	// Only the driver knows which running executors are idle, so a surplus is taken from the others.
	keep := min(len(pending), max(0, s.target-len(out.running)))
	out.surplus = pending[keep:]
	for _, id := range slices.Sorted(maps.Keys(s.pods)) {
		_, claimed := s.claims[id]
		if _, lost := out.lost[id]; (!claimed || lost || slices.Contains(out.surplus, id)) && !s.deleted[id] {
			out.delete = append(out.delete, id)
		}
	}
	// Replacements wait a turn, for the back-off to take this one's losses into account.
	if !s.mayCreate || len(out.lost)+len(out.surplus) > 0 {
		return out
	}
	for i := 0; i < s.target-len(s.claims) && len(uncreated) < s.batch; i++ {
		uncreated = append(uncreated, s.nextID+i)
	}
	out.create = uncreated[:min(len(uncreated), s.batch)]
	return out
}
