package conf

import "time"

// SQLOutageTimeout is the setting of package sqlsink.
var SQLOutageTimeout = Duration("flint.sql.outageTimeout", 30*time.Second, time.Second,
	"How long the driver, and each attempt of a task, waits for a database that is down, restarting or out of connections.",
).Min(0)
