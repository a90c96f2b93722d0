package localcluster

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// writes keeps each write apart.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func TestOutputComesInWholeLinesFromTheHandOverOn(t *testing.T) {
	var got writes
	out, err := newOutput(&got, io.Discard, new(transcript))
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(out.stdout.writeEnd, "banner\nprompt")
	out.unmute()
	for _, text := range []string{"one\ntw", "o\nthree"} {
		fmt.Fprint(out.stdout.writeEnd, text)
		out.flush()
	}
	out.close()
	if want := `["one\n" "two\n" "three"]`; fmt.Sprintf("%q", got) != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestAnEndlessLineIsNotHoarded(t *testing.T) {
	var got writes
	out, err := newOutput(&got, io.Discard, new(transcript))
	if err != nil {
		t.Fatal(err)
	}
	out.unmute()
	line := strings.Repeat("x", 10*pipeSize)
	fmt.Fprint(out.stdout.writeEnd, line)
	out.close()
	if strings.Join(got, "") != line || len(got) < 5 {
		t.Errorf("got %d bytes in %d writes", len(strings.Join(got, "")), len(got))
	}
}
