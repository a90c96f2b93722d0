package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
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
	in, err := j.input(h.dir, h.mb)
	if err != nil {
		return c, err
	}
	outputs := &referee{job: j}
	for _, api := range j.sparkAPIs {
		if !h.spark {
			break
		}
		r, err := h.runSpark(ctx, api, in, outputs)
		if err != nil {
			return c, err
		}
		c.spark = append(c.spark, r)
	}
	c.flint, err = h.runFlint(ctx, in, outputs)
	return c, err
}

// runSpark returns the runs after the first in one JVM, each with that JVM's peak memory.
// If the whole process is what counts, each run has a JVM of its own.
func (h harness) runSpark(ctx context.Context, api, in string, outputs *referee) (result, error) {
	j := outputs.job
	r, jvms, outs := result{engine: "Spark " + api + ", warm"}, 1, make([]string, 1+h.runs)
	if j.clock == wholeProcess {
		r.engine, jvms, outs = "Spark "+api, h.runs, outs[:1]
	}
	for i := range outs {
		outs[i] = filepath.Join(h.scratch, fmt.Sprint("out", i))
	}
	log.Printf("%s: %s", j.name, r.engine)
	for range jvms {
		args := append([]string{h.dir, j.masters[0], j.name + "-" + api, in}, outs...)
		jvm, printed, err := measure(ctx, filepath.Join(h.root, "bench/spark/run"), args...)
		if err != nil {
			return r, err
		}
		for _, out := range outs {
			if err := outputs.check(r.engine, out, printed); err != nil {
				return r, err
			}
		}
		if j.clock == wholeProcess {
			r.runs = append(r.runs, jvm)
			continue
		}
		runs, err := printedRuns(printed, len(outs), jvm)
		if err != nil {
			return r, err
		}
		r.runs = runs[1:]
	}
	return r, nil
}

// printedRuns reads the RESULT lines of a process that timed so many runs itself.
func printedRuns(printed string, want int, process usage) (runs []usage, err error) {
	for line := range strings.Lines(printed) {
		run := usage{peakRSS: process.peakRSS}
		if _, err := fmt.Sscanf(line, "RESULT wall_ns=%d cpu_ns=%d", &run.wall, &run.cpu); err == nil {
			runs = append(runs, run)
		}
	}
	if len(runs) != want {
		return nil, fmt.Errorf("%d results, not %d, in the output %q", len(runs), want, printed)
	}
	return runs, nil
}

// runFlint has the masters take turns, so that a noisy minute touches them alike.
func (h harness) runFlint(ctx context.Context, in string, outputs *referee) ([]result, error) {
	j := outputs.job
	results := make([]result, len(j.masters))
	for range h.runs {
		for i, master := range j.masters {
			results[i].engine = "Flint " + master
			run, err := h.submit(ctx, master, in, outputs)
			if err != nil {
				return nil, err
			}
			results[i].runs = append(results[i].runs, run)
			log.Printf("%s: %s took %.3g s", j.name, results[i].engine, run.wall.Seconds())
		}
	}
	return results, nil
}

func (h harness) submit(ctx context.Context, master, in string, outputs *referee) (usage, error) {
	j, out := outputs.job, filepath.Join(h.scratch, "out")
	args := []string{"submit", "--master", master}
	for _, setting := range slices.Concat(j.conf, h.conf) {
		args = append(args, "--conf", setting)
	}
	pkg, first := j.program()
	args = slices.Concat(args, []string{filepath.Join(h.scratch, filepath.Base(pkg))}, first, []string{in, out})
	run, printed, err := measure(ctx, filepath.Join(h.scratch, "flint"), args...)
	if err == nil {
		err = outputs.check("Flint "+master, out, printed)
	}
	if err != nil || j.clock != insideBoth {
		return run, err
	}
	runs, err := printedRuns(printed, 1, run)
	if err != nil {
		return run, err
	}
	return runs[0], nil
}
