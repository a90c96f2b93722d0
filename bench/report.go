package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// report prints a row for each result. Flint's rows say how many times faster it is than Spark's faster API.
func report(w io.Writer, comparisons []comparison) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "job\tengine\tseconds\trange\tCPU seconds\tpeak RSS MiB\tagainst Spark")
	for _, c := range comparisons {
		var sparkTimes []float64
		for _, r := range c.spark {
			sparkTimes = append(sparkTimes, median(r.sorted(wallSeconds)))
			printRow(table, c.job, r, "-")
		}
		for _, r := range c.flint {
			ratio := "-"
			if len(sparkTimes) > 0 {
				ratio = fmt.Sprintf("%.2fx", slices.Min(sparkTimes)/median(r.sorted(wallSeconds)))
			}
			printRow(table, c.job, r, ratio)
		}
	}
	return table.Flush()
}

func printRow(w io.Writer, job string, r result, ratio string) {
	wall := r.sorted(wallSeconds)
	cpu := r.sorted(func(u usage) float64 { return u.cpu.Seconds() })
	mib := r.sorted(func(u usage) float64 { return float64(u.peakRSS) / (1 << 20) })
	spread := "-"
	if len(wall) > 1 {
		spread = fmt.Sprintf("%.3g-%.3g", wall[0], wall[len(wall)-1])
	}
	fmt.Fprintf(w, "%s\t%s\t%.3g\t%s\t%.2f\t%.0f\t%s\n", job, r.engine, median(wall), spread, median(cpu), slices.Max(mib), ratio)
}

func wallSeconds(u usage) float64 { return u.wall.Seconds() }

func (r result) sorted(figure func(usage) float64) []float64 {
	figures := make([]float64, len(r.runs))
	for i, run := range r.runs {
		figures[i] = figure(run)
	}
	slices.Sort(figures)
	return figures
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
