// The hand-over, the writes and the reads are each in another package.
package main

import (
	"context"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/vet/testdata/packages/settings"
	"github.com/flint/flint/internal/vet/testdata/packages/steps"
)

func main() {
	settings.Early = 1
	steps.Start()
	settings.Limit = 1 // want `changes settings.Limit at packages/main.go:15, .* Limit at steps/steps.go:12`
	settings.Load()    // want `changes factor at inner/inner.go:6, .* factor at inner/inner.go:8`
	sc, _ := flint.NewContext(context.Background(), nil)
	steps.Clean(flint.Parallelize(sc, []int{1}))
}
