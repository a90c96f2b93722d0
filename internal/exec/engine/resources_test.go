package engine

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// countingOpener counts how often its value is closed.
type countingOpener struct{ closes atomic.Int64 }

func (*countingOpener) Open(context.Context) (any, error) { return 1, nil }

func (o *countingOpener) Close(any) error {
	o.closes.Add(1)
	return nil
}

func TestAReleasedResourceStaysOpenForTheAttemptsThatHoldIt(t *testing.T) {
	var all resources
	opener := new(countingOpener)
	r := &resource{ResourceRecipe: ResourceRecipe{Opener: opener}, id: 7, cancel: func() {}, needs: new(holder), holders: 1}
	wantCloses := func(want int64, when string) {
		t.Helper()
		all.closing.Wait()
		if got := opener.closes.Load(); got != want {
			t.Errorf("%s it has been closed %d times, want %d", when, got, want)
		}
	}
	all.add(r)
	var winner, straggler holder
	for _, h := range []*holder{&winner, &straggler, &straggler} {
		if err := all.hold(r, h); err != nil {
			t.Fatal(err)
		}
	}

	all.letGo(&winner)
	all.release(r.id)
	all.release(r.id)
	wantCloses(0, "while an attempt runs")
	all.letGo(&straggler)
	wantCloses(1, "after the last attempt")
	if all.hold(r, new(holder)) == nil {
		t.Error("an attempt was given the closed value")
	}
	all.closeAll()
	wantCloses(1, "at the end")
}

func TestTheExecutorsEndWaitsForAnAttemptThatHoldsAResource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all resources
		opener := new(countingOpener)
		r := &resource{ResourceRecipe: ResourceRecipe{Opener: opener}, cancel: func() {}, needs: new(holder), holders: 1}
		all.add(r)
		killed := &holder{ofAttempt: true}
		if err := all.hold(r, killed); err != nil {
			t.Fatal(err)
		}
		go all.closeAll()
		synctest.Wait()
		if opener.closes.Load() != 0 {
			t.Error("it was closed while an attempt held it")
		}
		all.letGo(killed)
		synctest.Wait()
		if got := opener.closes.Load(); got != 1 {
			t.Errorf("it has been closed %d times", got)
		}
	})
}
