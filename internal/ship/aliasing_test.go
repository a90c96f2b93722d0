package ship

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// A cell can be pointed at, and into, in every way that safe code has.
type cell struct {
	numbers [3]int
	name    string
	views   [2]any
}

// randomView leads to some part of one of the arrays.
func randomView(r *rand.Rand, arrays [][]cell) any {
	cells := arrays[r.IntN(len(arrays))]
	i := r.IntN(len(cells))
	c, end := &cells[i], i+r.IntN(min(len(cells)-i, 4)+1)
	switch r.IntN(12) {
	case 0:
		return c
	case 1:
		return &c.numbers[r.IntN(3)]
	case 2:
		return &c.numbers
	case 3:
		return c.numbers[r.IntN(2):2]
	case 4:
		return &c.name
	case 5:
		return c.views[r.IntN(2):]
	case 6:
		return cells[i:end]
	case 7:
		return cells[i:end:end]
	case 8:
		return (*[1]cell)(cells[i:])
	case 9:
		return map[int]any{0: randomView(r, arrays)}
	case 10:
		return func() any { return c }
	default:
		return nil
	}
}

// wander writes to all that it passes, and logs what it finds. Two graphs give the same log only
// if their parts share memory in the same way.
func wander(r *rand.Rand, view any, log *strings.Builder) {
	for range 12 {
		var next any
		switch v := view.(type) {
		case *cell:
			v.numbers[r.IntN(3)]++
			fmt.Fprint(log, v.numbers, v.name)
			next = v.views[r.IntN(2)]
		case *int:
			*v++
			fmt.Fprint(log, *v)
		case *[3]int:
			next = v[:]
		case []int:
			next = &v[r.IntN(len(v))]
		case *string:
			*v += "+"
			log.WriteString(*v)
		case []any:
			v[0], v[len(v)-1] = v[len(v)-1], v[0]
			next = v[0]
		case []cell:
			if len(v) > 0 {
				next = &v[r.IntN(len(v))]
			}
		case *[1]cell:
			next = &v[0]
		case map[int]any:
			next = v[0]
		case func() any:
			next = v()
		}
		view = next
	}
}

func TestRandomGraphsKeepTheirAliasing(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		arrays := [][]cell{make([]cell, 1), make([]cell, 1+r.IntN(6)), make([]cell, 1+r.IntN(200))}
		for _, cells := range arrays {
			for i := range cells {
				cells[i] = cell{[3]int{r.IntN(99)}, fmt.Sprint(i), [2]any{randomView(r, arrays), randomView(r, arrays)}}
			}
		}
		roots := make([]any, 1+r.IntN(6))
		for i := range roots {
			roots[i] = randomView(r, arrays)
		}
		var logs [2]strings.Builder
		for i, graph := range [][]any{roundTrip(roots), roots} {
			r := rand.New(rand.NewPCG(seed, 1))
			for range 100 {
				wander(r, graph[r.IntN(len(graph))], &logs[i])
			}
		}
		if logs[0].String() != logs[1].String() {
			t.Fatalf("seed %d: the copy behaves differently", seed)
		}
	}
}
