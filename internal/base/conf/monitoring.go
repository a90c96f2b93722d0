package conf

import "time"

// The settings of the web pages, the diagnosis and the event log.
var (
	UIEnabled = Bool("spark.ui.enabled", true,
		"Whether the driver serves its web pages, REST API and metrics.")
	UIPort = Int("spark.ui.port", 4040,
		"The port of the driver's web pages. If the port is taken, the driver uses the first free port after it. "+
			"0 picks any free port.").Min(0).Max(65535)
	PortRetries = Int("spark.port.maxRetries", 16,
		"How many higher ports Flint tries when the port for the web pages is taken.").Min(0)
	UIHost = String("flint.ui.host", "127.0.0.1",
		"The address on which the driver's web pages listen.")
	UIToken = String("flint.ui.token", "",
		"The password for the web pages, which accept any user name. Without a password, the pages listen only on "+
			"the loopback address.")
	UIKillEnabled = Bool("spark.ui.killEnabled", true,
		"Whether users may cancel jobs from a driver's web pages, and kill applications and drivers from a "+
			"master's web pages.")

	RetainedJobs = Int("spark.ui.retainedJobs", 1000,
		"The number of jobs that the web pages keep.").Min(1)
	RetainedStages = Int("spark.ui.retainedStages", 1000,
		"The number of stages that the web pages keep.").Min(1)
	RetainedTasks = Int("spark.ui.retainedTasks", 100_000,
		"The number of tasks that the web pages keep, over all stages together.").Min(1)
	RetainedDeadExecutors = Int("spark.ui.retainedDeadExecutors", 100,
		"The number of lost executors that the web pages keep.").Min(0)

	DiagnosisMinCost = Duration("flint.diagnosis.minCost", time.Second, time.Millisecond,
		"The diagnosis, which explains why a job was slow, reports only problems that cost at least this much "+
			"time.")

	EventLogEnabled = Bool("spark.eventLog.enabled", false,
		"Whether the driver writes the application's events to a file, which `flint history` or Spark's History "+
			"Server can read.")
	EventLogDir = String("spark.eventLog.dir", "/tmp/spark-events",
		"The folder for event logs, on any file system whose package the program imports. Flint creates the "+
			"folder if it is missing.")
	EventLogCompress = Bool("spark.eventLog.compress", false,
		"Whether the event log is compressed with zstd.")
)
