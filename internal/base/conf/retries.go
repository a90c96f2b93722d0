package conf

import "time"

// longestPause keeps a pause and its jitter far from the limit of a time.Duration.
const longestPause = 24 * time.Hour

// The settings of the pause between a task's error and its retry.
var (
	TaskRetryWait = Duration("flint.task.retryWait", 500*time.Millisecond, time.Millisecond,
		"How long a task that returned an error waits before its first retry. The pause doubles with each "+
			"failure, and random jitter lengthens it by up to half. 0 retries at once.").Min(0).Max(longestPause)
	TaskMaxRetryWait = Duration("flint.task.maxRetryWait", time.Minute, time.Millisecond,
		"The longest pause before a task's retry, not counting jitter. The pause starts at `flint.task.retryWait` "+
			"and doubles until it reaches this limit.").Min(0).Max(longestPause)
	TaskMaxRetryAfter = Duration("flint.task.maxRetryAfter", 10*time.Minute, time.Millisecond,
		"The longest pause that a task may ask for with `flint.RetryAfter`. A longer request is shortened to this "+
			"limit.").Min(0).Max(longestPause)
)
