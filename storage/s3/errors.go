package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	sdkretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/files/retry"
)

// longestPause ends the doubling of pauses. S3A has no such end, so its twentieth pause would last a day.
const longestPause = time.Minute

var (
	errRefuses = connector.Permanent(errors.New("the store refuses"))
	// errBrokenAnswer is for an answer that the SDK accepts, though it cannot be the whole of one.
	errBrokenAnswer = errors.New("the store's answer broke off")
)

// passingCodes are worth a retry whatever their status is.
var passingCodes = []string{
	"RequestTimeout", "IncompleteBody", "OperationAborted", "ConditionalRequestConflict",
	"BadDigest", "XAmzContentSHA256Mismatch", // the bytes were damaged on their way
}

// lastingCodes are not, though they have the status 500 when they come inside the 200 of a completed upload.
var lastingCodes = []string{"NoSuchUpload", "InvalidPart", "InvalidPartOrder", "EntityTooSmall", "AccessDenied", "NotImplemented"}

// statusOf returns 0 for an error that came without an answer.
func statusOf(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		return response.HTTPStatusCode()
	}
	return 0
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func isThrottled(err error) bool {
	status := statusOf(err)
	_, throttleCode := sdkretry.DefaultThrottleErrorCodes[codeOf(err)]
	return throttleCode || status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
}

// mayPass reports whether an error is a fault of the network or the store, and not of the request or the settings.
func mayPass(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || isSetupFault(err) || slices.Contains(lastingCodes, codeOf(err)) {
		return false
	}
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	status := statusOf(err)
	switch {
	case unsent, errors.Is(err, errBrokenAnswer), isThrottled(err), slices.Contains(passingCodes, codeOf(err)):
		return true
	case status == http.StatusOK, status == http.StatusRequestTimeout: // a success that is an error has a body that broke off
		return true
	}
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// isSetupFault reports whether an error is most likely a mistake in the settings, unless these have worked before.
// A container's name vanishes while it restarts, and the service that renews credentials may be away.
func isSetupFault(err error) bool {
	lookup, ok := errors.AsType[*net.DNSError](err)
	return ok && lookup.IsNotFound || errors.Is(err, errNoCredentials)
}

func newCaller(s *conf.Settings) retry.Caller {
	// As in S3A, the first pause is already twice the interval.
	faults := &retry.Policy{
		Retries: conf.S3Retries.Get(s), Base: 2 * conf.S3RetryPause.Get(s), Cap: longestPause, Setting: conf.S3Retries.Name(),
	}
	throttling := &retry.Policy{
		Retries: conf.S3ThrottleRetries.Get(s), Base: 2 * conf.S3ThrottlePause.Get(s), Cap: longestPause, Setting: conf.S3ThrottleRetries.Name(),
	}
	hasWorked := new(atomic.Bool)
	return retry.Caller{LogLevel: s.LogLevel(), HasWorked: hasWorked, PolicyFor: func(err error) *retry.Policy {
		switch {
		case isThrottled(err):
			return throttling
		case mayPass(err), isSetupFault(err) && hasWorked.Load():
			return faults
		}
		return nil
	}}
}

// newQuickRetryer returns the SDK's own retries, which S3A also keeps within its slower ones.
// They are the ones that correct a clock that is wrong.
func newQuickRetryer(s *conf.Settings) aws.Retryer {
	interval := conf.S3RetryPause.Get(s)
	quick := retry.Policy{Base: interval / 10, Cap: 2 * interval}
	return sdkretry.NewStandard(func(o *sdkretry.StandardOptions) {
		o.MaxAttempts = 1 + conf.S3QuickRetries.Get(s)
		o.RateLimiter = ratelimit.None // its quota would end the retries of all calls in a long outage
		o.Backoff = sdkretry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			return quick.Pause(attempt - 1), nil
		})
		o.Retryables = slices.Insert(o.Retryables, 0, sdkretry.IsErrorRetryable(sdkretry.IsErrorRetryableFunc(deservesQuickRetry)))
	})
}

func deservesQuickRetry(err error) aws.Ternary {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return aws.FalseTernary // it has not been quick
	}
	if status := statusOf(err); !mayPass(err) && status != http.StatusForbidden && status != http.StatusBadRequest {
		return aws.FalseTernary // a wrong clock gives one of those two
	}
	return aws.UnknownTernary
}

// call makes a request that is safe to repeat, and that has no body to rewind.
func call[In, Out, Option any](ctx context.Context, b *bucket, request func(context.Context, In, ...Option) (Out, error), in In) (out Out, err error) {
	err = b.caller.Do(ctx, func() (err error) {
		out, err = request(ctx, in)
		return err
	})
	return out, err
}

// explain turns the SDK's error into one about a path.
func (b *bucket) explain(op, path string, err error) error {
	if err == nil {
		return nil
	}
	status, code := statusOf(err), codeOf(err)
	switch {
	case code == "NoSuchBucket":
		err = fmt.Errorf("%w: there is no bucket %q", errRefuses, *b.name)
	case code == "NoSuchKey", code == "NotFound":
		err = fs.ErrNotExist
	case code == "InvalidObjectState":
		err = fmt.Errorf("%w: the object is archived; restore it first", errRefuses)
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		err = fmt.Errorf("%w these credentials (%s): check %s, %s and the bucket's policy", errRefuses, code, conf.S3AccessKey.Name(), conf.S3SecretKey.Name())
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		err = fmt.Errorf("%w: the bucket is in another region; set %s", errRefuses, conf.S3Region.Name())
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		err = errReplaced
	case code == "BadRequest": // the answer to a HEAD has no body that could say more
		err = fmt.Errorf("%w; if the object is encrypted with SSE-C, or is not, check %s", err, conf.S3Encryption.Name())
	case status == http.StatusNotImplemented:
		err = fmt.Errorf("%w a feature that it does not have: %w", errRefuses, err)
	}
	return &fs.PathError{Op: op, Path: "s3://" + *b.name + path, Err: err}
}
