package tested

import (
	"flag"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/flinttest"
)

var (
	size  = flag.Int("size", 1, "")
	early int
)

func TestMain(m *testing.M) {
	early = 1
	flinttest.Main(m)
}

func TestWithoutTasks(t *testing.T) {
	limit = 2
	if !keep(1) {
		t.Error()
	}
}

func TestWithTasks(t *testing.T) {
	limit = 1 // want `variable limit at tested/tested.go:7`
	runs := 0
	flinttest.Run(t, nil, func(t *testing.T, sc *flint.Context) {
		runs++
		flint.Parallelize(sc, []int{1}).Filter(func(n int) bool { return keep(n + early + *size) })
	})
	t.Log(runs)
}
