package main

import (
	"math"
	"testing"

	"github.com/flint/flint/internal/base/conf"
)

func TestAWorkerOffersNoMoreThanItsCgroupAllows(t *testing.T) {
	const gib = conf.GiB
	for _, c := range []struct{ installed, limit, want int64 }{
		{64 * gib, math.MaxInt64, 63 * gib},
		{gib / 2, math.MaxInt64, gib},
		{64 * gib, 8 * gib, 7 * gib},
		{4 * gib, 8 * gib, 3 * gib},
		{64 * gib, gib + gib/2, gib},
		{64 * gib, gib / 2, gib / 2},
	} {
		if got := defaultOffer(c.installed, c.limit); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
