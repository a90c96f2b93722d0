package localcluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"golang.org/x/term"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend"
)

// keptOutput is how much of what an executor prints stays in the driver's memory, for the pages.
const keptOutput = 256 << 10

// transcript is the end of what one executor has printed, on both its streams.
type transcript struct {
	mu    sync.Mutex
	text  []byte
	total int64
}

func (t *transcript) add(output []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += int64(len(output))
	t.text = append(t.text, output...)
	if len(t.text) > 2*keptOutput { // twice, so that text is seldom moved
		t.text = slices.Delete(t.text, 0, len(t.text)-keptOutput)
	}
}

// read returns a copy, after a line that says so if it is not the whole.
func (t *transcript) read() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.total <= keptOutput {
		return bytes.Clone(t.text)
	}
	const note = "[flint: these are the last %d of %d bytes; the driver's own output has the rest]\n%s"
	return fmt.Appendf(nil, note, keptOutput, t.total, t.text[len(t.text)-keptOutput:])
}

// logs has the transcripts of the live executors, and of the latest that have ended.
type logs struct {
	mu    sync.Mutex
	byID  map[string]*transcript
	ended []string
}

func (l *logs) open(executor string) *transcript {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[string]*transcript{}
	}
	l.byID[executor] = new(transcript)
	return l.byID[executor]
}

// retire notes an executor's end, and keeps the transcripts of only so many that have ended.
func (l *logs) retire(executor string, keep int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = append(l.ended, executor)
	if len(l.ended) > keep {
		delete(l.byID, l.ended[0])
		l.ended = l.ended[1:]
	}
}

func (l *logs) find(executor string) *transcript {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[executor]
}

// Log implements backend.Logged.
func (c *cluster) Log(_ context.Context, executor string, out io.Writer) error {
	t := c.logs.find(executor)
	if t == nil {
		return fmt.Errorf("%w: the driver keeps none of an executor %.80q", backend.ErrNoLog, executor)
	}
	_, err := out.Write(t.read())
	return err
}

// terminalFor returns where an executor's two streams go.
func (c *cluster) terminalFor(executor string) (stdout, stderr io.Writer) {
	stdout, stderr = c.config.Stdout, c.config.Stderr
	label := "[executor " + executor + "] "
	choice := conf.LabelOutput.Get(c.config.Settings)
	if choice == "always" || choice == "auto" && term.IsTerminal(int(os.Stdout.Fd())) {
		stdout = &labelled{to: stdout, label: label}
	}
	if choice != "never" {
		stderr = &labelled{to: stderr, label: label}
	}
	return stdout, stderr
}

// labelled puts a label before each line.
type labelled struct {
	to     io.Writer
	label  string
	inLine bool // the last write ended in the middle of a line
}

func (l *labelled) Write(output []byte) (int, error) {
	var text []byte
	for line := range bytes.Lines(output) {
		if !l.inLine {
			text = append(text, l.label...)
		}
		text = append(text, line...)
		l.inLine = !bytes.HasSuffix(line, []byte("\n"))
	}
	_, err := l.to.Write(text) // in one write, so that another executor's lines cannot come between
	return len(output), err
}
