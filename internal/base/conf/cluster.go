package conf

import (
	"math"
	"time"
)

// The settings of an application on a cluster.
var (
	DeployMode = Choice("spark.submit.deployMode", "client", []string{"client", "cluster"},
		"Where `flint submit` runs the driver: `client` runs it on the submitting machine, and `cluster` runs it "+
			"on the cluster.")
	WaitForCompletion = Bool("spark.standalone.submit.waitAppCompletion", true,
		"Whether `flint submit` in cluster mode waits for the driver, shows the driver's output and exits with "+
			"the driver's status.").Alias("spark.kubernetes.submission.waitAppCompletion")
	Files = List("spark.files", nil,
		"The files to copy to every executor. A task finds its copy by name with `flint.FilePath`.")

	DriverCores = Int("spark.driver.cores", 1,
		"The number of cores reserved for the driver in cluster mode.").Min(1).Max(maxMasterNumber)
	DriverSupervise = Bool("spark.driver.supervise", false,
		"Whether the cluster restarts a driver that fails or whose worker is lost. This applies in cluster mode.")
	DriverHost = String("spark.driver.host", "",
		"The address at which executors connect to the driver.").
		DefaultDoc("the address from which the driver reaches the master")
	DriverBind = String("spark.driver.bindAddress", "",
		"The address on which the driver listens for executors.").Fallback(DriverHost)
	DriverPort = Int("spark.driver.port", 0,
		"The port on which the driver listens for executors. 0 picks a free port.").Min(0).Max(math.MaxUint16)

	CoresMax = Int("spark.cores.max", 0,
		"The most cores that the application takes from the cluster, over all of its executors.").
		Min(1).Max(maxMasterNumber).DefaultDoc("`spark.deploy.defaultCores`")
	ExecutorCores = Int("spark.executor.cores", 0,
		"The number of cores of each executor.").Min(1).Max(maxMasterNumber).
		DefaultDoc("all that a worker has free; 1 on Kubernetes")
	ExecutorInstances = Int("spark.executor.instances", 0,
		"The number of executors that the application asks for.").
		Min(1).Max(maxMasterNumber).DefaultDoc("as many as fit; 2 on Kubernetes")
	ExecutorEnv = Family("spark.executorEnv.",
		"Sets the environment variable NAME in every executor on a cluster.")
	shuffleService = Bool("spark.shuffle.service.enabled", true,
		"Whether the workers of a standalone cluster serve map outputs, so that the outputs stay readable after "+
			"their executor has exited. This has no effect when `spark.shuffle.manager` is `hash`.")

	DynamicAllocation = Bool("spark.dynamicAllocation.enabled", false,
		"Whether an application on a cluster asks for more executors while tasks are waiting, and releases idle "+
			"executors.")
	MinExecutors = Int("spark.dynamicAllocation.minExecutors", 0,
		"The fewest executors that dynamic allocation keeps.").Min(0)
	MaxExecutors = Int("spark.dynamicAllocation.maxExecutors", math.MaxInt32,
		"The most executors that dynamic allocation asks for.").Min(1).Max(math.MaxInt32)
	InitialExecutors = Int("spark.dynamicAllocation.initialExecutors", 0,
		"The number of executors with which dynamic allocation starts.").Min(0).Fallback(MinExecutors)
	AllocationRatio = Float("spark.dynamicAllocation.executorAllocationRatio", 1,
		"The fraction of the running and waiting tasks for which dynamic allocation requests slots. At 1 it asks "+
			"for enough executors to run all of them at once.").Min(0.001).Max(1)
	BacklogTimeout = Duration("spark.dynamicAllocation.schedulerBacklogTimeout", time.Second, time.Second,
		"How long tasks must wait before dynamic allocation asks for more executors, and also the time between "+
			"requests. Each request adds twice as many executors as the one before.").Min(time.Millisecond)
	IdleTimeout = Duration("spark.dynamicAllocation.executorIdleTimeout", time.Minute, time.Second,
		"How long an executor must be idle before dynamic allocation releases it.").Min(0)
	CachedIdleTimeout = Duration("spark.dynamicAllocation.cachedExecutorIdleTimeout", math.MaxInt64, time.Second,
		"How long an executor that holds cached blocks must be idle before dynamic allocation releases it.").
		Min(0).DefaultDoc("no limit")
)

// The settings of a standalone master and its workers.
var (
	SpreadOut = Bool("spark.deploy.spreadOutApps", true,
		"Whether a standalone master spreads an application's executors over all workers. If false, the master "+
			"fills one worker before it uses the next.").
		Alias("spark.deploy.spreadOut")
	DefaultCores = Int("spark.deploy.defaultCores", 0,
		"The most cores that a standalone master gives to an application that does not set `spark.cores.max`.").
		Min(1).DefaultDoc("no limit")
	RecoveryDirectory = String("spark.deploy.recoveryDirectory", "",
		"The folder in which a standalone master saves its state, so that it can recover after a restart.").
		DefaultDoc("`flint/master-PORT` in the user's cache folder")
	RetainedApplications = Int("spark.deploy.retainedApplications", 200,
		"The number of finished applications whose records and logs a standalone master or worker keeps.").Min(1)
	WorkerTimeout = Duration("spark.worker.timeout", time.Minute, time.Second,
		"How long a standalone master waits without hearing from a worker or a driver before it treats that "+
			"process as lost.").Min(3 * time.Second)

	LogLifetime = Duration("spark.worker.cleanup.appDataTtl", 7*24*time.Hour, time.Second,
		"How long a standalone worker keeps the logs of a finished application.").Min(0)
	LogSize = Size("spark.executor.logs.rolling.maxSize", 16*MiB, Byte,
		"The size in bytes at which a standalone worker rotates the log of a process that it runs. The worker "+
			"keeps the current file and the previous one.").Min(KiB)
	DrainTimeout = Duration("flint.worker.drainTimeout", time.Minute, time.Second,
		"How long a standalone worker that has received SIGTERM waits for its applications to finish before it "+
			"stops.").Min(0)
)

// ShuffleService reports whether map outputs outlive their executors.
func (s *Settings) ShuffleService() bool {
	return s.Master().Kind == Standalone && shuffleService.Get(s) && ShuffleManager.Get(s) != "hash"
}

// FirstExecutors returns how many executors an application starts with, or otherwise if nothing says.
func (s *Settings) FirstExecutors(otherwise int) int {
	switch {
	case DynamicAllocation.Get(s):
		return min(max(MinExecutors.Get(s), InitialExecutors.Get(s), ExecutorInstances.Get(s)), MaxExecutors.Get(s))
	case ExecutorInstances.IsSet(s):
		return ExecutorInstances.Get(s)
	}
	return otherwise
}
