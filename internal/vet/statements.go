package vet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"
)

// block outlines statements. Those after an if that leaves become its else, since no run has both.
func (o *outliner) block(list []ast.Stmt) *node {
	out := nothing()
	for i, s := range list {
		if guard, ok := s.(*ast.IfStmt); ok && guard.Else == nil && o.leaves(guard.Body.List) {
			out.Args = append(out.Args, o.ifElse(guard, o.block(list[i+1:])))
			break
		}
		out.Args = append(out.Args, o.statement(s))
	}
	return out
}

// leaves reports whether statements end in a jump, or in a call that does not return.
func (o *outliner) leaves(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	switch last := list[len(list)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.BranchStmt:
		return last.Tok == token.CONTINUE || last.Tok == token.GOTO
	case *ast.ExprStmt:
		if call, ok := last.X.(*ast.CallExpr); ok {
			callee := typeutil.Callee(o.info, call)
			return callee != nil && hasAnyPrefix(callee.Name(), "panic", "Panic", "Fatal", "Exit")
		}
	}
	return false
}

func (o *outliner) arm(list []ast.Stmt, first ...*node) *node {
	return &node{Op: opSequence, Args: append(first, o.block(list)), Leaves: o.leaves(list)}
}

func (o *outliner) statement(s ast.Stmt) *node {
	if s == nil {
		return nothing()
	}
	return &node{Op: opStatement, Site: o.site(s.Pos()), Args: o.steps(s)}
}

func (o *outliner) steps(s ast.Stmt) []*node {
	switch s := s.(type) {
	case *ast.BlockStmt:
		return []*node{o.block(s.List)}
	case *ast.LabeledStmt:
		return o.steps(s.Stmt)
	case *ast.ExprStmt:
		return []*node{o.expr(s.X)}
	case *ast.GoStmt:
		return []*node{o.expr(s.Call)}
	case *ast.DeferStmt:
		return []*node{newNode(opDefer, &node{Op: opStatement, Site: o.site(s.Pos()), Args: []*node{o.expr(s.Call)}})}
	case *ast.SendStmt:
		return []*node{o.use(s.Chan, s.Value)}
	case *ast.IncDecStmt:
		return []*node{o.update(s.X)}
	case *ast.AssignStmt:
		if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
			return []*node{o.update(s.Lhs[0], s.Rhs[0])}
		}
		return o.assign(s.Lhs, s.Rhs)
	case *ast.DeclStmt:
		return o.declarations(s.Decl.(*ast.GenDecl))
	case *ast.ReturnStmt:
		return o.returning(s)
	case *ast.IfStmt:
		if s.Else == nil {
			return []*node{o.ifElse(s, nothing())}
		}
		if block, ok := s.Else.(*ast.BlockStmt); ok {
			return []*node{o.ifElse(s, o.arm(block.List))}
		}
		return []*node{o.ifElse(s, o.statement(s.Else))}
	case *ast.ForStmt:
		return []*node{o.statement(s.Init), newNode(opLoop, o.use(s.Cond), o.block(s.Body.List), o.statement(s.Post))}
	case *ast.RangeStmt:
		return o.ranging(s)
	case *ast.SwitchStmt:
		return []*node{o.statement(s.Init), o.use(s.Tag), o.clauses(s.Body, nil)}
	case *ast.TypeSwitchStmt:
		return []*node{o.statement(s.Init), o.statement(s.Assign), o.clauses(s.Body, s.Assign)}
	case *ast.SelectStmt:
		return []*node{o.clauses(s.Body, nil)}
	}
	return nil
}

func (o *outliner) ifElse(s *ast.IfStmt, otherwise *node) *node {
	branch := newNode(opBranch, o.arm(s.Body.List), otherwise)
	return &node{Op: opStatement, Site: o.site(s.Pos()), Args: []*node{o.statement(s.Init), o.use(s.Cond), branch}}
}

// clauses outlines the body of a switch or a select. guard is that of a type switch.
func (o *outliner) clauses(body *ast.BlockStmt, guard ast.Stmt) *node {
	branch, hasDefault := newNode(opBranch), false
	for _, clause := range body.List {
		switch clause := clause.(type) {
		case *ast.CommClause:
			hasDefault = true // a select runs one of its clauses
			branch.Args = append(branch.Args, o.arm(clause.Body, o.statement(clause.Comm)))
		case *ast.CaseClause:
			hasDefault = hasDefault || clause.List == nil
			first := o.use(clause.List...)
			if v, ok := o.info.Implicits[clause].(*types.Var); ok {
				first = newNode(opAssign, namedNode(opDeclare, localName(v)), o.expr(guard.(*ast.AssignStmt).Rhs[0]))
			}
			branch.Args = append(branch.Args, o.arm(clause.Body, first))
		}
	}
	if !hasDefault {
		branch.Args = append(branch.Args, nothing())
	}
	return branch
}

func (o *outliner) ranging(s *ast.RangeStmt) []*node {
	t := o.typeOf(s.X)
	const elementsVariable = "·elements"
	source := o.use(s.X)
	if _, isFunc := t.Underlying().(*types.Signature); isFunc {
		source = newNode(opSequence, newNode(opCall, o.expr(s.X)))
	} else if hasElements(t) {
		source = o.elements(s.X)
	}
	elements := namedNode(opLocal, elementsVariable)
	steps := []*node{newNode(opAssign, namedNode(opDeclare, elementsVariable), source)}
	if _, isMap := t.Underlying().(*types.Map); isMap {
		steps = append(steps, newNode(opUse, elements))
	}
	if s.Key != nil {
		steps = append(steps, namedNode(opAssign, types.ExprString(s.Key), o.place(s.Key), nothing()))
	}
	if s.Value != nil {
		steps = append(steps, namedNode(opAssign, types.ExprString(s.Value), o.place(s.Value), elements))
	}
	return append(steps, newNode(opLoop, o.block(s.Body.List)))
}

func (o *outliner) declarations(decl *ast.GenDecl) (steps []*node) {
	if decl.Tok != token.VAR {
		return nil
	}
	for _, spec := range decl.Specs {
		spec := spec.(*ast.ValueSpec)
		var names []ast.Expr
		for _, name := range spec.Names {
			names = append(names, name)
		}
		steps = append(steps, o.assign(names, spec.Values)...)
	}
	return steps
}

func (o *outliner) returning(s *ast.ReturnStmt) []*node {
	count := len(s.Results)
	if count == 1 {
		if tuple, ok := o.typeOf(s.Results[0]).(*types.Tuple); ok {
			count = tuple.Len()
		}
	}
	places := make([]*node, count)
	for i := range places {
		places[i] = resultPlace(i)
	}
	return o.assignments(places, make([]string, count), s.Results)
}

// update outlines x++ and x += operand.
func (o *outliner) update(x ast.Expr, operand ...ast.Expr) *node {
	return namedNode(opAssign, types.ExprString(x), o.expr(x), o.use(append(operand, x)...))
}

func (o *outliner) assign(left, right []ast.Expr) []*node {
	var places []*node
	var spellings []string
	for _, e := range left {
		places = append(places, o.place(e))
		spellings = append(spellings, types.ExprString(e))
	}
	return o.assignments(places, spellings, right)
}

func (o *outliner) assignments(places []*node, spellings []string, right []ast.Expr) (steps []*node) {
	if len(right) == 0 {
		return places
	}
	steps, values := o.spread(right)
	for i, place := range places {
		value := nothing() // the ok of a look-up, an assertion or a receive
		if i < len(values) {
			value = values[i]
		}
		steps = append(steps, namedNode(opAssign, spellings[i], place, value))
	}
	return steps
}

// spread returns a node for each value of a list, which may be one call with several results. before must run first.
func (o *outliner) spread(list []ast.Expr) (before, values []*node) {
	if len(list) == 1 {
		if tuple, ok := o.typeOf(list[0]).(*types.Tuple); ok {
			return o.spreadTuple(list[0], tuple)
		}
	}
	for _, e := range list {
		values = append(values, o.typed(o.expr(e), o.typeOf(e)))
	}
	return nil, values
}

func (o *outliner) spreadTuple(e ast.Expr, tuple *types.Tuple) (before, values []*node) {
	if _, isCall := ast.Unparen(e).(*ast.CallExpr); !isCall {
		if _, isIndex := ast.Unparen(e).(*ast.IndexExpr); isIndex {
			return nil, []*node{o.expr(e), o.use(e)} // whether a map has a key depends on its elements
		}
		return nil, []*node{o.expr(e)}
	}
	results := o.uniqueName(e.Pos())
	for i := range tuple.Len() {
		values = append(values, o.typed(part(namedNode(opLocal, results), i), tuple.At(i).Type()))
	}
	return []*node{newNode(opAssign, namedNode(opDeclare, results), o.expr(e))}, values
}

// place outlines the left side of an assignment.
func (o *outliner) place(e ast.Expr) *node {
	if name, ok := e.(*ast.Ident); ok {
		if v, declared := o.info.Defs[name].(*types.Var); declared {
			return namedNode(opDeclare, localName(v))
		}
	}
	return o.expr(e)
}
