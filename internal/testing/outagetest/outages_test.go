//go:build integration

package outagetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/flint/flint/internal/testing/faultproxy"
)

// fault is what an outage does.
type fault string

// The faults of the network, which last for a time.
const (
	refused fault = "refused"
	cut     fault = "cut"
	frozen  fault = "frozen"
	// lostAnswer lets a request take effect, and then refuses connections.
	lostAnswer fault = "lost answer"
)

// s3Faults are the faults of S3 itself, which last for a number of requests.
var s3Faults = map[fault]faultproxy.Fault{
	"SlowDown": faultproxy.SlowDown, "InternalError": faultproxy.InternalError, "lost answers": faultproxy.LoseAnswer,
	"errors in a 200": faultproxy.ErrorIn200, "empty 200s": faultproxy.EmptyIn200, emptyPages: faultproxy.EmptyPage,
	"short pages": faultproxy.ShortPage, "cut bodies": faultproxy.CutBody, "damaged bodies": faultproxy.DamageBody,
}

const emptyPages fault = "empty pages"

// forGood is the length of an outage that lasts until its job has ended.
const forGood = math.MaxInt32

// outage is a fault that starts at one of a job's requests.
type outage struct {
	fault  fault
	at     int
	length int // in milliseconds or in requests
}

func (o outage) String() string {
	if o.length == forGood {
		return fmt.Sprintf("%s for good from request %d", o.fault, o.at)
	}
	return fmt.Sprintf("%s for %d from request %d", o.fault, o.length, o.at)
}

// chooseOutages returns one or two for a job that makes about so many requests. Their lengths lie on both sides
// of what the lanes' retries outlast.
func (s *store) chooseOutages(random *rand.Rand, class laneClass, requests int) []outage {
	// Short lengths are as likely as long ones, whatever the scale.
	between := func(least, most float64) int { return int(least * math.Pow(most/least, random.Float64())) }
	outages := make([]outage, 1+random.IntN(2))
	for i := range outages {
		o := outage{fault: s.faults[random.IntN(len(s.faults))], at: 1 + random.IntN(requests)}
		// A commit comes last, and has the most ways to go wrong.
		if random.IntN(3) == 0 && class != dataNodeLane {
			o.at = requests - random.IntN(1+requests/4)
		}
		_, ofS3 := s3Faults[o.fault]
		switch {
		case o.fault == frozen: // a query has no time-out, so this one must end
			o.length = between(200, 10_000)
		case o.fault != emptyPages && o.fault != cut && random.IntN(4) == 0:
			o.length = forGood
		case ofS3:
			o.length = between(1, 40)
		default:
			o.length = between(5, 1000)
		}
		outages[i] = o
	}
	return outages
}

// weather brings a job's outages upon its lane.
type weather struct {
	lane    *lane
	outages []outage

	mu       sync.Mutex
	requests int
	struck   bool
	lifted   bool
	lasting  int // how many outages of the network have begun and not ended
	s3Fault  faultproxy.Fault
	s3Left   int
}

func (l *lane) begin(outages []outage) *weather {
	w := &weather{lane: l, outages: outages}
	if l.s3 != nil {
		l.s3.Inject(w.onS3Request)
		return w
	}
	for _, proxy := range l.watched {
		proxy.OnRequest(w.onRequest)
	}
	return w
}

// lift ends all outages. It returns the count of requests, and whether an outage has struck.
func (w *weather) lift() (requests int, struck bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lifted = true
	for _, proxy := range w.lane.struck {
		proxy.Reset()
	}
	return w.requests, w.struck
}

func (w *weather) onRequest() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests++
	for _, o := range w.outages {
		if o.at == w.requests && !w.lifted {
			w.start(o)
		}
	}
}

func (w *weather) onS3Request(r faultproxy.Request) faultproxy.Fault {
	w.onRequest()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lifted || w.s3Left == 0 || !w.s3Fault.AppliesTo(r) {
		return faultproxy.None
	}
	w.s3Left--
	w.struck = true
	return w.s3Fault
}

func (w *weather) start(o outage) {
	if s3Fault, ofS3 := s3Faults[o.fault]; ofS3 {
		w.s3Fault, w.s3Left = s3Fault, o.length
		return
	}
	switch o.fault {
	case cut:
		w.strike((*faultproxy.TCP).Cut, 0)
	case refused:
		w.strike((*faultproxy.TCP).Refuse, o.length)
	case frozen:
		w.strike((*faultproxy.TCP).Freeze, o.length)
	case lostAnswer:
		for _, proxy := range w.lane.struck {
			proxy.LoseAnswerTo("", w.unlessLifted(func() { w.strike((*faultproxy.TCP).Refuse, o.length) }))
		}
	}
}

func (w *weather) strike(do func(*faultproxy.TCP), milliseconds int) {
	w.struck = true
	w.lasting++
	for _, proxy := range w.lane.struck {
		do(proxy)
	}
	time.AfterFunc(time.Duration(milliseconds)*time.Millisecond, w.unlessLifted(w.end))
}

func (w *weather) end() {
	w.lasting--
	if w.lasting > 0 {
		return
	}
	for _, proxy := range w.lane.struck {
		proxy.Restore()
	}
}

// unlessLifted returns a func for later, which must not touch the lane's next job.
func (w *weather) unlessLifted(do func()) func() {
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.lifted {
			do()
		}
	}
}
