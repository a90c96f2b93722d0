package localcluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/flint/flint/internal/cluster/backend"
)

func TestEachLineGetsOneLabel(t *testing.T) {
	var got writes
	out := &labelled{to: &got, label: "[7] "}
	for _, text := range []string{"one\ntw", "o\n\nthree\n"} {
		fmt.Fprint(out, text)
	}
	if want := `["[7] one\n[7] tw" "o\n[7] \n[7] three\n"]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestOnlyTheEndOfALongOutputIsKept(t *testing.T) {
	var kept transcript
	line := strings.Repeat("x", 1023) + "\n"
	for range 3 * keptOutput / len(line) {
		kept.add([]byte(line))
	}
	kept.add([]byte("the end"))
	note, rest, _ := strings.Cut(string(kept.read()), "\n")
	if !strings.Contains(note, "last 262144 of 786439 bytes") || len(rest) != keptOutput || !strings.HasSuffix(rest, "the end") {
		t.Errorf("got %q and %d bytes", note, len(rest))
	}
	if len(kept.text) > 2*keptOutput {
		t.Errorf("%d bytes are held", len(kept.text))
	}
}

func TestTheLatestEndedExecutorsKeepTheirOutput(t *testing.T) {
	c := new(cluster)
	for _, id := range []string{"0", "1", "2"} {
		c.logs.open(id).add([]byte("from " + id))
	}
	c.logs.retire("1", 1)
	c.logs.retire("2", 1)
	for id, want := range map[string]string{"0": "from 0", "1": "", "2": "from 2"} {
		var got strings.Builder
		if err := c.Log(t.Context(), id, &got); got.String() != want || errors.Is(err, backend.ErrNoLog) != (want == "") {
			t.Errorf("executor %s: got %q, %v", id, &got, err)
		}
	}
}
