package conf

import "time"

// SQLOutageTimeout is the setting of package sqlsink.
var SQLOutageTimeout = Duration("flint.sql.outageTimeout", 30*time.Second, time.Second,
	"How long package `sqlsink` waits for a database that is down, restarting or out of connections. The "+
		"limit applies separately to the driver and to each attempt of a task.").Min(0)
