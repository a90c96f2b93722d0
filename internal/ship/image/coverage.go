package image

import (
	"slices"
	"sync/atomic"
)

// A CoverageHeader starts the counters of one function in a program built with -cover.
//
// A function writes its header when it is entered, and a func literal counts among the counters
// of the function around it. A process that runs a shipped literal has never entered that
// function, so it has counts with no header, and the hook that saves them at exit takes them for
// one and panics. The process that made the literal has the header, and sends it along.
type CoverageHeader struct {
	Place int
	Words [3]uint32 // the number of counters, the package and the function
}

// CoverageHeaders returns the headers of the functions that have run. Without -cover there are none.
func CoverageHeaders() []CoverageHeader {
	// A function that is first entered during a scan can throw it out of step, and the next
	// scan then differs.
	headers := scanCoverageHeaders()
	for {
		again := scanCoverageHeaders()
		if slices.Equal(headers, again) {
			return headers
		}
		headers = again
	}
}

func scanCoverageHeaders() []CoverageHeader {
	var headers []CoverageHeader
	counters := contents[atomic.Uint32](covctrs)
	for i := 0; i+len(CoverageHeader{}.Words) <= len(counters); i++ {
		if counters[i].Load() == 0 {
			continue
		}
		h := CoverageHeader{Place: i}
		for j := range h.Words {
			h.Words[j] = counters[i+j].Load()
		}
		headers = append(headers, h)
		i += len(h.Words) + int(h.Words[0]) - 1
	}
	return headers
}

// SetCoverageHeaders writes another process's headers, and reports whether they all fit.
func SetCoverageHeaders(headers []CoverageHeader) bool {
	counters := contents[atomic.Uint32](covctrs)
	for _, h := range headers {
		if h.Place < 0 || h.Place > len(counters)-len(h.Words) {
			return false
		}
		for j, word := range h.Words {
			counters[h.Place+j].CompareAndSwap(0, word)
		}
	}
	return true
}
