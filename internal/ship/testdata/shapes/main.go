// Command shapes tries closures of every shape between two processes:
//
//	shapes pack | shapes open
//
// The first packs each closure and notes what the original answers. The second opens the parcels
// and compares. Each reports its faults on standard error, and the second prints a tally.
//
// It imports little, because it is built in many ways, and nothing that looks methods up by
// name, because that stops the linker from dropping unused ones.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/flint/flint/internal/ship"
)

type fn = func() any

type shape struct {
	name    string
	make    func() fn
	refusal string // part of the message, if the closure cannot travel
}

var shapes []shape

func travels(name string, make func() fn) { shapes = append(shapes, shape{name: name, make: make}) }

func refused(name, refusal string, make func() fn) {
	shapes = append(shapes, shape{name, make, refusal})
}

// num and text differ between the processes, and the compiler cannot fold them.
func num() int { return os.Getpid() + 1000 }

func text() string { return fmt.Sprint("text", num()) }

func all(values ...any) any { return values }

var failed bool

func fail(name string, problem any) {
	failed = true
	fmt.Fprintf(os.Stderr, "%s: %v\n", name, problem)
}

func main() {
	if os.Args[1] == "pack" {
		packAll()
	} else {
		openAll()
	}
	if failed {
		os.Exit(1)
	}
}

func packAll() {
	for _, s := range shapes {
		f := s.make()
		p, err := ship.Pack(f)
		switch {
		case s.refusal != "":
			checkRefusal(s, err)
		case err != nil:
			fail(s.name, err)
		default:
			want := fmt.Sprint(f())
			compare(s.name+", in the same process", p, want)
			fmt.Printf("%q %q %q\n", s.name, want, p.Bytes())
		}
	}
}

func checkRefusal(s shape, err error) {
	r, ok := errors.AsType[*ship.Refusal](err)
	if !ok || r.File == "" || r.Line == 0 || r.Path == "" || !strings.Contains(r.Error(), s.refusal) {
		fail(s.name, fmt.Sprintf("got %v, want a refusal with a place and %q", err, s.refusal))
	}
}

func openAll() {
	in, opened := bufio.NewReader(os.Stdin), 0
	for ; ; opened++ {
		var name, want, data string
		if _, err := fmt.Fscanf(in, "%q %q %q\n", &name, &want, &data); err != nil {
			if err != io.EOF && err != io.ErrUnexpectedEOF {
				fail("reading", err)
			}
			break
		}
		p, err := ship.Load([]byte(data))
		if err != nil {
			fail(name, err)
			continue
		}
		if f := compare(name, p, want); f != nil {
			// A copy can be shipped in its turn.
			if p, err = ship.Pack(f); err != nil {
				fail(name+", packed again", err)
				continue
			}
			compare(name+", packed again", p, want)
		}
	}
	fmt.Printf("%d of %d travelled\n", opened, len(shapes))
}

// compare runs two copies, so that a write that leaks from the first shows in the second. It
// returns a third, unused.
func compare(name string, p *ship.Parcel, want string) fn {
	var copies [3]fn
	for i := range copies {
		var err error
		if copies[i], err = ship.Open[fn](p, resolve); err != nil {
			fail(name, err)
			return nil
		}
	}
	runtime.GC() // frees whatever a copy holds by a pointer that the collector cannot see
	for _, f := range copies[:2] {
		if got := run(f); got != want {
			fail(name, fmt.Sprintf("got %.200s, want %.200s", got, want))
		}
	}
	return copies[2]
}

func run(f fn) (answer string) {
	defer func() {
		if r := recover(); r != nil {
			answer = fmt.Sprint("panic: ", r)
		}
	}()
	return fmt.Sprint(f())
}

func resolve(id int64) any { return id * 2 }

func newRef(id int) *ship.Ref { return &ship.Ref{ID: int64(id), Local: resolve(int64(id))} }
