package connector

import (
	"time"

	"github.com/flint/flint/internal/model/task"
)

// RetryAfter marks an error so that a task which returns it is not retried until pause has passed, as a service
// may ask with the header Retry-After. It is the same as flint.RetryAfter, which has the details.
// RetryAfter(nil, pause) is nil.
func RetryAfter(err error, pause time.Duration) error {
	if err == nil {
		return nil
	}
	return &task.RetryAfterError{Err: err, Pause: pause}
}
