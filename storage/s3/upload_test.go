package s3

import (
	"testing"

	"github.com/flint/flint/internal/base/conf"
)

func TestPartsGrowOnlyNearTheLimitOfTheirNumber(t *testing.T) {
	const first = 8 * conf.MiB
	var even, total int64
	for i := range maxParts {
		size := sizeOfPart(first, i)
		total += size
		if size == first {
			even += size
		}
	}
	if even < 62*conf.GiB || total < 1024*conf.GiB || sizeOfPart(conf.GiB, maxParts-1) != 5*conf.GiB {
		t.Errorf("a file may have %d bytes in even parts, and %d in all", even, total)
	}
}
