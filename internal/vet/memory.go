package vet

import (
	"maps"
	"slices"
)

// cell is a piece of the program's memory: a variable, an allocation, an intermediate value or a field of one.
// It remembers what was stored in it on any path.
type cell struct {
	parent *cell // of a field
	name   string
	depth  int
	fields map[string]*cell

	copyOf   []ref // the cells whose values were assigned to it
	pointsTo []ref
	closure  *closure
	replaced bool // it has been given a new value, and no longer has what its struct was copied from

	typ         string // the module's type that it is known to have, or to point to
	typeIsBelow bool   // it points to typ

	global bool // it is, or is part of, a package-level variable
	inTask bool // a task made it
}

// pointeeName is the field that stands for what a pointer of unknown origin points to.
const pointeeName = "*"

// These bounds keep recursive types and very tangled programs from taking long. What lies beyond is not seen.
const (
	maxDepth = 10
	maxRefs  = 128
)

// closure is a func value.
type closure struct {
	function *function
	outer    *frame
	receiver value
	isBound  bool // receiver is its first argument
}

// ref is a cell, with how the code came to it.
type ref struct {
	*cell
	// via is where a task named the package-level variable that led here. Without it, a task has come through
	// its captures, and has a copy of what the driver had.
	via *node
	// asOf is the time at which the value was copied out of the cell, or 0 for now.
	asOf int
}

// value is the cells that an expression may stand for.
type value []ref

func (v value) with(r ref) value {
	if len(v) >= maxRefs || slices.Contains(v, r) {
		return v
	}
	return append(v, r)
}

// follow returns the far end of one of r's edges.
func (r ref) follow(edge ref) ref {
	if edge.via == nil {
		edge.via = r.via
	}
	return edge
}

// field returns a field of the cell, which is the cell itself once fields are nested too deeply.
func (r ref) field(name string) ref {
	if r.depth >= maxDepth {
		return r
	}
	if r.fields[name] == nil {
		if r.fields == nil {
			r.fields = map[string]*cell{}
		}
		r.fields[name] = &cell{parent: r.cell, name: name, depth: r.depth + 1, global: r.global, inTask: r.inTask}
	}
	r.cell = r.fields[name]
	return r
}

func (v value) field(name string) (fields value) {
	for _, r := range v {
		fields = fields.with(r.field(name))
	}
	return fields
}

// container returns the struct that the cell is a field of, or nil.
func (c *cell) container() *cell {
	if c.name == pointeeName {
		return nil
	}
	return c.parent
}

// copiedFrom returns the cells that were assigned to this one, alone or as part of a struct.
func (r ref) copiedFrom() (direct value) {
	for _, edge := range r.copyOf {
		direct = append(direct, r.follow(edge))
	}
	if container := r.container(); container != nil && !r.replaced {
		for _, whole := range (ref{container, r.via, r.asOf}).copiedFrom() {
			direct = append(direct, whole.field(r.name))
		}
	}
	return direct
}

// sources returns the value's cells, and all whose contents may have been copied to them.
func (v value) sources() value {
	all := slices.Clone(v)
	for i := 0; i < len(all); i++ {
		for _, source := range all[i].copiedFrom() {
			known := func(r ref) bool { return r.cell == source.cell && r.via == source.via }
			if len(all) < maxRefs && !slices.ContainsFunc(all, known) {
				all = append(all, source)
			}
		}
	}
	return all
}

// targets returns what a pointer may point to.
func (v value) targets() (targets value) {
	for _, r := range v.sources() {
		for _, edge := range r.pointsTo {
			targets = targets.with(r.follow(edge))
		}
		// A package-level pointer may be given its target only after the walk has been through a task's func.
		if r.global || len(r.pointsTo) == 0 && len(r.copiedFrom()) == 0 {
			r.asOf = 0
			targets = targets.with(r.field(pointeeName))
		}
	}
	return targets
}

// reachable returns all the cells that a value is known to lead to.
func (v value) reachable() (all value) {
	type visit struct {
		cell *cell
		via  *node
	}
	seen := map[visit]bool{}
	add := func(r ref) {
		if key := (visit{r.cell, r.via}); !seen[key] && len(all) < 8*maxRefs {
			seen[key] = true
			all = append(all, r)
		}
	}
	for _, r := range v {
		add(r)
	}
	for i := 0; i < len(all); i++ { //nolint:intrange // add makes it longer
		r := all[i]
		for _, source := range r.copiedFrom() {
			add(source)
		}
		for _, edge := range r.pointsTo {
			add(r.follow(edge))
		}
		for _, name := range slices.Sorted(maps.Keys(r.fields)) {
			field := r.field(name)
			if name == pointeeName {
				field.asOf = 0
			}
			add(field)
		}
	}
	return all
}

// closures returns the funcs that the cells themselves hold.
func (v value) closures() (all []*closure) {
	for _, r := range v {
		if r.closure != nil && !slices.Contains(all, r.closure) {
			all = append(all, r.closure)
		}
	}
	return all
}

// frame has the variables of one call of a function.
type frame struct {
	outer     *frame // in which a literal was evaluated
	variables map[string]*cell
	deferred  []*node
}

func (f *frame) lookUp(name string) *cell {
	for ; f != nil; f = f.outer {
		if c := f.variables[name]; c != nil {
			return c
		}
	}
	return nil
}
