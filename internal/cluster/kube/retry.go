package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/flint/flint/internal/base/conf"
)

const (
	// warmUp is how long after an outage a refusal is doubted. A server that restarts answers before it has read its roles.
	warmUp = 30 * time.Second
	// longestRetryPause is short, so that the end of an outage is soon noticed.
	longestRetryPause = 5 * time.Second
	// cleanUpTimeout keeps a program that has done its work from waiting out a long outage.
	cleanUpTimeout = 2 * time.Minute
)

// contact remembers how the connections to the API server have fared, the informer's among them.
type contact struct {
	// expected says that the server's address is known to be right, so that no answer means an outage.
	expected   atomic.Bool
	lastOutage atomic.Pointer[time.Time]
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *contact) observe(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil {
			c.expected.Store(true)
		} else if !errors.Is(err, context.Canceled) {
			c.lastOutage.Store(new(time.Now()))
		}
		return response, err
	})
}

// isWarmingUp reports whether err may be the refusal of a server that has only just come back.
func (c *contact) isWarmingUp(err error) bool {
	last := c.lastOutage.Load()
	return last != nil && time.Since(*last) < warmUp && (apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err))
}

// refused reports whether the API server will give the same error until somebody acts. A quota frees itself.
func (c *client) refused(err error) bool {
	switch {
	case c.contact.isWarmingUp(err):
		return false
	case apierrors.IsForbidden(err):
		return !strings.Contains(err.Error(), "exceeded quota") && !strings.Contains(err.Error(), "status unknown for quota")
	}
	return apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// mayPass reports whether a call's error comes from a server that is away, overloaded or starting.
func (c *client) mayPass(err error) bool {
	if answer, answered := errors.AsType[*apierrors.StatusError](err); answered {
		// A creation has a conflict when it races with another to update a quota.
		return answer.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err) ||
			apierrors.IsConflict(err) || c.contact.isWarmingUp(err)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && c.contact.expected.Load()
}

// retryAfter returns the pause that came with an error as its Retry-After, or 0.
func retryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// retry repeats a call while its error may pass, for as long as the client's patience lasts.
func (c *client) retry(ctx context.Context, mayPass func(error) bool, call func() error) error {
	start, told := time.Now(), false
	for pause := firstBackOff; ; pause = min(2*pause, longestRetryPause) {
		err := call()
		if err == nil || ctx.Err() != nil || !mayPass(err) {
			return err
		}
		// The jitter parts the drivers that one outage has struck together.
		wait := max(pause, retryAfter(err)) + rand.N(pause/2)
		waited := time.Since(start) + wait
		if waited > c.patience {
			return fmt.Errorf("the API server did not take a call within %v (%s): %w", c.patience, conf.KubeAPITimeout.Name(), err)
		}
		if !told && waited > tellAfter {
			told = true
			c.warn("waiting for the API server: " + err.Error())
		}
		if interrupted := sleep(ctx, wait); interrupted != nil {
			return fmt.Errorf("%w, while waiting for the API server: %w", interrupted, err)
		}
	}
}

// sleep returns an error if ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
