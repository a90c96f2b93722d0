package kube

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/flint/flint/internal/testing/proctest"
)

type logLine struct {
	millis int
	text   string
}

// served returns lines as a kubelet sends them.
func served(lines []logLine) string {
	var log strings.Builder
	for _, line := range lines {
		log.WriteString(time.UnixMilli(int64(line.millis)).UTC().Format("2006-01-02T15:04:05.000000000Z07:00") + " " + line.text)
	}
	return log.String()
}

// randomLines has lines that share a stamp, that are out of order, that repeat, and that are longer than a buffer.
func randomLines(r *rand.Rand) (lines []logLine, whole string) {
	for burst := range 20 {
		millis := 100 + 10*burst - 15*r.IntN(2)
		for range 1 + r.IntN(3) {
			text := []string{"\n", "same\n", fmt.Sprintln("line", len(lines)), strings.Repeat("long ", 2000) + "\n"}[r.IntN(4)]
			lines = append(lines, logLine{millis, text})
			whole += text
		}
	}
	return append(lines, logLine{999, "no newline"}), whole + "no newline"
}

func TestEachByteOfALogIsShownOnce(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		lines, whole := randomLines(r)
		var out strings.Builder
		cursor := &logCursor{out: &out}
		first := 0 // of the current file
		for range 8 {
			log := served(lines[first:])
			cut := io.MultiReader(strings.NewReader(log[:r.IntN(len(log))]), iotest.ErrReader(io.ErrUnexpectedEOF))
			if err := cursor.read(cut); err == nil {
				t.Fatalf("seed %d: a broken connection gave no error", seed)
			}
			// The file was rotated while it was followed, somewhere before the last stamp that was shown.
			for i := first + 1; i < strings.Count(out.String(), "\n"); i++ {
				if lines[i].millis != lines[i-1].millis && r.IntN(8) == 0 {
					first = i
				}
			}
		}
		proctest.Must(t, cursor.read(strings.NewReader(served(lines[first:]))))
		if out.String() != whole || !cursor.isWhole() {
			t.Fatalf("seed %d: got %d bytes of %d; whole: %v", seed, out.Len(), len(whole), cursor.isWhole())
		}
	}
}

func TestFollowingALogAcrossConnections(t *testing.T) {
	a, b, c := logLine{1, "a long first line\n"}, logLine{2, "b\n"}, logLine{3, "c\n"}
	log := func(lines ...logLine) string { return served(lines) }
	const complaint = "unable to retrieve container logs"
	for name, test := range map[string]struct {
		connections []string // the last one is given again
		want, told  string
	}{
		"rotated while it was read":  {[]string{log(a, b), log(b, c)}, a.text + "b\nc\n", ""},
		"rotated while it was not":   {[]string{log(a), log(c)}, a.text + "c\n", "may be missing"},
		"rotated to an empty file":   {[]string{log(a), ""}, a.text, "may be missing"},
		"the kubelet fails once":     {[]string{log(a) + complaint, complaint, log(a, b)}, a.text + "b\n", ""},
		"the kubelet fails for good": {[]string{log(a), complaint}, a.text, complaint},
	} {
		synctest.Test(t, func(t *testing.T) {
			connections, deleted := 0, false
			m := submitterOf(t, func(w http.ResponseWriter, r *http.Request) error {
				switch {
				case r.Method == http.MethodDelete:
					deleted = true
				case path.Base(r.URL.Path) == "log":
					fmt.Fprint(w, test.connections[min(connections, len(test.connections)-1)])
					connections++
				case connections == 0:
					answerPod(w, meshedPod(t, runningMain))
				default:
					answerPod(w, meshedPod(t, endedAs(3, "Error")+", phase: Running"))
				}
				return nil
			})
			var out strings.Builder
			var told string
			state, err := m.Follow(t.Context(), "p", &out, func(news string) { told += news })
			if err != nil || state.ExitStatus != 3 || out.String() != test.want {
				t.Errorf("%s: got %+v, %v and %q", name, state, err, &out)
			}
			if whole := test.told == ""; deleted != whole || (told == "") != whole || !strings.Contains(told, test.told) {
				t.Errorf("%s: told %q; deleted: %v", name, told, deleted)
			}
		})
	}
}
