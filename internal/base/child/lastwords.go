package child

import (
	"bytes"
	"strings"
	"unicode"
)

const (
	keptBytes       = 2 << 10
	longestHeadline = 300
)

// LastWords is the end of a process's output. The line with which Go announces a crash is kept
// apart, because the stacks that follow it can be long.
type LastWords struct {
	tail     []byte
	cut      bool
	headline string
	line     []byte // the start of the line that has not ended
}

// Add takes the next output, which may begin and end anywhere in a line: Go prints a panic in several writes.
func (w *LastWords) Add(output []byte) {
	for piece := range bytes.Lines(output) {
		w.line = append(w.line, piece[:min(len(piece), longestHeadline-len(w.line))]...)
		if bytes.HasPrefix(w.line, []byte("panic: ")) || bytes.HasPrefix(w.line, []byte("fatal error: ")) {
			w.headline = string(bytes.TrimSpace(w.line))
		}
		if bytes.HasSuffix(piece, []byte("\n")) {
			w.line = w.line[:0]
		}
	}
	w.tail = append(w.tail, output...)
	if excess := len(w.tail) - keptBytes; excess > 0 {
		w.tail, w.cut = append(w.tail[:0], w.tail[excess:]...), true
	}
}

// String continues a sentence about the process. It has nothing that could command a terminal.
func (w *LastWords) String() string {
	text := strings.TrimRight(string(w.tail), "\r\n")
	if text == "" {
		return ""
	}
	if w.cut {
		text = "..." + text
	}
	text = "\nIts last output:\n" + text
	if w.headline != "" {
		text = ": " + w.headline + text
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || r == '\n' || r == '\t' {
			return r
		}
		return '?'
	}, text)
}
