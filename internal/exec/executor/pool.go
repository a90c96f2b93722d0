package executor

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/task"
)

const (
	// closeGrace is how long Close waits for tasks to heed their kill.
	closeGrace = 500 * time.Millisecond
	// An attempt that has waited for a slot for between one and two of these goes back to the driver, for another executor.
	longestWait = 50 * time.Millisecond
)

// Report is the end of an attempt.
type Report struct {
	Attempt task.ID
	Outcome task.Outcome
}

// Pool runs attempts on an engine, a fixed number at a time and the rest in order of arrival.
type Pool struct {
	engine  Engine
	report  func(Report)
	workers sync.WaitGroup

	mu       sync.Mutex
	free     int // slots
	stages   map[int]func() (Stage, error)
	attempts map[task.ID]*attempt
	queue    []*attempt
	watching bool // handBack will be called
	closed   bool
}

type attempt struct {
	task.Attempt
	stage     func() (Stage, error)
	input     func() []byte
	kill      context.CancelCauseFunc // nil while it is queued
	holdsSlot bool
	overdue   bool // it was queued at the last handBack
}

// NewPool returns a pool that owns engine, which was made from env.
// It calls report once for each launch, from any goroutine.
func NewPool(engine Engine, env Env, report func(Report)) *Pool {
	return &Pool{
		engine: engine, report: report, free: env.Self.Cores / conf.TaskCPUs.Get(env.Settings),
		stages: map[int]func() (Stage, error){}, attempts: map[task.ID]*attempt{},
	}
}

// AddStage makes a stage known, unless it is. Its first attempt calls code and loads the result.
func (p *Pool) AddStage(id int, code func() []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stages[id] == nil {
		p.stages[id] = sync.OnceValues(func() (Stage, error) { return p.engine.Load(code()) })
	}
}

// DropStage forgets a stage's code. Attempts that were launched keep it.
func (p *Pool) DropStage(id int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.stages, id)
}

// Launch runs an attempt of a known stage. input is called in the attempt's slot.
func (p *Pool) Launch(launched task.Attempt, input func() []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	a := &attempt{Attempt: launched, stage: p.stages[launched.Stage], input: input}
	p.attempts[a.ID] = a
	p.queue = append(p.queue, a)
	p.fillSlots()
	p.watchQueue()
}

func (p *Pool) watchQueue() {
	if len(p.queue) > 0 && !p.watching {
		p.watching = true
		time.AfterFunc(longestWait, p.handBack)
	}
}

func (p *Pool) handBack() {
	p.mu.Lock()
	var returned []task.ID
	p.queue = slices.DeleteFunc(p.queue, func(a *attempt) bool {
		if !a.overdue {
			a.overdue = true
			return false
		}
		delete(p.attempts, a.ID)
		returned = append(returned, a.ID)
		return true
	})
	p.watching = false
	p.watchQueue()
	p.mu.Unlock()
	for _, id := range returned {
		p.report(Report{id, task.Outcome{Ending: task.Killed, Failure: &task.Failure{Message: task.HandedBack}}})
	}
}

// Kill ends an attempt's context. Its slot is free at once, so a task that ignores this blocks no other.
func (p *Pool) Kill(id task.ID, reason string) {
	p.mu.Lock()
	a := p.attempts[id]
	queued := a != nil && a.kill == nil
	if queued {
		delete(p.attempts, id)
		p.queue = slices.DeleteFunc(p.queue, func(other *attempt) bool { return other == a })
	} else if a != nil {
		a.kill(killed(reason))
		p.vacate(a)
	}
	p.mu.Unlock()
	if queued {
		p.report(Report{id, task.Outcome{Ending: task.Killed}})
	}
}

func killed(reason string) error {
	return fmt.Errorf("%w: the task was killed: %s", context.Canceled, reason)
}

// Close kills the running attempts, waits a moment for them and closes the engine.
// Attempts that have not ended by then are not reported.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed, p.queue = true, nil
	for _, a := range p.attempts {
		if a.kill != nil {
			a.kill(killed("the executor is ending"))
		}
	}
	p.mu.Unlock()

	idle := make(chan struct{})
	go func() {
		p.workers.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(closeGrace):
	}
	return p.engine.Close()
}

func (p *Pool) fillSlots() {
	for p.free > 0 && len(p.queue) > 0 {
		a := p.queue[0]
		p.queue[0], p.queue = nil, p.queue[1:]
		p.free--
		ctx, kill := context.WithCancelCause(context.Background())
		a.kill, a.holdsSlot = kill, true
		p.workers.Go(func() { p.run(ctx, a) })
	}
}

func (p *Pool) vacate(a *attempt) {
	if a.holdsSlot {
		a.holdsSlot = false
		p.free++
		p.fillSlots()
	}
}

const goexitMessage = "the task called runtime.Goexit, as t.Fatal does"

// run has a goroutine to itself, so what a task does to its goroutine ends with the task.
func (p *Pool) run(ctx context.Context, a *attempt) {
	growStack(0)
	var outcome task.Outcome
	returned := false
	defer func() {
		if r := recover(); r != nil {
			outcome = Panicked(r)
		} else if !returned {
			outcome = task.Outcome{Ending: task.Failed, Failure: &task.Failure{Message: goexitMessage, Stack: string(debug.Stack())}}
		}
		p.finish(a, outcome)
	}()
	if stage, err := a.stage(); err != nil {
		outcome = Refused(fmt.Errorf("load the code of stage %d: %w", a.Stage, err))
	} else {
		outcome = stage.Run(ctx, task.Launch{Attempt: a.Attempt, Input: a.input()})
	}
	returned = true
}

// growStack has the stack grow once while there is nothing on it to move. Otherwise even an empty task doubles it
// several times from deep within, which takes a quarter of its time.
//
//go:noinline
func growStack(i int) byte {
	var frame [12 << 10]byte
	return frame[i]
}

func (p *Pool) finish(a *attempt, outcome task.Outcome) {
	a.kill(nil)
	p.mu.Lock()
	delete(p.attempts, a.ID)
	p.vacate(a)
	p.mu.Unlock()
	p.report(Report{a.ID, outcome})
}

// Refused is the outcome of an attempt that no retry can help.
func Refused(err error) task.Outcome {
	return task.Outcome{Ending: task.Failed, Failure: &task.Failure{Message: err.Error(), Permanent: true}}
}

// Panicked is the outcome of an attempt that met a panic. Call it where the panic is recovered.
func Panicked(value any) task.Outcome {
	return task.Outcome{Ending: task.Failed, Failure: &task.Failure{Message: fmt.Sprint("panic: ", value), Stack: string(debug.Stack())}}
}

// TooLarge is the outcome of an attempt that would send more than spark.rpc.message.maxSize in one piece.
func TooLarge(what string, size int) task.Outcome {
	return Refused(fmt.Errorf("%s would take %d bytes, which is more than %s allows: raise it, or keep large data in a file or a broadcast variable",
		what, size, conf.MaxMessageSize.Name()))
}
