package eventlog

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
	"github.com/flint/flint/internal/observe/redact"
)

// flushesPerHeartbeat is after how many flush intervals without a line a log gets one, to show that its driver is alive.
const flushesPerHeartbeat = 3

// Writer is a listener that writes an application's log. It closes the file at ApplicationEnded.
type Writer struct {
	path   string
	warn   func(string)
	rename func() error
	mirror *mirror // nil on the local disk
	stop   func()  // ends keepUp, and waits for that

	mu sync.Mutex
	encoder
	lines     *json.Encoder
	layers    []io.Writer // from the buffer to the file
	lastLine  time.Time
	unflushed bool
	closed    bool
	err       error
}

// Create starts the log of an application in the folder of the settings.
func Create(files vfs.Files, id string, warn func(string)) (*Writer, error) {
	interval := conf.EventLogFlushInterval.Get(files.Settings)
	w := &Writer{warn: warn, rename: func() error { return nil }}
	w.encoder = encoder{
		submitted: map[[2]int]event.StageSubmitted{}, progress: map[task.ID]progressPace{}, heartbeat: flushesPerHeartbeat * interval,
	}
	if err := w.open(files, id); err != nil {
		return nil, fmt.Errorf("cannot write the event log in %s (%s): %w", conf.EventLogDir.Get(files.Settings), conf.EventLogDir.Name(), err)
	}
	var keeping sync.WaitGroup
	stopping := make(chan struct{})
	keeping.Go(func() { w.keepUp(interval, stopping) })
	w.stop = sync.OnceFunc(func() {
		close(stopping)
		keeping.Wait()
	})
	return w, nil
}

func (w *Writer) open(files vfs.Files, id string) error {
	folder, err := files.Resolve(conf.EventLogDir.Get(files.Settings))
	if err != nil {
		return err
	}
	w.path = vfs.Join(folder, id)
	compress := conf.EventLogCompress.Get(files.Settings)
	if compress {
		w.path += compressed
	}
	system, within, err := files.System(w.path)
	if err != nil {
		return err
	}
	// Where there is no rename, a file appears only when it is whole.
	if folders, ok := system.(connector.FolderSystem); ok {
		w.path, w.rename = w.path+inProgress, func() error { return folders.Rename(files.Context, within+inProgress, within) }
	}
	file, err := files.Create(w.path)
	if err != nil {
		return err
	}
	w.layers = []io.Writer{file}
	if compress {
		compressor, _ := zstd.NewWriter(file, zstd.WithEncoderConcurrency(1)) // the option is valid
		w.layers = []io.Writer{compressor, file}
	}
	buffer := bufio.NewWriterSize(w.layers[0], 64<<10)
	w.layers, w.lines = append([]io.Writer{buffer}, w.layers...), json.NewEncoder(buffer)
	if !vfs.IsLocal(folder) {
		w.mirror = newMirror(files, folder, id, w.warn)
		w.lines = json.NewEncoder(io.MultiWriter(buffer, w.mirror))
	}
	return nil
}

// OnEvent writes an event. Those of tasks and blocks wait for the next timed flush, and the others reach the file at once.
func (w *Writer) OnEvent(e event.Event) {
	e = redact.Event(e)
	if _, last := e.(event.ApplicationEnded); last {
		w.stop()
		defer w.close()
	}
	w.use(func() {
		w.write(w.encode(e)...)
		switch e.(type) {
		case event.TaskStarted, event.TaskProgressed, event.TaskEnded, event.BlockUpdated, event.TasksWaiting:
		default:
			w.flush()
		}
	})
}

// OnLost notes a gap in the log.
func (w *Writer) OnLost(count int) {
	w.warn(fmt.Sprintf("the event log %s fell behind and lacks %d events; raise %s", w.path, count, conf.EventQueueCapacity.Name()))
	w.use(func() { w.write(note{header: header{"FlintEventsLost"}, Count: count}) })
}

// SetOutcome records the application's outcome so far, for the case that the program exits without closing its context.
// It returns when that is stored. Any goroutine may call it.
func (w *Writer) SetOutcome(outcome event.Outcome, reason string) {
	w.use(func() {
		w.write(application{header: header{"FlintOutcome"}, Time: toMillis(time.Now()), Outcome: outcome.String(), Reason: reason})
		w.flush()
	})
	w.mirror.store()
}

// keepUp flushes the log at each interval, and writes tasks' progress and the heartbeats.
func (w *Writer) keepUp(interval time.Duration, stopping <-chan struct{}) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-stopping:
			return
		case <-ticker.C:
		}
		w.use(func() {
			now := time.Now()
			w.write(w.dueProgress(now)...)
			if !w.lastLine.IsZero() && now.Sub(w.lastLine) > w.heartbeat-interval {
				w.write(note{header: header{"FlintHeartbeat"}, Time: toMillis(now)})
			}
			w.flush()
		})
		w.mirror.store()
	}
}

// use runs work on the open file. After the first error, of which it warns, there is no more work.
func (w *Writer) use(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || w.closed {
		return
	}
	work()
	if w.err != nil {
		w.warn(fmt.Sprintf("the event log %s ends here: %v", w.path, w.err))
	}
}

func (w *Writer) write(lines ...any) {
	for _, line := range lines {
		w.err = cmp.Or(w.err, w.lines.Encode(line))
		w.lastLine, w.unflushed = time.Now(), true
	}
}

func (w *Writer) flush() {
	if !w.unflushed {
		return
	}
	w.unflushed = false
	for _, layer := range w.layers {
		if buffered, ok := layer.(interface{ Flush() error }); ok {
			w.err = cmp.Or(w.err, buffered.Flush())
		}
	}
}

func (w *Writer) close() {
	whole := false
	w.use(func() {
		w.closed = true
		for _, layer := range w.layers {
			if closer, ok := layer.(io.Closer); ok {
				w.err = errors.Join(w.err, closer.Close())
			}
		}
		if w.err == nil {
			w.err = w.rename()
		}
		whole = w.err == nil
	})
	if whole {
		w.mirror.remove()
	} else {
		w.mirror.store()
	}
}
