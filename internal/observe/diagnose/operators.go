package diagnose

import (
	"strings"

	"github.com/flint/flint/internal/base/human"
)

// operator is a family of those that need a key's rows in one task. What helps against skew differs between them.
type operator int

const (
	notKeyed     operator = iota
	partitioning          // PartitionBy, with none of the others after it
	grouping
	joining
	cogrouping
	sorting
	combining
	combiningLate // after PartitionBy, so that nothing is combined before the shuffle
)

// operatorOf takes Flint's name for an RDD, or Spark's.
func operatorOf(name string) operator {
	switch name = strings.ToLower(name); {
	case name == "partitionby":
		return partitioning
	case strings.HasPrefix(name, "groupby"):
		return grouping
	case strings.HasSuffix(name, "join"):
		return joining
	case name == "cogroup", name == "intersection", strings.HasPrefix(name, "subtract"):
		return cogrouping
	case isSort(name):
		return sorting
	case name == "repartitionandsortwithinpartitions":
		return partitioning
	case name == "reducebykey", name == "foldbykey", name == "aggregatebykey", name == "combinebykey", name == "distinct":
		return combining
	}
	return notKeyed
}

func isSort(name string) bool { return strings.HasPrefix(strings.ToLower(name), "sortby") }

// keepsRows reports whether an RDD has a row for each of its input's, under the same key.
func keepsRows(name string) bool {
	op := operatorOf(name)
	return op == partitioning || op == sorting || strings.EqualFold(name, "MapValues")
}

// keyedOperator returns the one that decides how the stage's rows are divided, with its line.
func (c *chart) keyedOperator() (op operator, where string) {
	if len(c.Parents) > 0 && len(c.RDDs) > 0 {
		where = human.Call(c.RDDs[0].Name, c.RDDs[0].Site)
	}
	for _, rdd := range c.RDDs {
		found := operatorOf(rdd.Name)
		// A map stage ends with the first steps of the operator that reads its shuffle, which bear that one's name.
		if found == notKeyed || len(c.Parents) == 0 && op == notKeyed && rdd.Level == 0 {
			continue
		}
		if op == partitioning && found == combining {
			found = combiningLate
		}
		op, where = found, human.Call(rdd.Name, rdd.Site)
		if op != partitioning {
			break
		}
	}
	return op, where
}

const dropMissing = "If the key stands for a missing value, Filter it out before the shuffle. "

// fixForHotKey never suggests more partitions or Repartition before the operator, since the key's rows would meet again.
func (op operator) fixForHotKey() string {
	switch op {
	case grouping:
		return dropMissing + "If each group is reduced to one value, use ReduceByKey or AggregateByKey, with no PartitionBy " +
			"before it: they combine before the shuffle. Otherwise add a salt to the key, and merge its groups in a second step."
	case joining:
		return dropMissing + "If the other side fits in memory, Broadcast it and look keys up in a Map step. " +
			"Otherwise add a salt from 0 to n to the key on this side, and repeat the other side's rows for each salt."
	case cogrouping:
		return dropMissing + "Otherwise shrink each side first with ReduceByKey or Distinct, or treat that key in a job of its own."
	case sorting:
		return dropMissing + "Otherwise sort by a key with a second field that breaks ties, since equal keys stay in one partition."
	case combining:
		return dropMissing + "Otherwise keep the value that is combined for each key small, as a count or a sum is and a list is not."
	case combiningLate:
		return "Remove the PartitionBy before it, so that each key's rows are combined before the shuffle."
	}
	return dropMissing + "If the next steps do not need a key's rows together, use Repartition in its place. " +
		"Otherwise add a salt to the key, and merge its parts in a second step."
}

func (op operator) fixForUnevenKeys() string {
	if op == notKeyed {
		return "Even out the partitions with Repartition before the costly step. If the input is one large compressed file, split that."
	}
	return "Give the shuffle more partitions with flint.Partitions, so that heavy keys part. " +
		"If it has a partitioner of your own, make that spread the keys evenly."
}
