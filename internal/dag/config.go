package dag

import "time"

// Config holds the stage scheduler's settings. Each comment gives the key and its default.
type Config struct {
	MaxConsecutiveAttempts int           // spark.stage.maxConsecutiveAttempts, 4
	MaxAttempts            int           // spark.stage.maxAttempts, 2147483647
	RetryOnTaskFailure     bool          // flint.stage.retryOnTaskFailure, false
	ResubmitDelay          time.Duration // flint.stage.resubmitDelay, 200ms: gathers fetch failures
	MaxResultSize          int64         // spark.driver.maxResultSize, 1g, in bytes; 0 means no limit
	ReduceLocality         bool          // spark.shuffle.reduceLocality.enabled, true
	// UnregisterHost makes a fetch failure discard every map output on the source's host.
	UnregisterHost bool // spark.files.fetchFailure.unRegisterOutputOnHost, false
	// ShuffleService says that map outputs outlive a silent or wedged executor that is given up on.
	ShuffleService bool // spark.shuffle.service.enabled, false
}

// DefaultConfig returns every setting's default.
func DefaultConfig() Config {
	return Config{
		MaxConsecutiveAttempts: 4,
		MaxAttempts:            1<<31 - 1,
		ResubmitDelay:          200 * time.Millisecond,
		MaxResultSize:          1 << 30,
		ReduceLocality:         true,
	}
}
