package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/flint/flint/internal/exec/executor"
	"github.com/flint/flint/internal/model/task"
)

// fakeEngine runs the program that a stage's code names. It keeps a journal of what it was asked.
type fakeEngine struct {
	env executor.Env

	mu      sync.Mutex
	journal []string
}

func newFakeEngine(env executor.Env) (executor.Engine, error) { return &fakeEngine{env: env}, nil }

func (e *fakeEngine) note(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.journal = append(e.journal, fmt.Sprintf(format, args...))
}

func (e *fakeEngine) Load(code []byte) (executor.Stage, error) {
	name, arg, _ := strings.Cut(string(code), " ")
	if programs[name] == nil {
		return nil, errors.New("no program " + name)
	}
	e.note("load %s", name)
	return fakeStage{e, programs[name], arg}, nil
}

func (*fakeEngine) Progress() []task.Progress { return nil }

func (e *fakeEngine) Blocks() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "block of ", e.env.Self.ID) })
}

func (e *fakeEngine) Release(release task.Release) { e.note("release %v", release) }
func (e *fakeEngine) Close() error                 { return nil }

type fakeStage struct {
	engine  *fakeEngine
	program func(call) task.Outcome
	arg     string
}

func (s fakeStage) Run(ctx context.Context, launch task.Launch) task.Outcome {
	return s.program(call{ctx, s.engine, launch, s.arg})
}

type call struct {
	ctx context.Context
	*fakeEngine
	task.Launch
	arg string
}

func answer(parts ...any) task.Outcome {
	return task.Outcome{Value: []byte(strings.TrimSpace(fmt.Sprintln(parts...)))}
}

// pattern returns n bytes in which a part that is lost, doubled or moved shows.
func pattern(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(i % 251)
	}
	return b
}

var programs = map[string]func(call) task.Outcome{
	"echo": func(c call) task.Outcome { return task.Outcome{Value: c.Input} },
	"arg":  func(c call) task.Outcome { return task.Outcome{Value: []byte(c.arg)} },
	"pid":  func(call) task.Outcome { return answer(os.Getpid()) },
	"large": func(c call) task.Outcome {
		n, _ := strconv.Atoi(c.arg)
		return task.Outcome{Value: pattern(n)}
	},
	"update": func(c call) task.Outcome {
		n, _ := strconv.Atoi(c.arg)
		return task.Outcome{Accumulators: pattern(n)}
	},
	"journal": func(c call) task.Outcome {
		c.mu.Lock()
		defer c.mu.Unlock()
		return answer(strings.Join(c.journal, "; "))
	},
	"panic": func(c call) task.Outcome { panic(c.arg) },
	"flaky": func(c call) task.Outcome {
		if c.Number < 2 {
			panic("not yet")
		}
		return answer("attempt", c.Number)
	},
	"wait": func(c call) task.Outcome {
		fmt.Fprint(os.Stdout, c.arg)
		<-c.ctx.Done()
		return task.Outcome{Ending: task.Killed}
	},
	"print": func(c call) task.Outcome {
		fmt.Fprintln(os.Stdout, "out", c.Partition)
		fmt.Fprintln(os.Stderr, "err", c.Partition)
		return task.Outcome{}
	},
	"signal": func(c call) task.Outcome {
		if sig, _ := strconv.Atoi(c.arg); c.env.Self.ID == "0" {
			_ = syscall.Kill(os.Getpid(), syscall.Signal(sig))
			<-c.ctx.Done()
		}
		return answer(c.env.Self.ID)
	},
	"crash": func(c call) task.Outcome {
		go panic(c.arg)
		select {}
	},
	"scratch": func(c call) task.Outcome {
		dir, err := c.env.Disks.Next()
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, fmt.Sprint(c.ID)), nil, 0o600)
		}
		return answer(err)
	},
	"surroundings": func(c call) task.Outcome {
		dir, _ := os.Getwd()
		return answer(os.Args, dir, time.Unix(0, 0), c.env.Memory, strings.Contains(fmt.Sprint(os.Environ()), "FLINT_EXECUTOR"))
	},
	"nested": func(c call) task.Outcome {
		ServeIfExecutor(newFakeEngine)
		_, err := Start(c.ctx, Options{})
		return answer(err)
	},
	"write": func(c call) task.Outcome {
		self := c.env.Self
		return task.Outcome{MapStatus: &task.MapStatus{
			Executor: self.ID, Host: self.Host, Address: self.Address, Attempt: c.ID, Sizes: task.Sizes{1}, Checksum: task.Checksum{Keys: uint64(c.Partition)},
		}}
	},
	"outputs": func(c call) task.Outcome {
		outputs, err := c.env.Driver.MapOutputs(c.ctx, 0)
		var checksums []uint64
		for _, status := range outputs {
			checksums = append(checksums, status.Checksum.Keys)
		}
		return answer(checksums, err)
	},
	"commit": func(c call) task.Outcome { return answer(c.env.Driver.CanCommit(c.ctx, c.ID)) },
	"cache": func(c call) task.Outcome {
		block := task.Block{RDD: 7, Partition: 3}
		holders := func() bool {
			list, _ := c.env.Driver.BlockHolders(c.ctx, block)
			return len(list) == 1 && list[0] == c.env.Self
		}
		added := c.env.Driver.UpdateBlocks(c.ctx, []task.HeldBlock{{Block: block}}, nil)
		held := holders()
		dropped := c.env.Driver.UpdateBlocks(c.ctx, nil, []task.Block{block})
		return answer(added, held, dropped, holders())
	},
	"broadcast": func(c call) task.Outcome {
		id, _ := strconv.ParseInt(c.arg, 10, 64)
		value, err := c.env.Driver.Broadcast(c.ctx, id)
		if err != nil {
			return answer(err)
		}
		return task.Outcome{Value: value}
	},
	"fetch": func(c call) task.Outcome {
		peers, _ := c.env.Driver.Executors(c.ctx)
		blocks := map[string]string{}
		for _, peer := range peers {
			blocks[peer.ID] = get(c.env.Peers, peer.Address)
		}
		return answer(blocks)
	},
	"address": func(c call) task.Outcome { return answer(c.env.Self.Address) },
}

func get(client *http.Client, address string) string {
	response, err := client.Get("http://" + address + "/")
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
