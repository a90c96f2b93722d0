package flint

import "github.com/flint/flint/internal/ship"

// Bind returns build(state), in a form that travels as state and build: each executor builds the
// func again. build must be a top-level func, or a literal that captures nothing.
//
// Ordinary closures need no Bind. It is the way to give a func state on a toolchain or processor
// where Flint cannot read what a closure captured, and says so.
func Bind[S, F any](state S, build func(S) F) F { return ship.Bind(state, build) }
