package steps

import (
	"github.com/flint/flint"
	"github.com/flint/flint/internal/vet/testdata/packages/inner"
	"github.com/flint/flint/internal/vet/testdata/packages/settings"
)

func Start() { flint.Init() }

func Clean(r flint.RDD[int]) flint.RDD[int] {
	return flint.Map(r.Filter(func(n int) bool { return n < settings.Limit+settings.Early }), inner.Scale)
}
