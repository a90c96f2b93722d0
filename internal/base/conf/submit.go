package conf

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// SubmitVet switches off the check of a package that flint submit builds.
var SubmitVet = Bool("flint.submit.vet", true,
	"Whether `flint submit` runs `flint vet` on a package that it builds, and prints the findings as "+
		"warnings.")

// clusterPrefixes start the masters that are clusters, Spark's included. Other tools use $MASTER for a host's name.
var clusterPrefixes = []string{"spark://", "flint://", "k8s://", "yarn", "mesos://"}

// UnusedCluster returns a warning for a program that was started directly and runs on this machine,
// although flint submit would have found a cluster in $MASTER or spark-defaults.conf. It returns none otherwise.
func (s *Settings) UnusedCluster() (warnings []string) {
	if _, submitted := os.LookupEnv(SubmitVariable); submitted || s.Master().OnCluster() {
		return nil
	}
	defaults, _ := ReadDefaults() // the program does not use the file, so a fault in it is none of its concern
	named := merge([]Layer{SparkVariables(), defaults})[MasterURL.name]
	if !slices.ContainsFunc(clusterPrefixes, func(prefix string) bool { return strings.HasPrefix(named.text, prefix) }) {
		return nil
	}
	why := "only flint submit reads that; to use the cluster, run: flint submit " + cmp.Or(os.Args[0], "PROGRAM")
	if MasterURL.IsSet(s) {
		why = "the program sets its own master; to use the cluster, leave that unset and start it with flint submit"
	}
	return []string{fmt.Sprintf("running locally, as %s, although %s names the cluster %s: %s",
		MasterURL.Get(s), named.origin, Redact(MasterURL.name, named.text), why)}
}
