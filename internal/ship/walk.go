package ship

import (
	"reflect"
	"unsafe"
)

// A walker finds everything that a value reaches. It works from a queue, so the depth of the
// data costs no stack, and a refusal names the shortest path to its cause.
type walker struct {
	policy
	unbound []unsafe.Pointer // funcs from Bind that are to travel as plain closures

	image, text *node
	nodes       []*node
	walked      int // how many of nodes
	seen        map[identity]*node
	arrays      map[identity]*array
	cutShort    []*array
	patches     []patch
	refs        []*Ref
	refNodes    map[int64]*node
	sentinels   map[identity]*node // nil for what is known to be none
	variables   variableIndex
}

// A node is an object in the making. Several memory nodes may overlap, and become one object.
type node struct {
	kind  objectKind
	role  role
	alone bool // overlaps no other node, and is not merged
	plan  *plan
	addr  unsafe.Pointer
	count int
	data  []byte
	edges []edge

	// Elements [from, to) are this node's to walk; other nodes have seen to the rest.
	from, to int
	origin   slot  // what led here
	keys     *node // of a map's values

	// Set by assemble: the node's object, and where in that it starts.
	object int
	offset uintptr
}

// A role says how a node hangs from its origin, for the path in a refusal.
type role uint8

const (
	roleTarget   role = iota // of a pointer
	roleElements             // of a slice
	roleBoxed                // in an interface
	roleInline               // in the second word of an interface, and so part of the origin's node
	roleClosure
	roleKeys
	roleValues
)

// An edge is a link between nodes. Its offset may wrap around, to lead to a place before the
// node that an overlapping node covers.
type edge struct {
	at     uintptr
	to     *node
	offset uintptr
}

// A patch replaces some bytes in the copy of a node.
type patch struct {
	node *node
	at   uintptr
	data []byte
}

// A slot is a value inside a node.
type slot struct {
	node *node
	addr unsafe.Pointer
	typ  reflect.Type
}

// An identity tells whether something has been met before. plan is nil where the address is enough.
type identity struct {
	addr uintptr
	plan *plan
}

func newWalker(p policy, unbound []unsafe.Pointer) *walker {
	return &walker{
		policy: p, unbound: unbound,
		seen: map[identity]*node{}, arrays: map[identity]*array{}, refNodes: map[int64]*node{},
		sentinels: map[identity]*node{},
	}
}

// snapshot copies the t at value, and all that it reaches.
func (w *walker) snapshot(t reflect.Type, value unsafe.Pointer) ([]object, *Refusal) {
	w.image = w.add(&node{kind: imageObject, alone: true})
	w.text = w.add(&node{kind: frozenMemory, alone: true, plan: planOf(reflect.TypeFor[byte]())})
	w.addAlone(slot{}, roleTarget, planOf(t), value, 1)
	for {
		if r := w.drain(); r != nil {
			return nil, r
		}
		blocks := w.blocks()
		if !w.growArrays(blocks) {
			return w.assemble(blocks)
		}
	}
}

func (w *walker) drain() *Refusal {
	for ; w.walked < len(w.nodes); w.walked++ {
		if n := w.nodes[w.walked]; n.from < n.to {
			if r := w.visitEach(n, n.plan, unsafe.Add(n.addr, uintptr(n.from)*n.plan.size), n.to-n.from); r != nil {
				return r
			}
		}
	}
	return nil
}

// visitEach visits count values that lie one after another inside n.
func (w *walker) visitEach(n *node, p *plan, addr unsafe.Pointer, count int) *Refusal {
	if len(p.steps) == 0 {
		return nil
	}
	for i := range uintptr(count) {
		for _, s := range p.steps {
			if r := s.visit(w, slot{n, unsafe.Add(addr, i*p.size+s.offset), s.typ}); r != nil {
				return r
			}
		}
	}
	return nil
}

func (w *walker) add(n *node) *node {
	w.nodes = append(w.nodes, n)
	return n
}

// addAlone adds memory that the walker made itself, and that nothing else points to.
func (w *walker) addAlone(origin slot, role role, p *plan, addr unsafe.Pointer, count int) *node {
	return w.add(&node{kind: frozenMemory, role: role, alone: true, plan: p, addr: addr, count: count, to: count, origin: origin})
}

// reach returns the node for the one value at addr, which is walked if it is new.
func (w *walker) reach(origin slot, kind objectKind, role role, p *plan, addr unsafe.Pointer) *node {
	if p.size == 0 {
		kind = frozenMemory
	}
	id := identity{uintptr(addr), p}
	n := w.seen[id]
	if n == nil {
		n = w.add(&node{kind: kind, role: role, alone: p.size == 0, plan: p, addr: addr, count: 1, to: 1, origin: origin})
		w.seen[id] = n
	} else if kind == writableMemory {
		n.kind = kind
	}
	return n
}

// special returns the node, not of memory, that stands for addr, and whether it is new.
func (w *walker) special(kind objectKind, addr unsafe.Pointer) (n *node, isNew bool) {
	id := identity{addr: uintptr(addr)}
	if n := w.seen[id]; n != nil && n.kind == kind {
		return n, false
	}
	n = w.add(&node{kind: kind, alone: true, addr: addr})
	w.seen[id] = n
	return n, true
}

// holder returns the node whose bytes include s, and the offset of s in it.
func (s slot) holder() (*node, uintptr) {
	n := s.node
	for n.role == roleInline {
		n = n.origin.node
	}
	return n, uintptr(s.addr) - uintptr(n.addr)
}

// link records that the word at offset at in s points into the node to.
func (s slot) link(at uintptr, to *node, offset uintptr) {
	n, start := s.holder()
	n.edges = append(n.edges, edge{start + at, to, offset})
}

// overwrite makes the copy hold data at offset at in s. Pointers are not affected.
func (w *walker) overwrite(s slot, at uintptr, data []byte) {
	n, start := s.holder()
	w.patches = append(w.patches, patch{n, start + at, data})
}

func (n *node) start() uintptr { return uintptr(n.addr) }

func (n *node) end() uintptr { return n.start() + uintptr(n.count)*n.plan.size }
