package sched

import "time"

// Config holds the task scheduler's settings. Each comment gives the key and its default.
type Config struct {
	Mode Mode // spark.scheduler.mode, FIFO
	// Pools comes from spark.scheduler.allocation.file; the last of one name wins. Nil means
	// that there is no file, and then the pool "default" is FAIR inside.
	Pools []Pool

	TaskCPUs    int // spark.task.cpus, 1
	MaxFailures int // spark.task.maxFailures, 4

	Locality    Locality
	Speculation Speculation
	Exclusion   Exclusion

	// Local says that the one executor is the driver's own process. It sends no heartbeats, and is
	// never excluded or given up on: a killed task that outlasts KillTimeout is written off
	// instead, and its slot is used again.
	Local bool
	// HeartbeatTimeout is the silence after which an executor is given up on. 0 means never.
	HeartbeatTimeout time.Duration // spark.network.timeout, 120s
	// KillTimeout is how long a killed task may run on before its executor is given up on. 0 means for ever.
	KillTimeout time.Duration // spark.task.reaper.killTimeout, 60s
	// CommitTimeout is how long an attempt may keep the right to commit after another was denied it.
	// Then it is killed. 0 means for ever.
	CommitTimeout time.Duration // flint.commit.timeout, 60s

	Seed uint64 // decides the order in which executors are offered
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

// Locality holds the settings of delay scheduling.
type Locality struct {
	ProcessWait time.Duration     // spark.locality.wait.process, else spark.locality.wait, 3s
	NodeWait    time.Duration     // spark.locality.wait.node, else spark.locality.wait, 3s
	RackWait    time.Duration     // spark.locality.wait.rack, else spark.locality.wait, 3s
	LegacyReset bool              // spark.locality.wait.legacyResetOnTaskLaunch, false
	Racks       map[string]string // flint.locality.racks, none: each host's rack
}

// Speculation holds the settings for copies of slow tasks.
type Speculation struct {
	Enabled    bool          // spark.speculation, false
	Interval   time.Duration // spark.speculation.interval, 100ms
	Quantile   float64       // spark.speculation.quantile, 0.75
	Multiplier float64       // spark.speculation.multiplier, 1.5
	MinRuntime time.Duration // spark.speculation.minTaskRuntime, 100ms
	// DurationThreshold applies below the quantile, to stages that fit on one executor.
	DurationThreshold time.Duration // spark.speculation.task.duration.threshold, 0 (off)
}

// Exclusion holds the settings that bar executors and hosts on which tasks fail.
// The keys are under spark.excludeOnFailure, or the older spark.blacklist.
type Exclusion struct {
	TaskAndStage bool // taskAndStage.enabled, else enabled, true
	Application  bool // application.enabled, else enabled, true

	TaskAttemptsPerExecutor int // task.maxTaskAttemptsPerExecutor, 1
	TaskAttemptsPerNode     int // task.maxTaskAttemptsPerNode, 2
	StageTasksPerExecutor   int // stage.maxFailedTasksPerExecutor, 2
	StageExecutorsPerNode   int // stage.maxFailedExecutorsPerNode, 2
	AppTasksPerExecutor     int // application.maxFailedTasksPerExecutor, 2
	AppExecutorsPerNode     int // application.maxFailedExecutorsPerNode, 2

	Timeout        time.Duration // timeout, 1h
	OnFetchFailure bool          // application.fetchFailure.enabled, false
	KillExecutors  bool          // killExcludedExecutors, false
}

// DefaultConfig returns every setting's default.
func DefaultConfig() Config {
	const wait = 3 * time.Second
	return Config{
		TaskCPUs:    1,
		MaxFailures: 4,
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
		HeartbeatTimeout: 120 * time.Second,
		KillTimeout:      time.Minute,
		CommitTimeout:    time.Minute,
	}
}
