package conf

import (
	"math"
	"strings"
	"time"
)

// The settings of stages and of the order in which jobs run.
var (
	SchedulerMode = Choice("spark.scheduler.mode", "FIFO", []string{"FIFO", "FAIR"},
		"How concurrent jobs share the cores. `FIFO` serves the oldest job first, and `FAIR` divides the cores "+
			"among pools of jobs.")
	AllocationFile = String("spark.scheduler.allocation.file", "",
		"The path of the XML file that declares the pools for `FAIR` scheduling.")

	StageMaxConsecutiveAttempts = Int("spark.stage.maxConsecutiveAttempts", 4,
		"When this many attempts of a stage have failed in a row, the jobs that need the stage fail.").Min(1)
	StageMaxAttempts = Int("spark.stage.maxAttempts", math.MaxInt32,
		"The most attempts of one stage in total, including attempts that only recompute lost output.").Min(1)
	StageRetryOnTaskFailure = Bool("flint.stage.retryOnTaskFailure", false,
		"Whether Flint resubmits a stage's unfinished tasks when a task has used up its retries. If false, the "+
			"job fails.")
	StageResubmitDelay = Duration("flint.stage.resubmitDelay", 200*time.Millisecond, time.Millisecond,
		"How long the scheduler waits before it resubmits a failed stage, so that one new attempt covers failures "+
			"that come close together.").Min(0)
	UnregisterOutputOnHost = Bool("spark.files.fetchFailure.unRegisterOutputOnHost", false,
		"Whether a failed shuffle fetch makes Flint discard all the map outputs on the host that it fetched from. "+
			"If false, Flint discards only the outputs of the one executor.")
)

// The settings of tasks.
var (
	TaskCPUs = Int("spark.task.cpus", 1,
		"The number of cores reserved for each task.").Min(1)
	TaskMaxFailures = Int("spark.task.maxFailures", 4,
		"When one task has failed this many times, its job fails.").Min(1)
	TaskKillTimeout = Duration("spark.task.reaper.killTimeout", time.Minute, time.Millisecond,
		"How long a killed task may go on running in its slot. After that time Flint replaces the task's executor "+
			"or, under a `local` master, abandons the task and reuses the slot. 0 or less means no limit.").
		DefaultDoc("`60s`, or `1s` under a `local` master")
	CommitTimeout = Duration("flint.commit.timeout", time.Minute, time.Second,
		"How long one attempt of a task may hold the right to commit its partition's output while another attempt "+
			"is waiting for that right. 0 means no limit.").Min(0)
)

// The settings of locality.
var (
	LocalityWait = Duration("spark.locality.wait", 3*time.Second, time.Millisecond,
		"How long tasks wait for a slot near their data before they accept the next locality level. The levels "+
			"are the same executor, the same host, the same rack, and anywhere.").Min(0)
	LocalityWaitProcess = localityWait("process", "the executor that has their data")
	LocalityWaitNode    = localityWait("node", "the host that has their data")
	LocalityWaitRack    = localityWait("rack", "the rack that has their data")
	LocalityLegacyReset = Bool("spark.locality.wait.legacyResetOnTaskLaunch", false,
		"Whether the locality wait restarts whenever a task is launched, as it did in Spark before 3.1.")
	ReduceLocality = Bool("spark.shuffle.reduceLocality.enabled", true,
		"Whether a reduce task prefers the hosts that hold a large part of its shuffle input.")

	racks = List("flint.locality.racks", nil,
		"The rack of each host, for locality, as in `host1=rackA,host2=rackB`.").
		Require("pairs of the form host=rack, one for each host", func(pairs []string) bool {
			return len(parseRacks(pairs)) == len(pairs)
		})
)

func localityWait(level, place string) *Key[time.Duration] {
	return Duration(LocalityWait.Name()+"."+level, 0, time.Millisecond,
		"How long tasks wait for a slot on "+place+" before they accept the next locality level.").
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
	Speculation = Bool("spark.speculation", false,
		"Whether Flint starts a speculative copy of each task that is much slower than the other tasks of its "+
			"stage.")
	SpeculationInterval = Duration("spark.speculation.interval", 100*time.Millisecond, time.Millisecond,
		"How often the scheduler looks for slow tasks to copy, when speculation is on.").Min(time.Millisecond)
	SpeculationQuantile = Float("spark.speculation.quantile", 0.75,
		"The fraction of a stage's tasks that must have succeeded before any task gets a speculative copy.").
		Min(0).Max(1)
	SpeculationMultiplier = Float("spark.speculation.multiplier", 1.5,
		"A task gets a speculative copy when it has run this many times as long as the median successful task of "+
			"its stage.").Min(0)
	SpeculationMinRuntime = Duration("spark.speculation.minTaskRuntime", 100*time.Millisecond, time.Millisecond,
		"The shortest time that a task must have run before it gets a speculative copy.").Min(0)
	SpeculationDurationThreshold = Duration("spark.speculation.task.duration.threshold", 0, time.Millisecond,
		"In a stage whose tasks all fit on one executor, a task that has run this long gets a speculative copy, "+
			"however few tasks have succeeded. 0 turns this rule off.").Min(0)
)

// The settings of exclusion, which Spark once called the blacklist.
var (
	Exclude = Bool(excludePrefix+"enabled", true,
		"Whether the scheduler keeps tasks away from executors and hosts on which tasks have failed.").
		Alias(blacklistPrefix + "enabled")
	ExcludeForTaskAndStage = Bool(excludePrefix+"taskAndStage.enabled", true,
		"Whether a failing executor or host can be excluded for one task or for one stage.").Fallback(Exclude)
	ExcludeForApplication = Bool(excludePrefix+"application.enabled", true,
		"Whether a failing executor or host can be excluded for the whole application.").Fallback(Exclude)

	ExcludeTaskAttemptsPerExecutor = exclusionThreshold("task.maxTaskAttemptsPerExecutor", 1,
		"How many times a task must fail on an executor before that executor is excluded for the task.")
	ExcludeTaskAttemptsPerNode = exclusionThreshold("task.maxTaskAttemptsPerNode", 2,
		"How many times a task must fail on a host before that host is excluded for the task.")
	ExcludeStageTasksPerExecutor = exclusionThreshold("stage.maxFailedTasksPerExecutor", 2,
		"How many tasks of a stage must fail on an executor before that executor is excluded for the stage. Flint "+
			"also needs [evidence that the executor is at fault](scheduling.md#exclusion).")
	ExcludeStageExecutorsPerNode = exclusionThreshold("stage.maxFailedExecutorsPerNode", 2,
		"How many executors of a host must be excluded for a stage before the whole host is excluded for that "+
			"stage.")
	ExcludeAppTasksPerExecutor = exclusionThreshold("application.maxFailedTasksPerExecutor", 2,
		"How many tasks must fail on an executor before that executor is excluded for the application. Flint also "+
			"needs [evidence that the executor is at fault](scheduling.md#exclusion).")
	ExcludeAppExecutorsPerNode = exclusionThreshold("application.maxFailedExecutorsPerNode", 2,
		"How many executors of a host must be excluded for the application before the whole host is excluded for "+
			"the application.")

	ExcludeTimeout = Duration(excludePrefix+"timeout", time.Hour, time.Millisecond,
		"How long an executor or a host stays excluded for the application.").
		Min(time.Millisecond).Alias(blacklistPrefix + "timeout")
	ExcludeOnFetchFailure = Bool(excludePrefix+"application.fetchFailure.enabled", false,
		"Whether an executor is excluded for the application as soon as a shuffle fetch from that executor fails.").
		Alias(blacklistPrefix + "application.fetchFailure.enabled")
	ExcludeKillsExecutors = Bool(excludePrefix+"killExcludedExecutors", false,
		"Whether Flint kills and replaces the executors that are excluded for the application.").
		Alias(blacklistPrefix + "killBlacklistedExecutors")
)

const (
	excludePrefix   = "spark.excludeOnFailure."
	blacklistPrefix = "spark.blacklist."
)

func exclusionThreshold(name string, def int, help string) *Key[int] {
	return Int(excludePrefix+name, def, help).Min(1).Alias(blacklistPrefix + name)
}
