package conf

import "time"

// The settings of the web pages, the diagnosis and the event log.
var (
	UIEnabled     = Bool("spark.ui.enabled", true, "Serve the driver's web pages, REST API and metrics.")
	UIPort        = Int("spark.ui.port", 4040, "Their port, or the first free one after it. 0 picks any.").Min(0).Max(65535)
	PortRetries   = Int("spark.port.maxRetries", 16, "How many later ports the pages try.").Min(0)
	UIHost        = String("flint.ui.host", "127.0.0.1", "The address on which the driver's pages listen.")
	UIToken       = String("flint.ui.token", "", "The password of the web pages, with any user name. Without one they stay on loopback.")
	UIKillEnabled = Bool("spark.ui.killEnabled", true, "Let a driver's pages cancel jobs, and a master's pages kill applications and drivers.")

	RetainedJobs          = Int("spark.ui.retainedJobs", 1000, "How many jobs the pages remember.").Min(1)
	RetainedStages        = Int("spark.ui.retainedStages", 1000, "How many stages the pages remember.").Min(1)
	RetainedTasks         = Int("spark.ui.retainedTasks", 100_000, "How many tasks the pages remember, of all stages together.").Min(1)
	RetainedDeadExecutors = Int("spark.ui.retainedDeadExecutors", 100, "How many lost executors the pages remember.").Min(0)

	DiagnosisMinCost = Duration("flint.diagnosis.minCost", time.Second, time.Millisecond, "The least loss of time that the diagnosis reports.")

	EventLogEnabled  = Bool("spark.eventLog.enabled", false, "Write the application's events to a file, for `flint history` or Spark's History Server.")
	EventLogDir      = String("spark.eventLog.dir", "/tmp/spark-events", "The folder of event logs, on any file system that the program imports. It is made if it is missing.")
	EventLogCompress = Bool("spark.eventLog.compress", false, "Compress the event log with zstd.")
)
