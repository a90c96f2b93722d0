package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"strings"
	"time"
)

// result is the runs of one engine, set up one way.
type result struct {
	engine string
	runs   []usage
}

// comparison is all the results of one job.
type comparison struct {
	job          string
	spark, flint []result
}

// harness runs the jobs.
type harness struct {
	options
	root    string // of the module
	scratch string // holds the built programs and the outputs
}

func (h harness) compare(ctx context.Context, j job) (comparison, error) {
	c := comparison{job: j.name}
	in, err := j.input.ensure(h.dir, h.mb)
	if err != nil {
		return c, err
	}
	// Every engine finds its input in the page cache.
	err = readParts(in, func(part io.Reader) error {
		_, err := io.Copy(io.Discard, part)
		return err
	})
	if err != nil {
		return c, err
	}
	outputs := &referee{job: j}
	if h.spark {
		if c.spark, err = h.runSpark(ctx, in, outputs); err != nil {
			return c, err
		}
	}
	c.flint, err = h.runFlint(ctx, in, outputs)
	return c, err
}

// runSpark returns, for each API, the second run in one JVM. Its memory is the JVM's peak over both.
func (h harness) runSpark(ctx context.Context, in string, outputs *referee) ([]result, error) {
	var results []result
	cold, warm := filepath.Join(h.scratch, "cold"), filepath.Join(h.scratch, "warm")
	for _, api := range sparkAPIs {
		engine := "Spark " + api + ", warm"
		log.Printf("%s: %s", outputs.job.name, engine)
		jvm, printed, err := measure(ctx, filepath.Join(h.root, "bench/spark/run"),
			h.dir, sparkMaster, outputs.job.name+"-"+api, in, cold, warm)
		if err != nil {
			return nil, err
		}
		run, err := lastSparkRun(printed)
		if err != nil {
			return nil, err
		}
		for _, out := range []string{cold, warm} {
			if err := outputs.check(engine, out); err != nil {
				return nil, err
			}
		}
		run.peakRSS = jvm.peakRSS
		results = append(results, result{engine, []usage{run}})
	}
	return results, nil
}

// lastSparkRun reads the last of the lines that Jobs.scala prints, one for each run.
func lastSparkRun(printed string) (usage, error) {
	var wall, cpu int64
	last := printed[max(0, strings.LastIndex(printed, "RESULT ")):]
	if _, err := fmt.Sscanf(last, "RESULT wall_ns=%d cpu_ns=%d", &wall, &cpu); err != nil {
		return usage{}, fmt.Errorf("no result in Spark's output %q: %w", printed, err)
	}
	return usage{wall: time.Duration(wall), cpu: time.Duration(cpu)}, nil
}

// runFlint times the whole process. The masters take turns, so that a noisy minute touches them alike.
func (h harness) runFlint(ctx context.Context, in string, outputs *referee) ([]result, error) {
	results := make([]result, len(flintMasters))
	out := filepath.Join(h.scratch, "out")
	for range h.runs {
		for i, master := range flintMasters {
			args := []string{"submit", "--master", master}
			for _, setting := range h.conf {
				args = append(args, "--conf", setting)
			}
			args = append(args, filepath.Join(h.scratch, outputs.job.name), in, out)
			run, _, err := measure(ctx, filepath.Join(h.scratch, "flint"), args...)
			if err != nil {
				return nil, err
			}
			results[i] = result{"Flint " + master, append(results[i].runs, run)}
			log.Printf("%s: %s took %.2f s", outputs.job.name, results[i].engine, run.wall.Seconds())
			if err := outputs.check(results[i].engine, out); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}
