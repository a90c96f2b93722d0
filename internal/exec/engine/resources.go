package engine

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/conf"
)

// ResourceRecipe is a shared variable from which each executor makes a value of its own: the API's ExecutorValue.
type ResourceRecipe struct {
	Opener Opener
	Site   string // where the program declared it
}

// Opener is the user's funcs that make a resource's value and close it.
type Opener interface {
	Open(ctx context.Context) (value any, err error)
	Close(value any) error
}

// resource is a value that this executor has made. It is closed when nothing holds it any more, or when the
// executor ends. It is held by the attempts that use it, by the variables that captured it, and by the driver
// until that releases its id. So a killed attempt that is slow to end does not have it closed under its feet.
type resource struct {
	ResourceRecipe
	id     int64
	value  any
	cancel context.CancelFunc // ends the context that Open was given
	needs  *holder            // the resources that its funcs captured

	// These are guarded by resources.mu.
	holders  int
	released bool // by the driver
}

// holder is the resources that one attempt or variable holds. It is guarded by resources.mu.
type holder struct {
	held      []*resource
	ended     bool
	ofAttempt bool
}

// resources is those that are open on one executor.
type resources struct {
	mu      sync.Mutex
	open    []*resource // in the order of their making, so each comes after those that it needs
	ended   bool
	closing sync.WaitGroup
	inUse   sync.WaitGroup // counts the attempts that hold any
}

// closeTimeout keeps a user's func that hangs from keeping the application from ending.
const closeTimeout = 10 * time.Second

// openResource makes the value on the task's goroutine, so a panic in the user's func is the task's.
func (t *Task) openResource(id int64, recipe ResourceRecipe, needs *holder) (*resource, error) {
	// A client may keep its context, which must therefore outlive this task. It follows the task during the call only.
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context))
	unfollow := context.AfterFunc(t.Context, cancel)
	r := &resource{ResourceRecipe: recipe, id: id, cancel: cancel, needs: needs, holders: 1}
	kept := false
	defer func() {
		if !kept {
			cancel()
		}
	}()

	var err error
	if r.value, err = recipe.Opener.Open(ctx); err != nil {
		return nil, fmt.Errorf("making the value of NewExecutorValue at %s: %w", recipe.Site, err)
	}
	kept = unfollow() && t.stage.engine.resources.add(r)
	if !kept {
		r.close()
		return nil, fmt.Errorf("the task ended while it made the value of NewExecutorValue at %s", recipe.Site)
	}
	return r, nil
}

func (r *resource) close() {
	defer r.cancel()
	defer func() {
		if p := recover(); p != nil {
			slog.Warn("flint: closing an executor value panicked", "at", r.Site, "panic", conf.RedactText(fmt.Sprint(p)))
		}
	}()
	if err := r.Opener.Close(r.value); err != nil {
		slog.Warn("flint: closing an executor value failed", "at", r.Site, "error", conf.RedactText(err.Error()))
	}
}

// add reports false if the executor has ended.
func (rs *resources) add(r *resource) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !rs.ended {
		rs.open = append(rs.open, r)
	}
	return !rs.ended
}

// hold keeps a resource open until letGo is called for the holder.
func (rs *resources) hold(r *resource, by *holder) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r.holders == 0 || rs.ended {
		return fmt.Errorf("the value of NewExecutorValue at %s has been closed", r.Site)
	}
	if !by.ended && !slices.Contains(by.held, r) {
		if by.ofAttempt && len(by.held) == 0 {
			rs.inUse.Add(1)
		}
		r.holders++
		by.held = append(by.held, r)
	}
	return nil
}

// letGo ends all of a holder's holds.
func (rs *resources) letGo(h *holder) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range h.held {
		rs.dropHold(r)
	}
	if h.ofAttempt && len(h.held) > 0 {
		rs.inUse.Done()
	}
	h.held, h.ended = nil, true
}

// release ends the driver's hold on a variable, if that is a resource.
func (rs *resources) release(id int64) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if i := slices.IndexFunc(rs.open, func(r *resource) bool { return r.id == id && !r.released }); i >= 0 {
		rs.open[i].released = true
		rs.dropHold(rs.open[i])
	}
}

// dropHold closes a resource after its last hold. That is done on another goroutine, since the user's func may be slow.
func (rs *resources) dropHold(r *resource) {
	r.holders--
	if r.holders > 0 || rs.ended {
		return
	}
	rs.open = slices.DeleteFunc(rs.open, func(other *resource) bool { return other == r })
	rs.closing.Go(func() {
		r.close()
		rs.letGo(r.needs)
	})
}

// closeAll closes what is still open when the executor ends, each before those that it needs.
func (rs *resources) closeAll() {
	rs.mu.Lock()
	open := rs.open
	rs.open, rs.ended = nil, true
	rs.mu.Unlock()

	closed := make(chan struct{})
	go func() {
		defer close(closed)
		rs.inUse.Wait() // a killed attempt may still be in a long call on a value
		rs.closing.Wait()
		for _, r := range slices.Backward(open) {
			r.close()
		}
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
		slog.Warn("flint: an executor value is still in use or being closed, and the executor ends without it", "waited", closeTimeout)
	}
}
