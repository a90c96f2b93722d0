package ship

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"reflect"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	text "text/template"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func reopen[T any](p *Parcel) T { return must(Open[T](must(Load(p.Bytes())), nil)) }

func roundTrip[T any](v T) T { return reopen[T](must(Pack(v))) }

func TestPackTakesASnapshot(t *testing.T) {
	centroids := []float64{1}
	p := must(Pack(func() float64 { return centroids[0] }))
	centroids[0] = 2
	centroids = []float64{3}
	if got := reopen[func() float64](p)(); got != 1 {
		t.Errorf("got %v, want the value at the time of Pack", got)
	}
}

func TestConcurrentAttemptsShareNoWrites(t *testing.T) {
	calls := map[string][]int{"n": {0}}
	p := must(Pack(func() int { calls["n"][0]++; return calls["n"][0] }))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if got := must(Open[func() int](p, nil))(); got != 1 {
				t.Errorf("an attempt saw %d calls", got)
			}
		})
	}
	wg.Wait()
}

type operator[T, U any] struct{ f func(T) U }

func TestOpenSharesWhatCannotBeWritten(t *testing.T) {
	prefix, n := strings.Repeat("x", 1<<20), os.Getpid()
	p := must(Pack[any](operator[int, int]{func(x int) int { return x + n + len(prefix) }}))
	if got := must(Open[any](p, nil)).(operator[int, int]).f(1); got != 1+n+1<<20 {
		t.Errorf("got %d", got)
	}
	if allocs := testing.AllocsPerRun(10, func() { must(Open[any](p, nil)) }); allocs > 1 {
		t.Errorf("Open allocates %v times", allocs)
	}
}

func TestOpenAsAnotherTypeFails(t *testing.T) {
	if _, err := Open[string](must(Pack(1)), nil); err == nil {
		t.Error("an int was opened as a string")
	}
}

func TestRefTravelsAsItsID(t *testing.T) {
	ref := &Ref{ID: 4, Local: make(chan int)}
	p := must(Pack([]*Ref{ref, ref}))
	if refs := p.Refs(); len(refs) != 1 || refs[0] != ref {
		t.Errorf("Refs = %v", refs)
	}
	got := must(Open[[]*Ref](must(Load(p.Bytes())), func(id int64) any { return id + 1 }))
	if got[0] != got[1] || *got[0] != (Ref{4, int64(5)}) {
		t.Errorf("got %v and %v", got[0], got[1])
	}
}

type chain struct {
	next *chain
	done chan int
}

func TestDepthCostsNoStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	const length = 100_000
	tail := &chain{}
	head := tail
	for range length - 1 {
		head = &chain{next: head}
	}
	n := 0
	for c := roundTrip(head); c != nil; c = c.next {
		n++
	}
	if n != length {
		t.Errorf("%d links arrived", n)
	}
	tail.done = make(chan int)
	if _, err := Pack(head); err == nil || len(err.Error()) > 400 || !strings.Contains(err.Error(), ".next.done") {
		t.Errorf("got %.500v", err)
	}
}

func TestTheRestOfALargeArrayStaysBehind(t *testing.T) {
	points := make([]int, 1<<20)
	for i := range points {
		points[i] = i
	}
	p := must(Pack(points[5:8]))
	if got := reopen[[]int](p); fmt.Sprint(got, cap(got)) != "[5 6 7] 3" || len(p.Bytes()) > 1<<16 {
		t.Errorf("%v with capacity %d took %d bytes", got, cap(got), len(p.Bytes()))
	}
}

func TestMonotonicReadingIsDropped(t *testing.T) {
	now := time.Now()
	if got, want := roundTrip(now).String(), now.Round(0).String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTemplateAndLoggersTravel(t *testing.T) {
	page := text.Must(text.New("").Funcs(text.FuncMap{"up": strings.ToUpper}).Parse(`{{range .}}{{up .}}{{end}}`))
	loggers := []*slog.Logger{slog.Default(), slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("job", 1)}
	var document any
	if err := json.Unmarshal([]byte(`{"words": ["a", "b"]}`), &document); err != nil {
		t.Fatal(err)
	}
	got := roundTrip(func() string {
		var b strings.Builder
		err := page.Execute(&b, document.(map[string]any)["words"])
		loggers[0].Debug("below the level")
		loggers[1].Debug("below the level")
		return fmt.Sprint(b.String(), err)
	})()
	if got != "AB<nil>" {
		t.Errorf("got %q", got)
	}
}

func TestUsedProtocolBufferTravels(t *testing.T) {
	message := durationpb.New(time.Minute)
	want := must(proto.Marshal(message))
	if got := must(proto.Marshal(roundTrip(message))); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestPackErrorsCopiesAllButSentinels(t *testing.T) {
	sent := fmt.Errorf("task: %w", &fs.PathError{Op: "read", Path: "in.txt", Err: io.EOF})
	got := reopen[[]error](must(PackErrors([]error{sent})))[0]
	pathErr, ok := errors.AsType[*fs.PathError](got)
	if !ok || pathErr.Path != "in.txt" || !errors.Is(got, io.EOF) || got.Error() != sent.Error() {
		t.Errorf("got %#v", got)
	}
}

var errSetLater error

func TestSentinelThatDiffersInTheReceiverIsAnError(t *testing.T) {
	errSetLater = errors.New("the driver's")
	p := must(Pack(errSetLater))
	for _, errSetLater = range []error{nil, errors.New("another"), fs.ErrClosed} {
		if _, err := Open[error](must(Load(p.Bytes())), nil); err == nil || !strings.Contains(err.Error(), "the driver's") {
			t.Errorf("with %v in the variable: %v", errSetLater, err)
		}
	}
}

func TestTypeIDs(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		id, _ := TypeID(typ)
		if got, _ := TypeByID(id); got != typ {
			t.Errorf("%v came back as %v", typ, got)
		}
		for _, wrong := range []uint64{id + 8, id ^ 1<<40} {
			if got, ok := TypeByID(wrong); ok {
				t.Errorf("a damaged ID of %v names %v", typ, got)
			}
		}
		switch typ.Kind() {
		case reflect.Struct:
			for f := range typ.Fields() {
				check(f.Type)
			}
		case reflect.Array, reflect.Chan, reflect.Map, reflect.Pointer, reflect.Slice:
			check(typ.Elem())
		}
	}
	check(reflect.TypeOf([]struct {
		*testing.T
		*text.Template
		operator[string, error]
	}{}))
	if _, ok := TypeID(reflect.ArrayOf(12345, reflect.TypeFor[chain]())); ok {
		t.Error("a type made at run time has an ID")
	}
}

func TestBinaryHash(t *testing.T) {
	if hash := must(BinaryHash()); !regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString(hash) {
		t.Errorf("got %q", hash)
	}
}

func BenchmarkParcel(b *testing.B) {
	n, re, floats, words := os.Getpid(), regexp.MustCompile(`(\w+)@(\w+)\.com`), make([]float64, 1<<17), map[string]int{}
	for i := range 10_000 {
		words[fmt.Sprint("word", i)] = i
	}
	for name, f := range map[string]func(string) int{
		"int":      func(string) int { return n },
		"regexp":   func(s string) int { return len(re.FindString(s)) },
		"1MBSlice": func(string) int { return len(floats) },
		"10kMap":   func(s string) int { return words[s] },
	} {
		op := any(operator[string, int]{f})
		p := must(Pack(op))
		b.Run("Pack/"+name, func(b *testing.B) {
			for b.Loop() {
				must(Pack(op))
			}
		})
		b.Run("Open/"+name, func(b *testing.B) {
			for b.Loop() {
				must(Open[any](p, nil))
			}
		})
	}
}
