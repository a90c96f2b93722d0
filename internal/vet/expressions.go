package vet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"
)

func (o *outliner) typeOf(e ast.Expr) types.Type {
	if t := o.info.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

func (o *outliner) expr(e ast.Expr) *node {
	if known := o.info.Types[e]; known.Value != nil || known.IsType() {
		return nothing()
	}
	switch e := e.(type) {
	case *ast.Ident:
		return o.object(e)
	case *ast.ParenExpr:
		return o.expr(e.X)
	case *ast.SelectorExpr:
		return o.selector(e)
	case *ast.StarExpr:
		return newNode(opDeref, o.expr(e.X))
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return newNode(opAddress, o.expr(e.X))
		}
		return o.use(e.X)
	case *ast.BinaryExpr:
		return o.use(e.X, e.Y)
	case *ast.IndexExpr:
		if _, instantiated := o.typeOf(e.X).(*types.Signature); instantiated {
			return o.expr(e.X)
		}
		return newNode(opEither, o.use(e.Index), o.elements(e.X))
	case *ast.IndexListExpr:
		return o.expr(e.X)
	case *ast.SliceExpr:
		sliced := o.expr(e.X)
		if _, isArray := o.typeOf(e.X).Underlying().(*types.Array); isArray {
			sliced = newNode(opAddress, sliced)
		}
		return newNode(opEither, o.use(e.Low, e.High, e.Max), sliced)
	case *ast.TypeAssertExpr:
		return o.expr(e.X)
	case *ast.CompositeLit:
		return o.composite(e)
	case *ast.FuncLit:
		name := o.uniqueName(e.Pos())
		o.addFunction(name, o.typeOf(e).(*types.Signature), e.Body)
		return namedNode(opFunc, name)
	case *ast.CallExpr:
		return o.call(e)
	}
	return nothing()
}

// use outlines the reading of some operands, which may be nil.
func (o *outliner) use(operands ...ast.Expr) *node {
	out := newNode(opUse)
	for _, e := range operands {
		if e != nil {
			out.Args = append(out.Args, o.expr(e))
		}
	}
	return out
}

// typed marks a value that may be put in an interface with its type, if that is one of the module's.
func (o *outliner) typed(value *node, t types.Type) *node {
	base, isPointer := pointee(t)
	switch {
	case !o.isOwn(t) || types.IsInterface(base):
		return value
	case isPointer:
		return namedNode(opTypedPointer, typeName(base), value)
	}
	return namedNode(opTyped, typeName(base), value)
}

func (o *outliner) object(name *ast.Ident) *node {
	switch object := o.info.Uses[name].(type) {
	case *types.Var:
		return o.variable(object, name.Pos())
	case *types.Func:
		return namedNode(opFunc, object.Origin().FullName())
	}
	return nothing()
}

func (o *outliner) variable(v *types.Var, namedAt token.Pos) *node {
	if v.Pkg() != nil && v.Pkg().Scope().Lookup(v.Name()) == v {
		return &node{Op: opGlobal, Name: v.Pkg().Path() + "." + v.Name(), Site: o.site(namedAt)}
	}
	return namedNode(opLocal, localName(v))
}

func (o *outliner) selector(e *ast.SelectorExpr) *node {
	selection := o.info.Selections[e]
	switch {
	case selection == nil || selection.Kind() == types.MethodExpr:
		return o.object(e.Sel)
	case selection.Kind() == types.MethodVal:
		return o.methodValue(o.expr(e.X), selection)
	}
	field, _ := fieldAt(o.expr(e.X), selection.Recv(), selection.Index())
	return field
}

// fieldAt follows a path of field indexes from a value of type t, through any pointers on the way.
func fieldAt(value *node, t types.Type, path []int) (*node, types.Type) {
	for _, index := range path {
		base, isPointer := pointee(t)
		if isPointer {
			value = newNode(opDeref, value)
		}
		fields, ok := base.Underlying().(*types.Struct)
		if !ok {
			return nothing(), t
		}
		value, t = namedNode(opField, fields.Field(index).Name(), value), fields.Field(index).Type()
	}
	return value, t
}

// receiverOf returns what a selected method gets as its receiver, given the operand before the dot.
func receiverOf(operand *node, selection *types.Selection) *node {
	path := selection.Index()
	value, t := fieldAt(operand, selection.Recv(), path[:len(path)-1])
	_, isPointer := pointee(t)
	_, wantsPointer := pointee(selection.Obj().(*types.Func).Signature().Recv().Type())
	switch {
	case wantsPointer && !isPointer:
		return newNode(opAddress, value)
	case isPointer && !wantsPointer:
		return newNode(opDeref, value)
	}
	return value
}

func (o *outliner) methodValue(operand *node, selection *types.Selection) *node {
	m := selection.Obj().(*types.Func)
	if isAbstract(m) {
		return namedNode(opMethod, m.Name(), receiverOf(operand, selection))
	}
	return namedNode(opFunc, m.Origin().FullName(), receiverOf(operand, selection))
}

func isAbstract(f *types.Func) bool {
	receiver := f.Signature().Recv()
	return receiver != nil && types.IsInterface(receiver.Type())
}

func hasElements(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Array, *types.Slice, *types.Map, *types.Pointer:
		return true
	}
	return false
}

// elements outlines any element of a collection.
func (o *outliner) elements(collection ast.Expr) *node {
	switch o.typeOf(collection).Underlying().(type) {
	case *types.Basic, *types.Chan, *types.Tuple:
		return o.use(collection)
	case *types.Array:
		return namedNode(opField, elementsName, o.expr(collection))
	}
	return namedNode(opField, elementsName, newNode(opDeref, o.expr(collection)))
}

func newSlice(elements ...*node) *node {
	return newNode(opAddress, newNode(opStruct, namedNode(opField, elementsName, newNode(opEither, elements...))))
}

func (o *outliner) composite(e *ast.CompositeLit) *node {
	t, elided := pointee(o.typeOf(e)) // as in []*T{{...}}
	fields, isStruct := t.Underlying().(*types.Struct)
	out := newNode(opStruct)
	for i, element := range e.Elts {
		name := elementsName
		pair, keyed := element.(*ast.KeyValueExpr)
		switch {
		case keyed && isStruct:
			name, element = pair.Key.(*ast.Ident).Name, pair.Value
		case keyed:
			out.Args = append(out.Args, namedNode(opField, name, o.use(pair.Key)))
			element = pair.Value
		case isStruct:
			name = fields.Field(i).Name()
		}
		out.Args = append(out.Args, namedNode(opField, name, o.typed(o.expr(element), o.typeOf(element))))
	}
	if _, isArray := t.Underlying().(*types.Array); !isStruct && !isArray {
		out = newNode(opAddress, out)
	}
	if elided {
		out = newNode(opAddress, out)
	}
	return out
}

func (o *outliner) call(e *ast.CallExpr) *node {
	if o.info.Types[e.Fun].IsType() {
		return o.typed(o.expr(e.Args[0]), o.typeOf(e.Args[0]))
	}
	callee := typeutil.Callee(o.info, e)
	if builtin, ok := callee.(*types.Builtin); ok {
		return o.builtin(builtin.Name(), e)
	}
	signature, ok := o.typeOf(e.Fun).Underlying().(*types.Signature)
	if !ok {
		return o.use(e.Args...)
	}
	before, args := o.spread(e.Args)
	var call *node
	if f, ok := callee.(*types.Func); ok && !isAbstract(f) && !o.own[f.Pkg().Path()] {
		call = o.libraryCall(e, f.Origin(), args)
	} else {
		if last := signature.Params().Len() - 1; signature.Variadic() && !e.Ellipsis.IsValid() {
			args = append(args[:last:last], newSlice(args[last:]...))
		}
		call = newNode(opCall, append([]*node{o.expr(e.Fun)}, args...)...)
	}
	if signature.Results().Len() == 1 {
		call = part(call, 0)
	}
	if before != nil {
		return newNode(opEither, newNode(opSequence, before...), call)
	}
	return call
}

func (o *outliner) builtin(name string, e *ast.CallExpr) *node {
	if len(e.Args) == 0 {
		return nothing()
	}
	first, rest := e.Args[0], e.Args[1:]
	switch name {
	case "new":
		return newNode(opAddress, newNode(opStruct))
	case "make":
		return newNode(opEither, o.use(rest...), newSlice())
	case "len", "cap":
		if _, isMap := o.typeOf(first).Underlying().(*types.Map); isMap {
			return newNode(opUse, o.elements(first))
		}
	case "append":
		if e.Ellipsis.IsValid() {
			return newSlice(o.elements(first), o.elements(rest[0]))
		}
		elements := []*node{o.elements(first)}
		for _, added := range rest {
			elements = append(elements, o.typed(o.expr(added), o.typeOf(added)))
		}
		return newSlice(elements...)
	case "copy", "delete", "clear":
		value := o.use(rest...)
		if name == "copy" && len(rest) == 1 {
			value = o.elements(rest[0])
		}
		return namedNode(opAssign, types.ExprString(first), o.elements(first), value)
	}
	return o.use(e.Args...)
}
