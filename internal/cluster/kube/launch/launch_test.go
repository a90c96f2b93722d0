package launch

import (
	"errors"
	"net/http"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// lateNetwork refuses connections until it is up.
type lateNetwork struct{ up time.Time }

func (n lateNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	if time.Now().Before(n.up) {
		return nil, syscall.ECONNREFUSED
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestAnExecutorWaitsForItsProxyButNotForEver(t *testing.T) {
	for delay, want := range map[time.Duration]error{10 * time.Second: nil, time.Hour: syscall.ECONNREFUSED} {
		synctest.Test(t, func(t *testing.T) {
			client := &http.Client{Transport: lateNetwork{time.Now().Add(delay)}}
			response, err := getOnceReachable(t.Context(), client, "http://in-memory.invalid")
			if err == nil {
				response.Body.Close()
			}
			if !errors.Is(err, want) {
				t.Errorf("with a delay of %v: got %v", delay, err)
			}
		})
	}
}
