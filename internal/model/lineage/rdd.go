// Package lineage is the untyped RDD graph: partitions, dependencies and partitioners.
//
// The API builds a node when an action first needs it. From then on the node does not change,
// so the schedulers read it without locks.
package lineage

import "reflect"

// RDD is one step of a computation.
type RDD struct {
	ID   int
	Name string // the operator, as in "ReduceByKey"
	Site string // the file and line that made it
	// Type is that of its records.
	Type reflect.Type

	Partitions  int
	Deps        []Dependency
	Partitioner *Partitioner // nil if nothing is known about where keys lie
	// Pieces, if not nil, gives what a partition reads of the narrow dependencies.
	// Nil means the partition of the same index in each.
	Pieces func(partition int) []Piece
	// RereadsParents says that several of its partitions read the same piece.
	RereadsParents bool
	// Depth is the number of steps on the longest way back to a source.
	Depth int

	Repeatability Repeatability
	// AfterAnyRows says that it or an ancestor may give other rows, so a rollback may change what its partitions hold.
	AfterAnyRows bool
	// Recompute says that branches of one task which both read a partition each compute it for themselves,
	// because its records cannot be set aside for the second.
	Recompute bool

	// Operator is the packed code that computes a partition from the dependencies.
	Operator []byte
	// ChecksKeys says that the operator checks its keys against Partitioner.
	ChecksKeys bool
	// Split, if not nil, gives the operator's argument for one partition, such as a file's byte range.
	Split func(partition int) []byte
	// Shares, if not nil, gives each partition of a skewed join the part of a reducer's input that it reads.
	Shares []Share
	// Preferred, if not nil, gives the places where the source keeps a partition.
	Preferred func(partition int) []Location

	// Storage, if not nil, says how its partitions are cached.
	Storage *Storage
	// Files lists those that a source reads.
	Files   []string
	Origins []Origin // of a source
	// InputBytes is the size of the sources that it comes from.
	InputBytes int64
	// Estimate is a rough guess at its size. It rests on the sources' sizes and the operators alone,
	// so a choice that is made by it comes out the same in every run.
	Estimate int64
	// Divisible says whether a partition's work can be shared among tasks with no change in the records.
	Divisible Divisible
	// Handles keeps alive the broadcast variables and accumulators that its code names by id.
	Handles Handles
	// Planner is what the API's planner keeps with the RDD. It is opaque here.
	Planner any
}

// AllFiles lists those that r and its ancestors read.
func (r *RDD) AllFiles() (files []string, origins []Origin) {
	seen := map[*RDD]bool{r: true}
	for next := []*RDD{r}; len(next) > 0; next = next[1:] {
		files, origins = append(files, next[0].Files...), append(origins, next[0].Origins...)
		for _, dep := range next[0].Deps {
			if !seen[dep.Parent] {
				seen[dep.Parent], next = true, append(next, dep.Parent)
			}
		}
	}
	return files, origins
}

// Origin has the fields of connector.Origin.
type Origin struct {
	Path, Snapshot string
	Filtered       []string
}

// Divisible is the ways in which a partition's work can be shared.
type Divisible uint8

// A join can be divided by the maps of a dependency whose rows do not depend on each other.
const (
	ByLeftMaps Divisible = 1 << iota
	ByRightMaps
	AsParent // a step that treats each record by itself
)

// Handles is opaque here. An object lives for as long as it is listed.
type Handles []any

// Location is a place where a task would rather run.
type Location struct {
	Host     string
	Executor string // empty if any executor on Host will do
}

// Dependency is an edge to a parent. It is wide if Shuffle is set, and narrow otherwise.
type Dependency struct {
	Parent  *RDD
	Shuffle *Shuffle
	// Broadcast says that every partition of the child reads the blocks of all the shuffle's reducers.
	Broadcast bool
}

// Share is one task's part of a reducer that is divided among several: the maps from FirstMap up to EndMap of one
// dependency, and all of the other's. With no such range it is the whole reducer.
type Share struct{ Reducer, Dep, FirstMap, EndMap int }

// Piece is one partition of one narrow dependency.
type Piece struct{ Dep, Partition int }

// PiecesOf returns what a partition reads of the narrow dependencies.
func (r *RDD) PiecesOf(partition int) (pieces []Piece) {
	if r.Pieces != nil {
		return r.Pieces(partition)
	}
	for i, dep := range r.Deps {
		if dep.Shuffle == nil {
			pieces = append(pieces, Piece{i, partition})
		}
	}
	return pieces
}

// Shuffle redistributes a parent's records: one map task for each partition of the parent writes
// one block for each reducer. Partition i of the child reads reducer i's blocks.
type Shuffle struct {
	ID       int
	Reducers int
	// Partitioner places the keys. It is nil if Writer places records by a rule of its own.
	Partitioner *Partitioner
	// Writer is the packed code that a map task feeds the parent's records into.
	Writer []byte
	// Pin says that no record moves: there is one reducer, and partition i of the child reads map i's block alone.
	// Every reader then sees the one computation that the map task made.
	Pin bool
	// MayReorder says that a pin's block need not have the records in the order of their computing.
	MayReorder bool
	// CountsOnly says that the maps write no records. Each reports how many it saw, as its checksum's Keys.
	CountsOnly bool
	// Choices says how the map stage was adapted to the sizes of its own input.
	Choices []Choice
}
