package child

import (
	"slices"
	"strings"
	"testing"
)

func TestLastWordsKeepACrashsFirstLine(t *testing.T) {
	var w LastWords
	w.Add([]byte("fatal error: concurrent map writes\n"))
	w.Add([]byte(strings.Repeat("goroutine 1 [running]:\n", 1000) + "the end\n"))
	got := w.String()
	if !strings.HasPrefix(got, ": fatal error: concurrent map writes\n") || !strings.HasSuffix(got, "the end") || len(got) > 2*keptBytes {
		t.Errorf("got %q", got)
	}
}

func TestLastWordsDoNotDependOnHowOutputIsCutIntoWrites(t *testing.T) {
	const output = "no panic: none\npanic: out of cheese\n\ngoroutine 1 [running]:\nnor this panic: x\n"
	for size := 1; size <= len(output); size++ {
		var w LastWords
		for piece := range slices.Chunk([]byte(output), size) {
			w.Add(piece)
		}
		if got := w.String(); !strings.HasPrefix(got, ": panic: out of cheese\nIts last output:\nno panic") {
			t.Fatalf("in writes of %d bytes: got %q", size, got)
		}
	}
}
