package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/mailbox"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/rpc/wire"
	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
)

// attachment is an executor's end of its stream.
type attachment struct {
	stream wire.Driver_AttachClient
	env    executor.Env
	engine executor.Engine
	pool   *executor.Pool
	ended  *mailbox.Box[executor.Report]
	parts  wire.Assembler
}

// attach runs tasks on engine until the stream ends, and then closes the engine.
func attach(ctx context.Context, driver wire.DriverClient, engine executor.Engine, env executor.Env) (err error) {
	a := &attachment{env: env, engine: engine, ended: mailbox.New[executor.Report]()}
	a.pool = executor.NewPool(engine, env, func(r executor.Report) { a.ended.Put(r) })
	defer func() { err = errors.Join(err, a.pool.Close()) }()

	var reporting sync.WaitGroup
	defer reporting.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if a.stream, err = driver.Attach(ctx); err == nil {
		err = a.stream.Send(&wire.Reports{Ready: wire.FromExecutor(env.Self)})
	}
	if err != nil {
		return fmt.Errorf("attach to the driver: %w", rpc.Plain(ctx, err))
	}
	reporting.Go(func() {
		defer hangUp()
		a.report(ctx)
	})
	return a.obey()
}

func (a *attachment) obey() error {
	for {
		batch, err := a.stream.Recv()
		if err != nil {
			return nil //nolint:nilerr // however the driver goes, it is the executor's ordinary end
		}
		a.parts.Add(batch.Part)
		for _, order := range batch.Orders {
			a.carryOut(order)
		}
		if err := a.parts.Err(); err != nil {
			return fmt.Errorf("read the driver's orders: %w", err)
		}
	}
}

func (a *attachment) carryOut(order *wire.Order) {
	switch order := order.Order.(type) {
	case *wire.Order_Stage:
		code := a.parts.Open(order.Stage.Code)
		a.pool.AddStage(int(order.Stage.Id), func() []byte { return code })
	case *wire.Order_Launch:
		if launch := order.Launch.Task(a.parts.Open); a.parts.Err() == nil {
			a.pool.Launch(launch.Attempt, func() []byte { return launch.Input })
		}
	case *wire.Order_Kill:
		a.pool.Kill(task.ID(order.Kill.Attempt), string(order.Kill.Reason))
	case *wire.Order_DropStage:
		a.pool.DropStage(int(order.DropStage))
	case *wire.Order_Release:
		a.engine.Release(order.Release.Task())
	}
}

// report sends attempts' progress, their ends and heartbeats until the stream fails.
func (a *attachment) report(ctx context.Context) {
	defer a.ended.Close()
	interval, _ := a.env.Settings.Heartbeats()
	heartbeat := time.NewTicker(interval)
	defer heartbeat.Stop()
	meter := time.NewTicker(conf.ProgressInterval.Get(a.env.Settings))
	defer meter.Stop()
	limit := conf.MaxMessageSize.Get(a.env.Settings)
	batch := wire.NewBatcher(func(part *wire.Part, reports []*wire.Report) error {
		return a.stream.Send(&wire.Reports{Part: part, Reports: reports})
	})
	for err := error(nil); err == nil; {
		select {
		case <-ctx.Done():
			return
		case <-heartbeat.C:
			err = a.stream.Send(new(wire.Reports))
		case <-meter.C:
			if progress := a.engine.Progress(); len(progress) > 0 {
				err = a.stream.Send(&wire.Reports{Progress: wire.Each(progress, wire.FromProgress)})
			}
		case <-a.ended.Wake():
			reports, _ := a.ended.Take()
			for _, r := range reports {
				if size := len(r.Outcome.Accumulators); int64(size) > limit {
					r.Outcome = executor.TooLarge("the task's accumulator updates", size)
				}
				batch.Add(wire.FromOutcome(r.Attempt, r.Outcome, batch.Blob))
			}
			clear(reports)
			err = batch.Flush()
		}
	}
}
