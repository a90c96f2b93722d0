package settings

import "github.com/flint/flint/internal/vet/testdata/packages/inner"

var Limit, Early int

func Load() { inner.SetFactor(2) }
