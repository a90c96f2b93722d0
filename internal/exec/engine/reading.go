package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/flint/flint/internal/model/openfile"
)

// A panic names the file that its row came from. Rows carry no mark of that, which would cost each of them time.
// Instead the steps after a source pass on all that they have gathered whenever the source comes to the end of
// a file, so every row that is under way is of the file that is open.

// gatherer is a step that keeps records back until it has a batch.
type gatherer struct {
	flush func() error
	next  *gatherer // the one after it in the pipeline
}

func (g *gatherer) flushAll() error {
	for ; g != nil; g = g.next {
		if err := g.flush(); err != nil {
			return err
		}
	}
	return nil
}

// Gathering returns the step for an operator that keeps its output back from one batch of input to the next.
// flush passes that output on. It is called between batches, when a source has come to the end of a file.
func (s Step) Gathering(flush func() error) Step {
	s.gatherers = &gatherer{flush, s.gatherers}
	return s
}

// ReadAhead returns the step for a reader that may still be working on earlier records when it takes later ones.
// A panic in that reader, or after it, names no file, since the open one may be the wrong one.
func (s Step) ReadAhead() Step {
	s.gatherers, s.lastInStep = nil, s.node
	return s
}

// openFile is the file that a source is reading.
type openFile struct {
	path   string
	source int // the node
	// last is the last node that keeps in step with the source. Later ones may still be at an earlier file.
	last int
}

// ReadFiles runs a source's read, which calls openfile.Start with ctx before each file, if it has files.
func (s Step) ReadFiles(read func(ctx context.Context) error) error {
	var current *openFile
	var refusal error // of the later steps; the source may take it for an ordinary stop, and return nil
	flush := func() error {
		refusal = cmp.Or(refusal, s.gatherers.flushAll())
		s.Enter()
		return refusal
	}
	err := read(openfile.WithListener(s.Task.Context, func(path string) error {
		if err := flush(); err != nil { // before the first file too, since another source's rows may be under way
			return err
		}
		next := &openFile{path: path, source: s.node, last: s.lastInStep}
		s.Task.replaceFile(current, next)
		current = next
		return nil
	}))
	err = cmp.Or(err, refusal)
	if err == nil && current != nil {
		err = flush()
	}
	s.Task.replaceFile(current, nil) // not deferred, since a panic is recorded only after it has passed through here
	return err
}

func (t *Task) replaceFile(old, next *openFile) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.files = slices.DeleteFunc(t.files, func(f *openFile) bool { return f == old })
	if next != nil {
		t.files = append(t.files, next)
	}
}

// filesAt returns the open files whose rows a node is working on. The caller holds t.mu.
func (t *Task) filesAt(node int) (paths []string) {
	for _, f := range t.files {
		if t.stage.feeds(f.source, node) && t.stage.feeds(node, f.last) && !slices.Contains(paths, f.path) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// feeds reports whether one node is the other, or comes before it in the pipeline.
func (s *stage) feeds(earlier, later int) bool {
	seen := map[int]bool{later: true}
	for queue := []int{later}; len(queue) > 0; queue = queue[1:] {
		for _, dep := range s.nodes[queue[0]].Deps {
			if dep.Parent != noParent && !seen[dep.Parent] {
				seen[dep.Parent] = true
				queue = append(queue, dep.Parent)
			}
		}
	}
	return seen[earlier]
}
