package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/flint/flint/internal/ship"
)

// Accumulator is a shared variable of which each attempt has its own Accumulation.
// Any other is a broadcast value, which an executor's tasks share.
type Accumulator interface {
	Start() Accumulation
}

// Accumulation is what one attempt has added to an accumulator.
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

// Open returns this attempt's own copy of a parcel, joined to the shared variables that it names.
func (t *Task) Open(parcel *ship.Parcel) (any, error) {
	return t.openWith(parcel, t.accumulation)
}

func (t *Task) openWith(parcel *ship.Parcel, start func(int64, Accumulator) (any, error)) (any, error) {
	var missing error
	opened, err := ship.Open[any](parcel, func(id int64) any {
		value, err := t.variable(id)
		if accumulator, ok := value.(Accumulator); ok {
			value, err = start(id, accumulator)
		}
		missing = errors.Join(missing, err)
		return value
	})
	return opened, errors.Join(err, missing)
}

func (t *Task) accumulation(id int64, accumulator Accumulator) (any, error) {
	if t.accumulations == nil {
		t.accumulations = map[int64]Accumulation{}
	}
	if t.accumulations[id] == nil {
		t.accumulations[id] = accumulator.Start()
	}
	return t.accumulations[id], nil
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
			return nil, fmt.Errorf("fetching a broadcast variable or an accumulator: %w", err)
		}
		v.value = value
	}
	if destroyed, ok := v.value.(Destroyed); ok {
		return nil, Permanentf("it uses a broadcast variable that was destroyed at %s", destroyed.Site)
	}
	return v.value, nil
}

func (t *Task) fetchVariable(id int64) (any, error) {
	packed, err := t.stage.engine.env.Driver.Broadcast(t.Context, id)
	if err != nil {
		return nil, err
	}
	parcel, err := ship.Load(packed)
	if err != nil {
		return nil, err
	}
	return t.openWith(parcel, func(int64, Accumulator) (any, error) {
		return nil, Permanentf("it holds an accumulator, which tasks cannot share: capture the accumulator by itself")
	})
}

// encodeUpdates returns what the attempt has added to accumulators, or nil.
func (t *Task) encodeUpdates() []byte {
	var updates []Update
	for id, accumulation := range t.accumulations {
		if sum, added := accumulation.Encode(); added {
			updates = append(updates, Update{id, sum})
		}
	}
	if updates == nil {
		return nil
	}
	return encode(updates)
}
