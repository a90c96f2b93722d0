// Package machine tells how much of this machine the process may use, under the limits of its control groups.
//
// A limit holds for all the groups below its own, as a pod's does for its containers and a systemd slice's for
// its services. The Go runtime looks only at the innermost group, and only at its CPU limit.
package machine

import (
	"math"
	"os"
	"runtime"
	"sync"
)

// limits is the tightest that any group sets. Each is infinite if none does.
type limits struct {
	memory float64 // in bytes
	cores  float64
}

var ownLimits = sync.OnceValue(func() limits { return readLimits(os.DirFS("/")) })

// Cores returns how many cores the process can keep busy. $GOMAXPROCS overrides every limit.
func Cores() int {
	if os.Getenv("GOMAXPROCS") != "" {
		return runtime.GOMAXPROCS(0)
	}
	return ownLimits().coresOf(runtime.GOMAXPROCS(0))
}

// coresOf rounds as the Go runtime does: up, and to no less than two.
func (l limits) coresOf(available int) int {
	return int(min(float64(available), max(math.Ceil(l.cores), 2)))
}

// MemoryLimit returns the most bytes that the process's groups allow, or math.MaxInt64 if they set no limit.
func MemoryLimit() int64 { return ownLimits().bytes() }

func (l limits) bytes() int64 {
	// Version 1 writes "no limit" as a number just below 2^63.
	if l.memory >= 1<<62 {
		return math.MaxInt64
	}
	return int64(l.memory)
}
