package driver

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/scheduler/control"
	"github.com/flint/flint/internal/scheduler/dag"
	"github.com/flint/flint/internal/scheduler/sched"
)

// localKillTimeout is short because writing a task off costs nothing, unlike replacing an executor.
const localKillTimeout = time.Second

// schedulerConfig maps settings to the schedulers' configuration, and reads the pool file.
func schedulerConfig(s *conf.Settings) (config control.Config, warnings []string, err error) {
	if err := checkCombinations(s); err != nil {
		return config, nil, err
	}
	config = control.Config{Stages: stageConfig(s), Tasks: taskConfig(s)}
	switch file := conf.AllocationFile.Get(s); {
	case file == "":
	case config.Tasks.Mode == sched.Fair:
		config.Tasks.Pools, warnings, err = readPools(file)
	default:
		warnings = []string{fmt.Sprintf("%s has no effect unless %s is FAIR", conf.AllocationFile.Name(), conf.SchedulerMode.Name())}
	}
	return config, warnings, err
}

// checkCombinations refuses settings that are valid one by one, but under which no job would finish.
func checkCombinations(s *conf.Settings) error {
	master := s.Master()
	cpus := conf.TaskCPUs.Get(s)
	for _, limit := range []*conf.Key[int]{conf.ExecutorCores, conf.CoresMax} {
		if cores := limit.Get(s); master.OnCluster() && limit.IsSet(s) && cores < max(cpus, conf.ExecutorCores.Get(s)) {
			return fmt.Errorf("%s is %d, which is less than %s or %s: no task could run", limit.Name(), cores, conf.TaskCPUs.Name(), conf.ExecutorCores.Name())
		}
	}
	if conf.MinExecutors.Get(s) > conf.MaxExecutors.Get(s) {
		return fmt.Errorf("%s is more than %s", conf.MinExecutors.Name(), conf.MaxExecutors.Name())
	}
	if !master.OnCluster() && cpus > master.Cores {
		return fmt.Errorf("%s is %d, but the master %s gives an executor only %d: no task could run",
			conf.TaskCPUs.Name(), cpus, conf.MasterURL.Get(s), master.Cores)
	}
	if interval, timeout := s.Heartbeats(); master.Kind != conf.Local && interval >= timeout {
		return fmt.Errorf("%s (%v) must be less than %s (%v), or every executor would count as lost",
			conf.HeartbeatInterval.Name(), interval, conf.NetworkTimeout.Name(), timeout)
	}
	return nil
}

func stageConfig(s *conf.Settings) dag.Config {
	return dag.Config{
		MaxConsecutiveAttempts: conf.StageMaxConsecutiveAttempts.Get(s),
		MaxAttempts:            conf.StageMaxAttempts.Get(s),
		RetryOnTaskFailure:     conf.StageRetryOnTaskFailure.Get(s),
		ResubmitDelay:          conf.StageResubmitDelay.Get(s),
		MaxResultSize:          conf.MaxResultSize.Get(s),
		Horizon:                dag.DefaultHorizon,
		ReduceLocality:         conf.ReduceLocality.Get(s),
		UnregisterHost:         conf.UnregisterOutputOnHost.Get(s),
		ShuffleService:         s.ShuffleService(),
	}
}

func taskConfig(s *conf.Settings) sched.Config {
	master := s.Master()
	config := sched.Config{
		TaskCPUs:    conf.TaskCPUs.Get(s),
		MaxFailures: cmp.Or(master.MaxFailures, conf.TaskMaxFailures.Get(s)),
		Retry: sched.Retry{
			Wait:         conf.TaskRetryWait.Get(s),
			MaxWait:      conf.TaskMaxRetryWait.Get(s),
			MaxRequested: conf.TaskMaxRetryAfter.Get(s),
		},
		Locality: sched.Locality{
			ProcessWait: conf.LocalityWaitProcess.Get(s),
			NodeWait:    conf.LocalityWaitNode.Get(s),
			RackWait:    conf.LocalityWaitRack.Get(s),
			LegacyReset: conf.LocalityLegacyReset.Get(s),
			Racks:       s.Racks(),
		},
		Speculation: sched.Speculation{
			Enabled:           conf.Speculation.Get(s),
			Interval:          conf.SpeculationInterval.Get(s),
			Quantile:          conf.SpeculationQuantile.Get(s),
			Multiplier:        conf.SpeculationMultiplier.Get(s),
			MinRuntime:        conf.SpeculationMinRuntime.Get(s),
			DurationThreshold: conf.SpeculationDurationThreshold.Get(s),
		},
		Exclusion:     exclusionConfig(s),
		Local:         master.Kind == conf.Local,
		KillTimeout:   max(0, conf.TaskKillTimeout.Get(s)),
		CommitTimeout: conf.CommitTimeout.Get(s),
		JitterSeed:    rand.Uint64(),
	}
	if conf.SchedulerMode.Get(s) == "FAIR" {
		config.Mode = sched.Fair
	}
	if !config.Local {
		_, config.HeartbeatTimeout = s.Heartbeats()
	} else if !conf.TaskKillTimeout.IsSet(s) {
		config.KillTimeout = localKillTimeout
	}
	return config
}

func exclusionConfig(s *conf.Settings) sched.Exclusion {
	return sched.Exclusion{
		TaskAndStage:            conf.ExcludeForTaskAndStage.Get(s),
		Application:             conf.ExcludeForApplication.Get(s),
		TaskAttemptsPerExecutor: conf.ExcludeTaskAttemptsPerExecutor.Get(s),
		TaskAttemptsPerNode:     conf.ExcludeTaskAttemptsPerNode.Get(s),
		StageTasksPerExecutor:   conf.ExcludeStageTasksPerExecutor.Get(s),
		StageExecutorsPerNode:   conf.ExcludeStageExecutorsPerNode.Get(s),
		AppTasksPerExecutor:     conf.ExcludeAppTasksPerExecutor.Get(s),
		AppExecutorsPerNode:     conf.ExcludeAppExecutorsPerNode.Get(s),
		Timeout:                 conf.ExcludeTimeout.Get(s),
		OnFetchFailure:          conf.ExcludeOnFetchFailure.Get(s),
		KillExecutors:           conf.ExcludeKillsExecutors.Get(s),
	}
}
