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
		"Where tasks run: `local`, `local[N]` or `local[*]` for threads of the driver, `local[N,F]` to allow a task F failures, "+
			"`local-cluster[W,C,M]` for W executor processes with C cores and M MiB each, `spark://HOST:PORT` or `flint://HOST:PORT` "+
			"for a standalone cluster, or `k8s://https://HOST:PORT` for Kubernetes.",
		"master", validMaster, verbatim)

	AppName = String("spark.app.name", "", "The application's name.").
		DefaultFunc("the program's file name", func() string { return filepath.Base(os.Args[0]) })

	DefaultParallelism = Int("spark.default.parallelism", 0,
		"Partitions made by `Parallelize` and by a shuffle when the program gives no count.").
		Min(1).DefaultDoc("the cores for `Parallelize`; the largest parent's count for a shuffle")

	LocalDirs = List("spark.local.dir", nil, "Folders for shuffle files, spills and cached blocks. Name one on each disk. "+
		"One that is full or read-only is left out while another works.").
		Require("at least one folder", func(dirs []string) bool { return len(dirs) > 0 }).
		DefaultFunc("`$TMPDIR`, else `/tmp`", func() []string { return []string{os.TempDir()} })

	DriverMemory = Size("spark.driver.memory", GiB, MiB,
		"The driver's memory budget. Tasks draw on it when the master is `local`.").Min(MiB).
		DefaultDoc("`1g`; under a `local` master, at most 80% of the container's limit")

	ExecutorMemory = Size("spark.executor.memory", GiB, MiB, "The memory budget of each executor process.").Min(MiB)

	MaxResultSize = Size("spark.driver.maxResultSize", GiB, Byte,
		"The most that one job's tasks may return to the driver, in encoded bytes. 0 lifts the limit.")

	LogLevel = Choice("spark.log.level", "WARN", []string{"ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF"},
		"The least severe of Flint's messages that are logged.")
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
