package vet

import "slices"

// A function is walked anew for each call, so that what one caller passes is not taken for another's. These bounds
// keep that from growing exponentially: after manySteps, a function is walked only a few more times.
const (
	maxWalks     = 200
	manySteps    = 300_000
	maxLateWalks = 2
)

// walker runs through a program from one entry. It takes every branch, and computes only where values go.
type walker struct {
	*program
	accesses
	globals map[string]*cell
	flags   flagSets

	handedOver bool
	inTask     bool
	frame      *frame
	arm        *arm
	shippedIn  *arm // the driver's arm, while inTask
	site       site // of the statement
	anchor     site // of the innermost statement that is in the analyzed package, where a finding can be shown

	clock     int // counts steps
	shipped   int // counts the funcs that have been walked as tasks
	selecting int // counts the calls of methodsOf that are under way
	active    map[walk]bool
	walks     map[walk]int
	commands  map[*closure]bool // that have been walked
}

// walk is a function, and the part of the program in which it runs.
type walk struct {
	function           *function
	inTask, handedOver bool
}

// arm is one of several ways on from a branch.
type arm struct {
	outer         *arm
	branch, index int
}

// excludes reports whether no run passes through both arms.
func (a *arm) excludes(b *arm) bool {
	for ; a != nil; a = a.outer {
		for other := b; other != nil; other = other.outer {
			if a.branch == other.branch && a.index != other.index {
				return true
			}
		}
	}
	return false
}

// check walks the program from an entry, and returns its mistakes.
func (p *program) check(e entry) []finding {
	w := &walker{
		program: p, accesses: newAccesses(), globals: map[string]*cell{}, frame: newFrame(nil), anchor: e.site,
		active: map[walk]bool{}, walks: map[walk]int{}, commands: map[*closure]bool{},
	}
	for _, o := range p.packages {
		w.evalAll(o.Init)
	}
	w.handedOver = w.handedOver || e.handedOver
	w.site = e.site
	for _, name := range e.functions {
		if f := p.functions[name]; f != nil {
			w.readAll(w.enter(&closure{function: f}, nil))
		}
	}
	return w.findings()
}

func newFrame(outer *frame) *frame { return &frame{outer: outer, variables: map[string]*cell{}} }

func (w *walker) newValue() value { return value{{cell: &cell{inTask: w.inTask}}} }

func (w *walker) evalAll(nodes []*node) (values []value) {
	for _, n := range nodes {
		values = append(values, w.eval(n))
	}
	return values
}

func (w *walker) eval(n *node) value {
	w.clock++
	switch n.Op {
	case opSequence:
		w.evalAll(n.Args)
	case opStatement:
		w.statement(n)
	case opBranch:
		w.branch(len(n.Args), func(i int) bool {
			w.eval(n.Args[i])
			return n.Args[i].Leaves
		})
	case opLoop:
		w.loop(n)
	case opDefer:
		w.frame.deferred = append(w.frame.deferred, n.Args[0])
	case opDeclare:
		return w.declare(n.Name)
	case opLocal:
		if c := w.frame.lookUp(n.Name); c != nil {
			return value{{cell: c}}
		}
	case opGlobal:
		return w.global(n)
	case opField:
		return w.eval(n.Args[0]).field(n.Name)
	case opDeref:
		pointer := w.eval(n.Args[0])
		w.read(pointer)
		return pointer.targets()
	case opAddress:
		return w.addressOf(w.eval(n.Args[0]))
	case opStruct:
		made := w.newValue()
		for _, field := range n.Args {
			w.store(made.field(field.Name), w.eval(field.Args[0]))
		}
		return made
	case opEither:
		return slices.Concat(w.evalAll(n.Args)...)
	case opTyped, opTypedPointer:
		return w.withType(w.eval(n.Args[0]), n.Name, n.Op == opTypedPointer)
	case opFunc:
		return w.funcValue(n)
	case opMethod:
		return w.methodsOf(w.eval(n.Args[0]), n.Name)
	case opCall:
		values := w.evalAll(n.Args)
		return w.call(values[0], values[1:]...)
	case opLibrary:
		return w.callLibrary(n.Library, w.evalAll(n.Args))
	case opUse:
		w.read(slices.Concat(w.evalAll(n.Args)...))
	case opAssign:
		w.assign(n)
	}
	return nil
}

func (w *walker) assign(n *node) {
	assigned := w.eval(n.Args[1])
	place := w.eval(n.Args[0])
	// After x = slices.Clone(x), a write through x no longer reaches the original.
	if len(place) == 1 && n.Name != "" && isFresh(n.Args[1]) {
		if to := place[0]; to.name != elementsName && to.inTask == w.inTask {
			to.copyOf, to.replaced = nil, true
		}
	}
	w.store(place, assigned)
	if n.Name != "" && n.Args[0].Op != opDeclare {
		w.write(place, n.Name)
	}
}

// isFresh reports whether an expression is a library's result, or a new slice or map.
func isFresh(n *node) bool {
	switch n.Op {
	case opTyped:
		return isFresh(n.Args[0])
	case opEither: // as of make
		return len(n.Args) == 2 && n.Args[0].Op == opUse && isFresh(n.Args[1])
	case opField:
		return n.Args[0].Op == opLibrary
	case opAddress:
		made := n.Args[0]
		return made.Op == opStruct && len(made.Args) > 0 && made.Args[0].Name == elementsName
	default:
		return false
	}
}

// isCaptured reports whether a task has come to a cell of the driver's through its captures, and so has a copy.
func (w *walker) isCaptured(r ref) bool { return w.inTask && !r.inTask && r.via == nil }

func (w *walker) statement(n *node) {
	outerSite, outerAnchor := w.site, w.anchor
	w.site = n.Site
	if w.ownFiles[n.Site.File] != nil {
		w.anchor = n.Site
	}
	if w.inTask {
		w.ranInTask[n.Site] = true
	}
	w.evalAll(n.Args)
	w.site, w.anchor = outerSite, outerAnchor
}

// branch walks each of some arms from the same start. The code after them is past the hand-over only if all that
// lead to it are, because the conditions that choose among subcommands are not understood.
func (w *walker) branch(arms int, walkArm func(i int) (leaves bool)) {
	outer, before, id := w.arm, w.handedOver, w.clock
	w.clock++
	var staying, leaving []bool
	for i := range arms {
		w.arm, w.handedOver = &arm{outer, id, i}, before
		if walkArm(i) {
			leaving = append(leaving, w.handedOver)
		} else {
			staying = append(staying, w.handedOver)
		}
	}
	if staying == nil {
		staying = leaving
	}
	w.arm, w.handedOver = outer, before || arms > 0 && !slices.Contains(staying, false)
}

// loop walks a body again if its first round has changed what the second means.
func (w *walker) loop(n *node) {
	handedOver, shipped := w.handedOver, w.shipped
	w.evalAll(n.Args)
	if !w.inTask && (w.handedOver != handedOver || w.shipped != shipped) {
		w.evalAll(n.Args)
	}
}

func (w *walker) declare(name string) value {
	v := w.newValue()
	w.frame.variables[name] = v[0].cell
	return v
}

func (w *walker) global(n *node) value {
	if w.globals[n.Name] == nil {
		w.globals[n.Name] = &cell{global: true}
	}
	r := ref{cell: w.globals[n.Name]}
	if w.inTask {
		r.via = n
	}
	return value{r}
}

func (w *walker) addressOf(v value) value {
	pointer := w.newValue()
	pointer[0].pointsTo = v
	return pointer
}

// store notes that a value flows to a place. That is not yet a read: only what is done with the copy tells which
// of a struct's fields matter.
func (w *walker) store(place, v value) {
	for _, to := range place {
		if w.isCaptured(to) {
			continue
		}
		for _, from := range v {
			from.asOf = w.clock
			if from.cell != to.cell && len(to.copyOf) < maxRefs {
				to.copyOf = append(to.copyOf, from)
			}
		}
	}
}

func (w *walker) withType(v value, name string, isPointer bool) value {
	if len(v) == 0 {
		v = w.newValue()
	}
	for _, r := range v {
		r.typ, r.typeIsBelow = name, isPointer
	}
	return v
}

func (w *walker) funcValue(n *node) value {
	c := &closure{function: w.functions[n.Name], outer: w.frame, isBound: len(n.Args) > 0}
	if c.isBound {
		c.receiver = w.newValue()
		w.store(c.receiver, w.eval(n.Args[0]))
	}
	v := w.newValue()
	if c.function != nil {
		v[0].closure = c
	} else {
		w.store(v, c.receiver) // a library's method value is read with its receiver
	}
	return v
}

// methodsOf returns the method values of an interface, for each of the module's types that it is known to hold.
func (w *walker) methodsOf(receiver value, name string) value {
	if w.selecting > 2 { // an interface may be embedded in the type that it holds
		return nil
	}
	w.selecting++
	defer func() { w.selecting-- }()
	w.read(receiver)
	byType := map[string]value{}
	var methods []method
	for _, r := range receiver.sources() {
		i := slices.IndexFunc(w.methods[r.typ], func(m method) bool { return m.Name == name })
		if i < 0 {
			continue
		}
		if byType[r.typ] == nil {
			methods = append(methods, w.methods[r.typ][i])
		}
		pointer := value{r}
		if !r.typeIsBelow {
			pointer = w.addressOf(pointer)
		}
		byType[r.typ] = append(byType[r.typ], pointer...)
	}
	var values value
	caller := w.frame
	for _, m := range methods {
		w.frame = newFrame(nil)
		w.store(w.declare(receiverName), byType[m.Type])
		values = append(values, w.eval(m.Value)...)
	}
	w.frame = caller
	return values
}

// call calls a func value, and returns its results.
func (w *walker) call(f value, args ...value) value {
	w.read(f)
	targets := f.sources().closures()
	switch len(targets) {
	case 0: // a library's func, such as a task's yield
		w.readAll(slices.Concat(append(args, f)...))
		return w.newValue()
	case 1:
		return w.enter(targets[0], args)
	}
	// The funcs of a slice may all be called in turn, so their arms do not exclude each other once the
	// application runs. Before that they are more likely a table of subcommands.
	var results value
	if w.handedOver {
		for _, target := range targets {
			results = append(results, w.enter(target, args)...)
		}
		return results
	}
	w.branch(len(targets), func(i int) bool {
		results = append(results, w.enter(targets[i], args)...)
		return false
	})
	return results
}

// enter walks a function's body, and returns its results. Arguments that are missing have unknown values.
func (w *walker) enter(c *closure, args []value) value {
	this := walk{c.function, w.inTask, w.handedOver}
	if w.active[this] || w.walks[this] >= maxWalks || w.clock > manySteps && w.walks[this] >= maxLateWalks {
		return nil
	}
	w.walks[this]++
	w.active[this] = true
	caller := w.frame
	w.frame = newFrame(c.outer)

	if c.isBound {
		args = append([]value{c.receiver}, args...)
	}
	for i, name := range c.function.Params {
		param := w.declare(name)
		if i < len(args) {
			w.store(param, args[i])
		}
	}
	w.eval(c.function.Body)
	for _, deferred := range slices.Backward(w.frame.deferred) {
		w.eval(deferred)
	}

	results := value{{cell: w.frame.variables[resultsName]}}
	w.frame = caller
	delete(w.active, this)
	return results
}
