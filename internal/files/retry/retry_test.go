package retry

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToTheCapWithJitter(t *testing.T) {
	p := Policy{Base: time.Second, Cap: 5 * time.Second, FirstAtOnce: true}
	for retry, nominal := range map[int]time.Duration{0: 0, 1: time.Second, 2: 2 * time.Second, 3: 4 * time.Second, 4: p.Cap, 1000: p.Cap} {
		seen := map[time.Duration]bool{}
		for range 100 {
			pause := p.Pause(retry)
			seen[pause] = true
			if pause < nominal/2 || pause > nominal*3/2 {
				t.Errorf("retry %d waits %v, want about %v", retry, pause, nominal)
			}
		}
		if nominal > 0 && len(seen) == 1 {
			t.Errorf("retry %d has no jitter", retry)
		}
	}
}

func TestEachPolicyCountsItsOwnRetries(t *testing.T) {
	busy, lasting := errors.New("busy"), errors.New("lasting")
	policies := map[error]*Policy{
		io.EOF: {Retries: 1, Base: time.Second, Cap: time.Minute, Setting: "the.limit"},
		busy:   {Retries: 2, Base: time.Second, Cap: time.Minute},
	}
	caller := Caller{PolicyFor: func(err error) *Policy { return policies[err] }, LogLevel: slog.LevelError}
	for _, c := range []struct {
		outcomes []error
		want     string
	}{
		{[]error{busy, io.EOF, busy, nil}, ""},
		{[]error{busy, lasting}, "lasting"},
		{[]error{io.EOF, busy, io.EOF}, "EOF; gave up after 3 tries"},
		{[]error{io.EOF, io.EOF}, "raise the.limit"},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			err := caller.Do(t.Context(), func() error {
				tries++
				return c.outcomes[tries-1]
			})
			if tries != len(c.outcomes) || (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%v: got %v after %d tries", c.outcomes, err, tries)
			}
			if errors.Is(err, io.EOF) {
				t.Error("a connection's end passes for a file's")
			}
		})
	}
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		policy, start := &Policy{Retries: 1, Base: time.Hour, Cap: time.Hour}, time.Now()
		err := Caller{PolicyFor: func(error) *Policy { return policy }}.Do(ctx, func() error { return io.EOF })
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestOnlySilenceDuringACallTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		conn := Dialer{Silence: time.Minute}.Watch(near)
		const steps = 10
		go func() { // takes a request slowly, and then answers
			for range steps {
				time.Sleep(50 * time.Second)
				_, _ = io.CopyN(io.Discard, far, writeStep) // the other end reports a failure
			}
			_, _ = far.Write([]byte{1}) // the same
		}()
		answered := make(chan error)
		go func() {
			_, err := conn.Read(make([]byte, 1))
			answered <- err
		}()
		_, err := conn.Write(make([]byte, steps*writeStep))
		if err := errors.Join(err, <-answered); err != nil {
			t.Errorf("a slow request failed: %v", err)
		}

		time.Sleep(time.Hour)
		start := time.Now()
		_, readErr := conn.Read(make([]byte, 1))
		_, writeErr := conn.Write([]byte{1})
		if !errors.Is(readErr, os.ErrDeadlineExceeded) || !errors.Is(writeErr, os.ErrDeadlineExceeded) || time.Since(start) != 2*time.Minute {
			t.Errorf("after an idle hour got %v and %v in %v", readErr, writeErr, time.Since(start))
		}
	})
}
