package conf

import "time"

// The settings of executor processes.
var (
	HeartbeatInterval = Duration("spark.executor.heartbeatInterval", 2*time.Second, time.Millisecond,
		"How often an executor sends a heartbeat to the driver.").
		Min(time.Millisecond).DefaultDoc("`2s`, or a quarter of `spark.network.timeout` if that is less")
	NetworkTimeout = Duration("spark.network.timeout", 20*time.Second, time.Second,
		"How long the driver waits without hearing from an executor before it replaces that executor. An executor "+
			"that exits is noticed at once.").
		Min(10 * time.Millisecond).DefaultDoc("`20s`, or four heartbeat intervals if that is more")

	ExecutorStartTimeout = Duration("flint.executor.startTimeout", 30*time.Second, time.Second,
		"How long a new executor process may take to reach `flint.Init` or `flint.NewContext` and connect to the "+
			"driver.").Min(time.Millisecond)
	MaxExecutorRetries = Int("spark.deploy.maxExecutorRetries", 10,
		"The application fails when this many executors in a row have died soon after starting, before they ran "+
			"any task.").Min(1)

	MaxMessageSize = Size("spark.rpc.message.maxSize", GiB, MiB,
		"The size limit of one message to or from an executor process: a stage's funcs with the values that they "+
			"captured, a task's input, or a task's accumulator updates. Results and broadcast variables are sent in "+
			"parts, so the limit does not apply to them.").
		Min(2 * MiB).Max(2047 * MiB)
)

// The settings of the driver's process.
var (
	HandleSignals = Bool("flint.driver.handleSignals", true,
		"Whether the driver cancels its jobs and cleans up on SIGINT or SIGTERM, before the signal has its usual "+
			"effect. Turn this off if your program catches those signals with `signal.Notify` and wants its jobs to "+
			"continue.")
	ShowConsoleProgress = Bool("spark.ui.showConsoleProgress", true,
		"Whether the driver draws a progress bar when standard error is a terminal.")
	EventQueueCapacity = Int("spark.scheduler.listenerbus.eventqueue.capacity", 10000,
		"The most events that may be queued for one listener. A listener that falls further behind loses events, "+
			"and is told how many it lost.").Min(1)
)

// Heartbeats returns how often executors report and the silence after which they are given up on.
// If only one of the two is set, the other follows it.
func (s *Settings) Heartbeats() (interval, timeout time.Duration) {
	const missed = 4
	interval, timeout = HeartbeatInterval.Get(s), NetworkTimeout.Get(s)
	if !HeartbeatInterval.IsSet(s) {
		interval = min(interval, timeout/missed)
	}
	if !NetworkTimeout.IsSet(s) {
		timeout = max(timeout, interval*missed)
	}
	return interval, timeout
}
