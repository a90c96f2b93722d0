package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/flint/flint/internal/ship"
)

// Accumulator is a shared variable of which each scope has its own Accumulation.
// Any other is a ResourceRecipe or a broadcast value, which an executor's tasks share.
type Accumulator interface {
	Start() Accumulation
}

// Accumulation is what one scope has added to an accumulator.
type Accumulation interface {
	// Encode returns the sum, or false if nothing was added.
	Encode() (sum []byte, added bool)
}

// Update is an Accumulation on its way to the driver.
type Update struct {
	ID  int64
	Sum []byte
}

// DecodeUpdates reads a task's Outcome.Accumulators.
func DecodeUpdates(b []byte) ([]Update, error) { return decode[[]Update](b) }

// Destroyed takes the place of a broadcast value that the program has destroyed.
type Destroyed struct{ Site string }

// variables is the shared variables that an executor has fetched: a *variable by id.
type variables struct{ sync.Map }

type variable struct {
	fetching chan struct{} // a lock that a killed task can stop waiting for
	value    any
}

// Open returns a copy of a parcel, joined to the shared variables that it names.
func (s Step) Open(parcel *ship.Parcel) (any, error) {
	return s.Task.openWith(parcel, &s.Task.resources, s.scope.accumulation)
}

func (t *Task) openWith(parcel *ship.Parcel, user *holder, start func(int64, Accumulator) (any, error)) (any, error) {
	var missing error
	opened, err := ship.Open[any](parcel, func(id int64) any {
		value, err := t.variable(id)
		if accumulator, ok := value.(Accumulator); ok {
			value, err = start(id, accumulator)
		}
		if r, ok := value.(*resource); ok {
			value, err = r.value, t.stage.engine.resources.hold(r, user)
		}
		missing = errors.Join(missing, err)
		return value
	})
	return opened, errors.Join(err, missing)
}

func (sc *scope) accumulation(id int64, accumulator Accumulator) (any, error) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.accumulations == nil {
		sc.accumulations = map[int64]Accumulation{}
	}
	if sc.accumulations[id] == nil {
		sc.accumulations[id] = accumulator.Start()
	}
	return sc.accumulations[id], nil
}

// variable returns a shared variable, which the first task to need it fetches.
func (t *Task) variable(id int64) (any, error) {
	e := t.stage.engine
	entry, ok := e.variables.Load(id)
	if !ok {
		entry, _ = e.variables.LoadOrStore(id, &variable{fetching: make(chan struct{}, 1)})
	}
	v, _ := entry.(*variable)
	select {
	case v.fetching <- struct{}{}:
		defer func() { <-v.fetching }()
	case <-t.Context.Done():
		return nil, context.Cause(t.Context)
	}
	if v.value == nil {
		value, err := t.fetchVariable(id)
		if err != nil {
			return nil, err
		}
		v.value = value
	}
	if destroyed, ok := v.value.(Destroyed); ok {
		return nil, Permanentf("it uses a broadcast variable that was destroyed at %s", destroyed.Site)
	}
	return v.value, nil
}

// fetchVariable returns what the executor's tasks share of a variable.
func (t *Task) fetchVariable(id int64) (value any, err error) {
	// The resources that the variable captured stay open for as long as it does, or until the end for a broadcast.
	needs := new(holder)
	defer func() {
		if value == nil {
			t.stage.engine.resources.letGo(needs)
		}
	}()
	fetched, err := t.fetchParcel(id, needs)
	if err != nil {
		return nil, fmt.Errorf("fetching a shared variable: %w", err)
	}
	recipe, isRecipe := fetched.(ResourceRecipe)
	if !isRecipe {
		return fetched, nil
	}
	made, err := t.openResource(id, recipe, needs)
	if err != nil {
		return nil, err
	}
	return made, nil
}

func (t *Task) fetchParcel(id int64, needs *holder) (any, error) {
	packed, err := t.stage.engine.env.Driver.Broadcast(t.Context, id)
	if err != nil {
		return nil, err
	}
	parcel, err := ship.Load(packed)
	if err != nil {
		return nil, err
	}
	return t.openWith(parcel, needs, func(int64, Accumulator) (any, error) {
		return nil, Permanentf("it holds an accumulator, which tasks cannot share: capture the accumulator by itself")
	})
}

// finish closes a scope, and returns what was added to accumulators in it.
func (sc *scope) finish() []Update {
	sc.close()
	sc.mu.Lock()
	defer sc.mu.Unlock()
	updates := sc.updates
	for id, accumulation := range sc.accumulations {
		if sum, added := accumulation.Encode(); added {
			updates = append(updates, Update{id, sum})
		}
	}
	return updates
}

// adopt makes the updates of a scope within this one its own.
func (sc *scope) adopt(updates []Update) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.updates = append(sc.updates, updates...)
}

// encodeUpdates returns nil if there are none.
func encodeUpdates(updates []Update) []byte {
	if len(updates) == 0 {
		return nil
	}
	return encode(updates)
}
