package main

// job is one comparison. Flint runs examples/NAME, and Spark the entries NAME-rdd and NAME-dataframe of
// spark/Jobs.scala. All take the arguments IN and OUT.
type job struct {
	name   string
	input  input
	digest func(out string) (string, error) // equal for outputs that agree
}

var jobs = []job{
	{name: "wordcount", input: zipfText, digest: digestInAnyOrder},
	{name: "sort", input: sortRecords, digest: digestInOrder},
}

// sparkAPIs are the ways in which Spark runs each job, on sparkMaster. The faster one counts.
var sparkAPIs = []string{"rdd", "dataframe"}

const sparkMaster = "local[2]"

var flintMasters = []string{sparkMaster, "local-cluster[2,1,1024]"}
