package flint

import "github.com/flint/flint/internal/ship"

// Bind returns build(state), in a form that travels as state and build: each executor builds the
// func again. build must be a top-level func, or a literal that captures nothing.
//
// Ordinary closures need no Bind. An error asks for it where Flint cannot read what a closure captured:
// on an unknown toolchain or processor, or when a generic function captures a pointer whose type is a type parameter.
func Bind[S, F any](state S, build func(S) F) F { return ship.Bind(state, build) }
