package conf

import "time"

// The settings that say how far the pages and the history may lag behind an application.
var (
	ProgressInterval = Duration("flint.task.progressInterval", time.Second, time.Millisecond,
		"How often executors report the rows and bytes that their running tasks have read and written.").Min(time.Millisecond)
	EventLogFlushInterval = Duration("flint.eventLog.flushInterval", time.Second, time.Millisecond,
		"The longest time that an event stays in a buffer before it is written to the event log.").
		Min(time.Millisecond).Max(time.Hour)
)
