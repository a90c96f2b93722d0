package vet

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// finding is a mistake, and where in the analyzed package to show it.
type finding struct {
	anchor  site
	message string
}

// access is a read or a write of a cell.
type access struct {
	ref
	spelling     string // of a write's place
	site, anchor site
	arm          *arm
	time         int
}

// byParsing is the spelling of the write that parsing does to a flag's variable.
const byParsing = "·flag"

// accesses is what the walk has seen of reads and writes.
type accesses struct {
	lateWrites []access           // the driver's, after the hand-over
	taskReads  map[*cell][]access // through package-level variables
	taskWrites map[*cell][]access // to the driver's cells, unless the driver has overwritten them since
	lostWrites []lostWrite

	ranInTask map[site]bool
	writers   map[writer]bool
}

// lostWrite is a task's write, and the driver's later read that does not see it.
type lostWrite struct{ write, read access }

// writer is a statement that has written a cell.
type writer struct {
	site   site
	cell   *cell
	inTask bool
}

func newAccesses() accesses {
	return accesses{
		taskReads: map[*cell][]access{}, taskWrites: map[*cell][]access{},
		ranInTask: map[site]bool{}, writers: map[writer]bool{},
	}
}

func (w *walker) access(r ref, spelling string) access {
	return access{ref: r, spelling: spelling, site: w.site, anchor: w.anchor, arm: w.arm, time: w.clock}
}

// read notes that the code depends on a value, but not on what that points to.
func (w *walker) read(v value) {
	if w.inTask || len(w.taskWrites) > 0 {
		w.noteReads(v.sources())
	}
}

// readAll notes that the code may depend on all that a value leads to.
func (w *walker) readAll(v value) {
	if !w.inTask && len(w.taskWrites) == 0 {
		return
	}
	all := v.reachable()
	if w.inTask {
		// The driver may yet write through a pointer that nothing has followed so far.
		all = append(all, all.field(pointeeName)...)
	}
	w.noteReads(all)
}

func (w *walker) noteReads(cells value) {
	for _, r := range cells {
		if !w.inTask {
			w.noteDriverRead(r)
			continue
		}
		known := func(a access) bool { return a.via == r.via && a.arm == w.shippedIn }
		if r.via != nil && !slices.ContainsFunc(w.taskReads[r.cell], known) {
			read := w.access(r, "")
			read.site, read.arm = r.via.Site, w.shippedIn
			w.taskReads[r.cell] = append(w.taskReads[r.cell], read)
		}
	}
}

func (w *walker) noteDriverRead(r ref) {
	for c := r.cell; c != nil; c = c.container() {
		for _, write := range w.taskWrites[c] {
			if cmp.Or(r.asOf, w.clock) >= write.time && !write.arm.excludes(w.arm) {
				w.lostWrites = append(w.lostWrites, lostWrite{write, w.access(r, "")})
			}
		}
	}
}

func (w *walker) write(place value, spelling string) {
	for _, r := range place {
		if r.inTask { // in one task's memory, or in what an executor has made for its own package-level variables
			continue
		}
		w.writers[writer{w.site, r.cell, w.inTask}] = true
		if w.inTask {
			write := w.access(r, spelling)
			write.arm = w.shippedIn
			w.taskWrites[r.cell] = append(w.taskWrites[r.cell], write)
			continue
		}
		if r.name != elementsName { // one element's new value leaves the others as they were
			w.forgetTaskWrites(r.cell)
		}
		if w.handedOver {
			w.lateWrites = append(w.lateWrites, w.access(r, spelling))
		}
	}
}

// forgetTaskWrites is for a cell that the driver has given a value of its own, as it does to a shared err or buffer.
func (w *walker) forgetTaskWrites(c *cell) {
	if len(w.taskWrites) == 0 {
		return
	}
	delete(w.taskWrites, c)
	for _, field := range c.fields {
		w.forgetTaskWrites(field)
	}
}

// findings returns at most one mistake for each statement that writes.
//
// A statement by which both the driver and the tasks write the same variable is none. That is how each process fills
// a cache of its own, or initializes a variable under a sync.Once.
func (w *walker) findings() (all []finding) {
	all = w.lateWriteFindings()
	reported := map[site]bool{}
	for _, lost := range w.lostWrites {
		write, read := lost.write, lost.read
		onBothSides := w.writers[writer{write.site, write.cell, false}] || w.ranInTask[read.site]
		if !onBothSides && !reported[write.site] && !write.site.Ignored && !read.site.Ignored {
			reported[write.site] = true
			all = append(all, finding{write.anchor, describeLostWrite(write, read)})
		}
	}
	return all
}

func (w *walker) lateWriteFindings() (all []finding) {
	writes := slices.DeleteFunc(w.lateWrites, func(write access) bool { return w.writers[writer{write.site, write.cell, true}] })
	assigned := map[*cell]bool{}
	for _, write := range writes {
		assigned[write.cell] = true
	}
	reported := map[site]bool{}
	for _, write := range writes {
		read, ok := w.staleRead(write)
		if !ok || write.site.Ignored {
			continue
		}
		// If the variable is set too late as a whole, the making of its new value is no further mistake.
		if variable := w.globals[read.via.Name]; assigned[variable] && variable != write.cell {
			continue
		}
		if !reported[write.site] || write.spelling == byParsing { // one Parse may be late for several flags
			reported[write.site] = true
			all = append(all, finding{write.anchor, describeLateWrite(write, read)})
		}
	}
	return all
}

// staleRead returns a task's read of what the driver has written, or of a part of it, or of a struct around it.
func (w *walker) staleRead(write access) (access, bool) {
	overlapping := []*cell{write.cell}
	for i := 0; i < len(overlapping); i++ {
		for _, field := range overlapping[i].fields {
			if field.container() != nil {
				overlapping = append(overlapping, field)
			}
		}
	}
	for c := write.container(); c != nil; c = c.container() {
		overlapping = append(overlapping, c)
	}
	var reads []access
	for _, c := range overlapping {
		for _, read := range w.taskReads[c] {
			if !read.site.Ignored && !read.arm.excludes(write.arm) {
				reads = append(reads, read)
			}
		}
	}
	if len(reads) == 0 {
		return access{}, false
	}
	return slices.MinFunc(reads, func(a, b access) int { return a.time - b.time }), true
}

// variableName returns a package-level variable's name without its package.
func variableName(global *node) string { return strings.TrimPrefix(path.Ext(global.Name), ".") }

func describeLateWrite(write, read access) string {
	name := variableName(read.via)
	if write.spelling == byParsing {
		return fmt.Sprintf("the driver parses the flags at %s, after the hand-over, so the task that reads "+
			"the package-level variable %s at %s sees the flag's default on a cluster; "+
			"parse the flags before flint.Init and flint.NewContext", write.site, name, read.site)
	}
	return fmt.Sprintf("the driver changes %s at %s, after the hand-over, so the task that reads "+
		"the package-level variable %s at %s sees the old value on a cluster; set it before flint.Init and "+
		"flint.NewContext, or give the func a local copy or a flint.Broadcast", write.spelling, write.site, name, read.site)
}

func describeLostWrite(write, read access) string {
	kind, why := "captured", "each task writes to a copy of its own"
	if write.via != nil {
		kind, why = "package-level", "on a cluster each executor writes to its own"
	}
	return fmt.Sprintf("a task changes the %s %s at %s, and the driver reads it at %s, but %s; "+
		"use a flint.Accumulator, or return the values from an action", kind, write.spelling, write.site, read.site, why)
}
