package ship

import "slices"

// postOrder lists the objects so that each comes after those that it links to, cycles aside.
func postOrder(objects []object) []int {
	type frame struct{ object, nextLink int }
	order := make([]int, 0, len(objects))
	entered := make([]bool, len(objects))
	entered[rootIndex] = true
	for stack := []frame{{object: rootIndex}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		links := objects[top.object].links
		if top.nextLink == len(links) {
			order, stack = append(order, top.object), stack[:len(stack)-1]
			continue
		}
		next := links[top.nextLink].object
		top.nextLink++
		if !entered[next] {
			entered[next] = true
			stack = append(stack, frame{object: next})
		}
	}
	return order
}

// backlinks is the graph of objects, reversed. The objects that link to object i are
// sources[starts[i]:starts[i+1]].
type backlinks struct{ starts, sources []int }

func reverse(objects []object) backlinks {
	starts := make([]int, len(objects)+1)
	for _, o := range objects {
		for _, l := range o.links {
			starts[l.object]++
		}
	}
	for i := range objects {
		starts[i+1] += starts[i]
	}
	sources := make([]int, starts[len(objects)])
	for i, o := range objects {
		for _, l := range o.links {
			starts[l.object]--
			sources[starts[l.object]] = i
		}
	}
	return backlinks{starts, sources}
}

// flood gives mark to start and to all that leads to it, stopping at objects whose mark is not zero.
func (b backlinks) flood(marks []int, start, mark int) {
	for stack := []int{start}; len(stack) > 0; {
		i := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if marks[i] == 0 {
			marks[i] = mark
			stack = append(stack, b.sources[b.starts[i]:b.starts[i+1]]...)
		}
	}
}

// components gives two objects the same number if each leads to the other (Kosaraju's method).
func components(objects []object) []int {
	marks, back := make([]int, len(objects)), reverse(objects)
	for n, i := range slices.Backward(postOrder(objects)) {
		back.flood(marks, i, n+1)
	}
	return marks
}
