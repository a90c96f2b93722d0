package sched

import "time"

// Config holds the task scheduler's settings. Each comment gives the key.
type Config struct {
	Mode Mode // spark.scheduler.mode
	// Pools comes from spark.scheduler.allocation.file; the last of one name wins. Nil means
	// that there is no file, and then the pool "default" is FAIR inside.
	Pools []Pool

	TaskCPUs    int // spark.task.cpus
	MaxFailures int // spark.task.maxFailures

	Retry       Retry
	Locality    Locality
	Speculation Speculation
	Exclusion   Exclusion

	// Local says that the one executor is the driver's own process. It sends no heartbeats, and is
	// never excluded or given up on: a killed task that outlasts KillTimeout is written off
	// instead, and its slot is used again.
	Local bool
	// HeartbeatTimeout is the silence after which an executor is given up on. 0 means never.
	HeartbeatTimeout time.Duration // spark.network.timeout
	// KillTimeout is how long a killed task may run on before its executor is given up on. 0 means for ever.
	KillTimeout time.Duration // spark.task.reaper.killTimeout
	// CommitTimeout is how long an attempt may keep the right to commit after another was denied it.
	// Then it is killed. 0 means for ever.
	CommitTimeout time.Duration // flint.commit.timeout

	Seed uint64 // decides the order in which executors are offered, and the jitter of pauses
	// JitterSeed changes the jitter alone. Each application has its own, so that those which meet one outage
	// do not retry in step.
	JitterSeed uint64
}

// Mode is an order among pools, or among the stages in a pool.
type Mode uint8

// The scheduling modes.
const (
	FIFO Mode = iota
	Fair
)

// Pool is a share of the cluster under FAIR scheduling.
type Pool struct {
	Name     string
	Mode     Mode // schedulingMode, FIFO
	Weight   int  // weight, 1
	MinShare int  // minShare, 0
}

// Retry holds the settings of the pause between a task's error and its next attempt.
type Retry struct {
	Wait         time.Duration // flint.task.retryWait: the first pause, which doubles with each failure
	MaxWait      time.Duration // flint.task.maxRetryWait: where the doubling stops
	MaxRequested time.Duration // flint.task.maxRetryAfter: the most that a task may ask for
}

// Locality holds the settings of delay scheduling.
type Locality struct {
	ProcessWait time.Duration     // spark.locality.wait.process, else spark.locality.wait
	NodeWait    time.Duration     // spark.locality.wait.node, else spark.locality.wait
	RackWait    time.Duration     // spark.locality.wait.rack, else spark.locality.wait
	LegacyReset bool              // spark.locality.wait.legacyResetOnTaskLaunch
	Racks       map[string]string // flint.locality.racks: each host's rack
}

// Speculation holds the settings for copies of slow tasks.
type Speculation struct {
	Enabled    bool          // spark.speculation
	Interval   time.Duration // spark.speculation.interval
	Quantile   float64       // spark.speculation.quantile
	Multiplier float64       // spark.speculation.multiplier
	MinRuntime time.Duration // spark.speculation.minTaskRuntime
	// DurationThreshold applies below the quantile, to stages that fit on one executor.
	DurationThreshold time.Duration // spark.speculation.task.duration.threshold; 0 turns it off
}

// Exclusion holds the settings that bar executors and hosts on which tasks fail.
// The keys are under spark.excludeOnFailure, or the older spark.blacklist.
type Exclusion struct {
	TaskAndStage bool // taskAndStage.enabled, else enabled
	Application  bool // application.enabled, else enabled

	TaskAttemptsPerExecutor int // task.maxTaskAttemptsPerExecutor
	TaskAttemptsPerNode     int // task.maxTaskAttemptsPerNode
	StageTasksPerExecutor   int // stage.maxFailedTasksPerExecutor
	StageExecutorsPerNode   int // stage.maxFailedExecutorsPerNode
	AppTasksPerExecutor     int // application.maxFailedTasksPerExecutor
	AppExecutorsPerNode     int // application.maxFailedExecutorsPerNode

	Timeout        time.Duration // timeout
	OnFetchFailure bool          // application.fetchFailure.enabled
	KillExecutors  bool          // killExcludedExecutors
}

// DefaultConfig is where tests start from. A test in package driver keeps it equal to the settings' defaults.
func DefaultConfig() Config {
	const wait = 3 * time.Second
	return Config{
		TaskCPUs:    1,
		MaxFailures: 4,
		Retry:       Retry{Wait: 500 * time.Millisecond, MaxWait: time.Minute, MaxRequested: 10 * time.Minute},
		Locality:    Locality{ProcessWait: wait, NodeWait: wait, RackWait: wait},
		Speculation: Speculation{
			Interval: 100 * time.Millisecond, Quantile: 0.75, Multiplier: 1.5, MinRuntime: 100 * time.Millisecond,
		},
		Exclusion: Exclusion{
			TaskAndStage: true, Application: true,
			TaskAttemptsPerExecutor: 1, TaskAttemptsPerNode: 2,
			StageTasksPerExecutor: 2, StageExecutorsPerNode: 2,
			AppTasksPerExecutor: 2, AppExecutorsPerNode: 2,
			Timeout: time.Hour,
		},
		HeartbeatTimeout: 20 * time.Second,
		KillTimeout:      time.Minute,
		CommitTimeout:    time.Minute,
	}
}
