package main

import "cmp"

// job is one comparison. Flint runs examples/NAME, or the job NAME of programs. Spark runs the entry
// NAME-API of spark/Jobs.scala for each of its APIs, and the fastest counts.
type job struct {
	name      string
	pkg       string // if it is not the example of that name
	input     input
	digest    func(out string) (string, error) // equal for outputs that agree; nil for a job of programs
	sparkAPIs []string
	masters   []string // Spark runs on the first
	conf      []string // Flint's settings
	clock     clock
}

// clock says what is timed.
type clock uint8

const (
	warmSpark    clock = iota // Flint's whole process, and Spark's later runs in one JVM
	insideBoth                // what both programs print as their RESULT
	wholeProcess              // of both
)

const (
	local   = "local[2]"
	cluster = "local-cluster[2,1,1024]"
)

var (
	bothMasters = []string{local, cluster}
	bothAPIs    = []string{"rdd", "dataframe"}
	rddAPI      = []string{"rdd"}
)

var jobs = []job{
	{name: "wordcount", input: zipfText, digest: digestInAnyOrder, sparkAPIs: bothAPIs, masters: bothMasters},
	{name: "sort", input: sortRecords, digest: digestInOrder, sparkAPIs: bothAPIs, masters: bothMasters},
	{name: "join", input: sales, digest: digestInAnyOrder, sparkAPIs: []string{"rdd", "broadcast"}, masters: bothMasters},
	{name: "pagerank", input: graph, digest: digestOfRanks, sparkAPIs: rddAPI, masters: bothMasters},
	{name: "convert", pkg: "./bench/convert", input: orderTable, digest: digestOfOrders, sparkAPIs: []string{"dataframe"}, masters: bothMasters},
	{name: "tasks", input: count(50), sparkAPIs: rddAPI, masters: []string{cluster}, clock: insideBoth},
	{name: "latency", input: count(1), sparkAPIs: rddAPI, masters: bothMasters, clock: insideBoth},
	{name: "hello", input: count(1), sparkAPIs: rddAPI, masters: bothMasters, clock: wholeProcess},
	{name: "structkeys", input: graph, sparkAPIs: rddAPI, masters: []string{local}},
	{name: "longkeys", input: graph, sparkAPIs: rddAPI, masters: []string{local}},
	{name: "distinct", input: graph, sparkAPIs: rddAPI, masters: []string{local}},
	{name: "slices", input: graph, sparkAPIs: rddAPI, masters: []string{local}},
	{name: "prefixsort", input: graph, sparkAPIs: rddAPI, masters: []string{local}},
	{name: "presorted", input: count(10_000), sparkAPIs: rddAPI, masters: []string{local}},
	{name: "wide", input: count(2), masters: bothMasters},
	// These two show that the memory budget holds.
	{name: "sort-512m", pkg: "./examples/sort", input: sortRecords, digest: digestInOrder, masters: []string{local}, conf: []string{"spark.driver.memory=512m"}},
	{name: "onekey", input: sortRecords, masters: []string{local}, conf: []string{"spark.driver.memory=128m"}},
}

// program returns the job's package, from the module's root, and the arguments that come before IN and OUT.
func (j job) program() (pkg string, args []string) {
	if j.digest == nil {
		return "./bench/programs", []string{j.name}
	}
	return cmp.Or(j.pkg, "./examples/"+j.name), nil
}
