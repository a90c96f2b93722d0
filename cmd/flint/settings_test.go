package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// configured runs a command among files of settings, with the variables that its line starts with.
func configured(t *testing.T, line string) string {
	words := strings.Fields(line)
	var variables []string
	for ; strings.Contains(words[0], "="); words = words[1:] {
		variables = append(variables, words[0])
	}
	cmd := flint(t, words...)
	cmd.Env = append(cmd.Env, variables...)
	for name, text := range map[string]string{
		"spark/conf/spark-defaults.conf": "spark.app.name file\nspark.executor.memory 2g\n",
		"old/spark-default.conf":         "spark.app.name old\n",
		"my.conf":                        "# mine\nspark.executor.memory 3g\n",
	} {
		path := filepath.Join(cmd.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	out, _ := cmd.CombinedOutput()
	return strings.TrimPrefix(strings.Join(strings.Fields(string(out)), " "), "KEY FROM VALUE ")
}

func TestPrecedence(t *testing.T) {
	const file = "spark.app.name spark/conf/spark-defaults.conf:1 file "
	for line, want := range map[string]string{
		"SPARK_EXECUTOR_MEMORY=1g MASTER=local conf --set":                             "spark.executor.memory $SPARK_EXECUTOR_MEMORY 1g spark.master $MASTER local",
		"SPARK_EXECUTOR_MEMORY=1g SPARK_HOME=spark conf --set":                         file + "spark.executor.memory spark/conf/spark-defaults.conf:2 2g",
		"SPARK_HOME=spark SPARK_CONF_DIR=old conf --set":                               "spark.app.name old/spark-default.conf:1 old",
		"SPARK_HOME=spark conf --set --properties-file my.conf":                        "spark.executor.memory my.conf:2 3g",
		"SPARK_HOME=spark conf --set --properties-file my.conf --load-spark-defaults":  file + "spark.executor.memory my.conf:2 3g",
		"conf --set --properties-file my.conf -c spark.executor.memory=4g":             "spark.executor.memory --conf 4g",
		"conf --set --executor-memory 5g -c spark.executor.memory=4g":                  "spark.executor.memory --executor-memory 5g",
		"conf --properties-file none.conf":                                             "flint: --properties-file: open none.conf: no such file or directory",
		"conf --set -c spark.executorEnv.TOKEN=x -c spark.app.name=db://me:hunter2@db": "spark.app.name --conf (redacted) spark.executorEnv.TOKEN --conf (redacted)",
	} {
		if got := configured(t, line); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for line, want := range map[string]string{
		"conf": "spark.task.maxFailures the default 4",
		"conf --set -c spark.default.paralellism=7":                             "did you mean spark.default.parallelism?",
		"conf --set -c spark.serializer=x -c spark.executor.extraJavaOptions=y": "no effect: spark.executor.extraJavaOptions, spark.serializer",
		"submit --class Main --jars a.jar ./program":                            "no effect: --class, --jars map[] []",
	} {
		if got := configured(t, line); !strings.Contains(got, want) || strings.Count(got, "warning") > 1 {
			t.Errorf("%s: got %.300s", line, got)
		}
	}
}
