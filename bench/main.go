// Command bench compares Flint with Spark 4.1.2. It generates the inputs, runs each job on both engines in turn,
// fails unless all outputs agree, and prints the times and their ratios.
//
// Spark's time is that of the runs after the first in one JVM, on the faster of its RDD and DataFrame APIs.
// Flint's is that of the whole process, from flint submit to its exit.
//
//	go run ./bench
//	go run ./bench --mb 100 --jobs sort --runs 5
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

type options struct {
	dir      string
	mb, runs int
	jobs     []job
	spark    bool
	conf     []string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	o, err := parseOptions(os.Args[1:])
	if err == nil {
		err = run(os.Stdout, o)
	}
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		log.Fatal(err)
	}
}

func parseOptions(args []string) (options, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	var known []string
	for _, j := range jobs {
		known = append(known, j.name)
	}
	var o options
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.StringVar(&o.dir, "dir", filepath.Join(cache, "flint-bench"), "folder that keeps the inputs and Spark, and takes the outputs")
	flags.IntVar(&o.mb, "mb", 1000, "size of the text inputs, in millions of bytes; the others grow with it")
	flags.IntVar(&o.runs, "runs", 3, "timed runs of each engine")
	flags.BoolVar(&o.spark, "spark", true, "run Spark too; --spark=false compares only Flint's own outputs")
	flags.StringArrayVar(&o.conf, "conf", nil, "a setting for Flint, as `key=value`")
	names := flags.StringSlice("jobs", known, "jobs to run")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.mb < 1 || o.runs < 1 || len(*names) == 0 {
		return o, fmt.Errorf("give only these flags, with numbers of at least 1:\n%s", flags.FlagUsages())
	}
	for _, name := range *names {
		i := slices.Index(known, name)
		if i < 0 {
			return o, fmt.Errorf("no job %q; the jobs are %s", name, strings.Join(known, ", "))
		}
		o.jobs = append(o.jobs, jobs[i])
	}
	o.dir, err = filepath.Abs(o.dir)
	return o, err
}

func run(w io.Writer, o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := os.MkdirAll(o.dir, 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(o.dir, "run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	h := harness{options: o, scratch: scratch}
	if h.root, err = build(ctx, scratch, o.jobs); err != nil {
		return err
	}
	var comparisons []comparison
	for _, j := range o.jobs {
		c, err := h.compare(ctx, j)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		comparisons = append(comparisons, c)
	}
	fmt.Fprintf(w, "%d MB on %s/%s with %d cores, %s. Median of %d runs, highest RSS. All outputs agree.\n\n",
		o.mb, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), o.runs)
	return report(w, comparisons)
}

// build puts the flint command and the jobs' programs into folder, and returns the module's root.
func build(ctx context.Context, folder string, jobs []job) (string, error) {
	_, printed, err := measure(ctx, "go", "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	root := strings.TrimSpace(printed)
	args := []string{"build", "-C", root, "-o", folder, "./cmd/flint"}
	for _, j := range jobs {
		pkg, _ := j.program()
		args = append(args, pkg)
	}
	_, _, err = measure(ctx, "go", args...)
	return root, err
}
