package kube

import "time"

const firstBackOff, longestBackOff = 250 * time.Millisecond, 30 * time.Second

// backOff is a pause that doubles with each failure in a row.
type backOff struct {
	failures int
	until    time.Time
}

func (b *backOff) isOver(now time.Time) bool { return !now.Before(b.until) }

// fail starts the next pause. It never lengthens one, or a steady trickle of failures would leave no end to it.
func (b *backOff) fail(now time.Time) {
	if !b.isOver(now) {
		return
	}
	if now.Sub(b.until) > longestBackOff {
		b.failures = 0
	}
	b.until, b.failures = now.Add(min(firstBackOff<<min(b.failures, 10), longestBackOff)), b.failures+1
}

// holdUntil keeps the pause from ending before a time that the API server has asked for.
func (b *backOff) holdUntil(end time.Time) {
	if end.After(b.until) {
		b.until = end
	}
}
