package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// saved makes an output folder with the given parts.
func saved(t *testing.T, parts ...string) string {
	out := t.TempDir()
	files := map[string]string{"_SUCCESS": "", ".part-0.crc": t.Name() + out}
	for i, part := range parts {
		files["part-"+string(rune('0'+i))] = part
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(out, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return out
}

func TestRefereeNoticesEveryDifference(t *testing.T) {
	for _, c := range []struct {
		parts             []string
		inOrder, anyOrder bool
	}{
		{[]string{"a\n", "", "b\nc\n"}, true, true},
		{[]string{"c\n", "a\nb\n"}, false, true},
		{[]string{"a\nb\n"}, false, false},
		{[]string{"a\nb\nc\nc\nc\n"}, false, false},
		{[]string{"a\nb\nd\n"}, false, false},
	} {
		agree := func(digest func(string) (string, error)) bool {
			r := referee{job: job{digest: digest}}
			if err := r.check("one", saved(t, "a\nb\n", "c\n"), ""); err != nil {
				t.Fatal(err)
			}
			return r.check("another", saved(t, c.parts...), "") == nil
		}
		if agree(digestInOrder) != c.inOrder || agree(digestInAnyOrder) != c.anyOrder {
			t.Errorf("%q: want agreement in order %v, in any order %v", c.parts, c.inOrder, c.anyOrder)
		}
	}
	if err := (&referee{job: jobs[0]}).check("one", t.TempDir(), ""); err == nil {
		t.Error("an output without _SUCCESS passed")
	}
}

func TestInputIsRepeatable(t *testing.T) {
	var digests [2]string
	for i := range digests {
		folder, err := sortRecords(t.TempDir(), 1)
		if err == nil {
			digests[i], err = digestInOrder(folder)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if digests[0] != digests[1] || !strings.HasPrefix(digests[0], "1000000 bytes") {
		t.Errorf("got %q", digests)
	}
}

func TestPrintedRunsAreRead(t *testing.T) {
	runs, err := printedRuns("noise\nRESULT wall_ns=9 cpu_ns=8\nRESULT wall_ns=5 cpu_ns=7\n", 2, usage{peakRSS: 3})
	if err != nil || runs[1] != (usage{wall: 5, cpu: 7, peakRSS: 3}) {
		t.Errorf("got %+v, %v", runs, err)
	}
	if _, err := printedRuns("noise\n", 1, usage{}); err == nil {
		t.Error("output without a result passed")
	}
}

func TestRatioIsSparksBestOverFlintsMedian(t *testing.T) {
	const s = time.Second
	var table strings.Builder
	err := report(&table, []comparison{{
		job:   "sort",
		spark: []result{{"rdd", []usage{{wall: 30 * s}}}, {"dataframe", []usage{{wall: 20 * s}}}},
		flint: []result{{"local", []usage{{9 * s, 9 * s, 1 << 20}, {4 * s, 6 * s, 3 << 20}, {5 * s, 7 * s, 2 << 20}}}},
	}})
	if got := strings.Join(strings.Fields(table.String()), " "); err != nil || !strings.HasSuffix(got, "sort local 5 4-9 7.00 3 4.00x") {
		t.Errorf("got %v\n%s", err, &table)
	}
}

func TestFailedProgramIsAnErrorWithItsOutput(t *testing.T) {
	_, _, err := measure(t.Context(), "go", "no-such-command")
	if err == nil || !strings.Contains(err.Error(), "unknown command") {
		t.Errorf("got %v", err)
	}
}
