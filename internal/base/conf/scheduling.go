package conf

import (
	"math"
	"strings"
	"time"
)

// The settings of stages and of the order in which jobs run.
var (
	SchedulerMode = Choice("spark.scheduler.mode", "FIFO", []string{"FIFO", "FAIR"},
		"How jobs that run at once share the cores: the oldest first, or by pools.")
	AllocationFile = String("spark.scheduler.allocation.file", "", "The XML file that declares the pools of `FAIR` scheduling.")

	StageMaxConsecutiveAttempts = Int("spark.stage.maxConsecutiveAttempts", 4,
		"Failed attempts of a stage in a row that fail its jobs.").Min(1)
	StageMaxAttempts = Int("spark.stage.maxAttempts", math.MaxInt32,
		"The most attempts of one stage, counting those that only replace lost output.").Min(1)
	StageRetryOnTaskFailure = Bool("flint.stage.retryOnTaskFailure", false,
		"When a task is out of retries, resubmit its stage's unfinished tasks instead of failing the job.")
	StageResubmitDelay = Duration("flint.stage.resubmitDelay", 200*time.Millisecond, time.Millisecond,
		"How long failures are gathered before a stage is resubmitted.").Min(0)
	UnregisterOutputOnHost = Bool("spark.files.fetchFailure.unRegisterOutputOnHost", false,
		"After a fetch failure, discard every map output on the source's host and not only its executor's.")
)

// The settings of tasks.
var (
	TaskCPUs        = Int("spark.task.cpus", 1, "The cores that each task takes.").Min(1)
	TaskMaxFailures = Int("spark.task.maxFailures", 4, "Failures of one task that fail its job.").Min(1)
	TaskKillTimeout = Duration("spark.task.reaper.killTimeout", time.Minute, time.Millisecond,
		"How long a killed task may keep its slot. Then its executor is replaced or, under a `local` master, "+
			"the task is left to itself. 0 or less means for ever.").DefaultDoc("`60s`, or `1s` under a `local` master")
	CommitTimeout = Duration("flint.commit.timeout", time.Minute, time.Second,
		"How long an attempt may keep the right to commit a partition while another waits for it. 0 means for ever.").Min(0)
)

// The settings of locality.
var (
	LocalityWait = Duration("spark.locality.wait", 3*time.Second, time.Millisecond,
		"How long tasks wait for a slot near their data before they take one a level farther.").Min(0)
	LocalityWaitProcess = localityWait("process", "the executor that has their data")
	LocalityWaitNode    = localityWait("node", "the host that has their data")
	LocalityWaitRack    = localityWait("rack", "the rack that has their data")
	LocalityLegacyReset = Bool("spark.locality.wait.legacyResetOnTaskLaunch", false,
		"Restart the wait at every launch, as Spark did before 3.1.")
	ReduceLocality = Bool("spark.shuffle.reduceLocality.enabled", true, "Prefer to run a reducer where much of its input lies.")

	racks = List("flint.locality.racks", nil, "Each host's rack, as in `host1=rackA,host2=rackB`.").
		Require("pairs of the form host=rack, one for each host", func(pairs []string) bool {
			return len(parseRacks(pairs)) == len(pairs)
		})
)

func localityWait(level, place string) *Key[time.Duration] {
	return Duration(LocalityWait.Name()+"."+level, 0, time.Millisecond, "How long tasks wait for "+place+".").
		Min(0).Fallback(LocalityWait)
}

// Racks returns the rack of each host for which one is set.
func (s *Settings) Racks() map[string]string { return parseRacks(racks.Get(s)) }

func parseRacks(pairs []string) map[string]string {
	byHost := map[string]string{}
	for _, pair := range pairs {
		host, rack, _ := strings.Cut(pair, "=")
		if host, rack = strings.TrimSpace(host), strings.TrimSpace(rack); host != "" && rack != "" {
			byHost[host] = rack
		}
	}
	return byHost
}

// The settings of speculation.
var (
	Speculation         = Bool("spark.speculation", false, "Run a copy of each task that is much slower than the rest of its stage.")
	SpeculationInterval = Duration("spark.speculation.interval", 100*time.Millisecond, time.Millisecond,
		"How often slow tasks are looked for.").Min(time.Millisecond)
	SpeculationQuantile = Float("spark.speculation.quantile", 0.75,
		"The share of a stage's tasks that must have succeeded before any is copied.").Min(0).Max(1)
	SpeculationMultiplier = Float("spark.speculation.multiplier", 1.5,
		"How many times the median's duration a task must have run to be copied.").Min(0)
	SpeculationMinRuntime = Duration("spark.speculation.minTaskRuntime", 100*time.Millisecond, time.Millisecond,
		"The least time that a task must have run to be copied.").Min(0)
	SpeculationDurationThreshold = Duration("spark.speculation.task.duration.threshold", 0, time.Millisecond,
		"In a stage that fits on one executor, copy a task that has run this long, however few have succeeded. 0 turns this off.").Min(0)
)

// The settings of exclusion, which Spark once called the blacklist.
var (
	Exclude = Bool(excludePrefix+"enabled", true, "Keep tasks away from executors and hosts on which tasks have failed.").
		Alias(blacklistPrefix + "enabled")
	ExcludeForTaskAndStage = Bool(excludePrefix+"taskAndStage.enabled", true, "Exclude for one task or one stage.").Fallback(Exclude)
	ExcludeForApplication  = Bool(excludePrefix+"application.enabled", true, "Exclude for the whole application.").Fallback(Exclude)

	ExcludeTaskAttemptsPerExecutor = exclusionThreshold("task.maxTaskAttemptsPerExecutor", 1, "Failures of a task on an executor that bar it for that task.")
	ExcludeTaskAttemptsPerNode     = exclusionThreshold("task.maxTaskAttemptsPerNode", 2, "Failures of a task on a host that bar it for that task.")
	ExcludeStageTasksPerExecutor   = exclusionThreshold("stage.maxFailedTasksPerExecutor", 2,
		"Tasks that must fail on an executor before it is barred for their stage, if the fault is its own.")
	ExcludeStageExecutorsPerNode = exclusionThreshold("stage.maxFailedExecutorsPerNode", 2, "Barred executors that bar their host for a stage.")
	ExcludeAppTasksPerExecutor   = exclusionThreshold("application.maxFailedTasksPerExecutor", 2,
		"Tasks that must fail on an executor before it is barred for the application, if the fault is its own.")
	ExcludeAppExecutorsPerNode = exclusionThreshold("application.maxFailedExecutorsPerNode", 2, "Barred executors that bar their host for the application.")

	ExcludeTimeout = Duration(excludePrefix+"timeout", time.Hour, time.Millisecond, "How long a bar for the application lasts.").
			Min(time.Millisecond).Alias(blacklistPrefix + "timeout")
	ExcludeOnFetchFailure = Bool(excludePrefix+"application.fetchFailure.enabled", false,
		"Bar an executor for the application as soon as a fetch from it fails.").
		Alias(blacklistPrefix + "application.fetchFailure.enabled")
	ExcludeKillsExecutors = Bool(excludePrefix+"killExcludedExecutors", false, "Replace executors that are barred for the application.").
				Alias(blacklistPrefix + "killBlacklistedExecutors")
)

const (
	excludePrefix   = "spark.excludeOnFailure."
	blacklistPrefix = "spark.blacklist."
)

func exclusionThreshold(name string, def int, help string) *Key[int] {
	return Int(excludePrefix+name, def, help).Min(1).Alias(blacklistPrefix + name)
}
