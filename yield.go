package flint

import (
	"errors"
	"iter"

	"github.com/flint/flint/internal/codec"
	"github.com/flint/flint/internal/engine"
)

// errStop ends a walk whose visitor returns errors, when the next step wants no more records.
var errStop = errors.New("no more records are wanted")

func stopUnless(more bool) error {
	if more {
		return nil
	}
	return errStop
}

func ignoreStop(err error) error {
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

// copier returns a func that gives a value which its receiver may change without changing the original.
// A type that cannot be a record is passed on as it is.
func copier[T any]() func(T) T {
	if c, err := codec.For[T](); err == nil && c.Mutable() {
		return c.Clone
	}
	return func(x T) T { return x }
}

// guard makes yield safe to hand to user code: once it has returned false, or the task has been
// stopped, nothing more gets through, whether or not that code heeds it. more tells if that has happened.
//
// Inlined into its caller, its closure would lose the inlining of the calls within.
//
//go:noinline
func guard[T any](s engine.Step, yield func(T) bool) (emit func(T) bool, more *bool) {
	open := true
	return func(x T) bool {
		open = open && !s.Task.Stopped() && yield(x)
		s.Enter()
		return open
	}, &open
}

// guardPartition is guard for a partition's func, which may well recover from panics.
// One in a later step must fail the attempt all the same, or its row would be lost.
func guardPartition[T any](s engine.Step, yield func(T) bool) func(T) bool {
	emit, _ := guard(s, yield)
	return func(x T) (more bool) {
		returned := false
		defer func() {
			if !returned {
				s.Task.Rethrow(recover())
			}
		}()
		more, returned = emit(x), true
		return more
	}
}

var errWalkedTwice = Permanent(errors.New("a partition's records can be ranged over only once: " +
	"use iter.Pull to read them in steps, or slices.Collect to keep them"))

// input returns the same partition of a dependency as a sequence for user code.
// If computing it fails, the loop over it does not end as if it were complete: it is unwound.
func input[T any](s engine.Step, dep int) iter.Seq[T] {
	walked := false
	return func(yield func(T) bool) {
		if walked {
			s.Interrupt(errWalkedTwice)
			return
		}
		walked = true
		upstream := true
		defer func() {
			if upstream {
				s.Task.Rethrow(recover())
			}
		}()
		err := engine.Read(s.Parent(dep), func(x T) bool {
			s.Enter()
			upstream = false
			more := yield(x)
			upstream = true
			return more
		})
		if upstream = false; err != nil {
			s.Interrupt(err)
		}
	}
}
