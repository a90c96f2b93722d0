package layout

import (
	"errors"
	"regexp"
	"runtime"
	"testing"

	// The more code is linked, the more closures the census sees.
	_ "go/types"
	_ "html/template"
	_ "net/http/pprof"

	_ "google.golang.org/grpc"
)

var closureName = regexp.MustCompile(`(\.func\d+(\.\d+)*|-fm|-range\d+|\.(go|defer)wrap\d+)$`)

// TestEveryClosureInTheBinaryIsExplained runs the analysis over code that other people wrote.
func TestEveryClosureInTheBinaryIsExplained(t *testing.T) {
	a, err := trusted()
	if err != nil {
		t.Fatal(err)
	}
	seen, onHeap := map[uintptr]bool{}, 0
	for _, ref := range a.references {
		pc := ref.target
		name := outermostFrame(pc).Function
		if seen[pc] || entryOf(pc) != pc || !closureName.MatchString(name) {
			continue
		}
		seen[pc] = true
		sites, err := a.sites(pc)
		if err == nil {
			_, err = agreedType(sites)
		}
		switch {
		case err == nil:
			onHeap++
		case !errors.Is(err, errNeverAllocated):
			t.Errorf("%s: %v", name, err)
		}
	}
	t.Logf("%s: %d closures, %d of them on the heap", runtime.GOARCH, len(seen), onHeap)
	if onHeap < 300 {
		t.Errorf("only %d closures on the heap were found", onHeap)
	}
}

func BenchmarkScanAndCanaries(b *testing.B) {
	a, err := trusted()
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if err := tryCanaries(newAnalysis(a.machine).layout); err != nil {
			b.Fatal(err)
		}
	}
}
