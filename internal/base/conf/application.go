package conf

import (
	"log/slog"
	"math"
	"os"
	"path/filepath"
)

// The settings of an application as a whole.
var (
	MasterURL = declare("spark.master", "local[*]",
		"Where tasks run. `local`, `local[N]` and `local[*]` run them in the driver's process, and `local[N,F]` "+
			"also sets to F the number of failures of a task that fail its job. `local-cluster[W,C,M]` starts W "+
			"executor processes on this machine, each with C cores and M MiB. `spark://HOST:PORT` or "+
			"`flint://HOST:PORT` names a standalone cluster, and `k8s://https://HOST:PORT` a Kubernetes cluster.",
		"master", validMaster, verbatim)

	AppName = String("spark.app.name", "",
		"The name of the application.").
		DefaultFunc("the program's file name", func() string { return filepath.Base(os.Args[0]) })

	DefaultParallelism = Int("spark.default.parallelism", 0,
		"The number of partitions that `Parallelize` and shuffles make when the program does not give a number.").
		Min(1).DefaultDoc("the number of cores for `Parallelize`; the largest parent's partitions for a shuffle")

	LocalDirs = List("spark.local.dir", nil,
		"The folders for shuffle files, spills and cached blocks. Name one folder on each disk. Flint skips a "+
			"folder that is full or read-only, as long as another folder works.").
		Require("at least one folder", func(dirs []string) bool { return len(dirs) > 0 }).
		DefaultFunc("`$TMPDIR`, else `/tmp`", func() []string { return []string{os.TempDir()} })

	DriverMemory = Size("spark.driver.memory", GiB, MiB,
		"The driver's memory budget. Under a `local` master, tasks run in the driver and use this budget too.").
		Min(MiB).
		DefaultDoc("`1g`; under a `local` master, at most 80% of the container's limit")

	ExecutorMemory = Size("spark.executor.memory", GiB, MiB, "The memory budget of each executor process.").Min(MiB)

	MaxResultSize = Size("spark.driver.maxResultSize", GiB, Byte,
		"The most encoded bytes that all the tasks of one job may return to the driver. 0 means no limit.")

	LogLevel = Choice("spark.log.level", "WARN", []string{"ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF"},
		"The lowest severity at which Flint logs its own messages.")
)

// LogLevel returns the level that the setting LogLevel names.
func (s *Settings) LogLevel() slog.Level {
	switch LogLevel.Get(s) {
	case "ALL", "TRACE", "DEBUG":
		return slog.LevelDebug
	case "INFO":
		return slog.LevelInfo
	case "WARN":
		return slog.LevelWarn
	case "ERROR":
		return slog.LevelError
	default: // nothing is logged above the level of errors
		return math.MaxInt
	}
}
