package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// outline is what the walk needs of a package. The fields of it and its parts are exported for encoding/gob.
type outline struct {
	Path         string
	ImportsFlint bool
	Init         []*node // the variables' initializers, and then the calls of the init funcs
	Functions    []*function
	Methods      []method
}

// function is a declared function, a method or a literal. A method's receiver is its first parameter.
type function struct {
	Name   string
	Params []string
	Body   *node
}

// method is an entry of a type's method set, for calls through interfaces.
type method struct {
	Type, Name string
	Value      *node // the method value, given a pointer to the receiver in the variable receiverName
}

// Variables that no program can name.
const (
	receiverName = "·receiver"
	resultsName  = "·results"
)

// elementsName is the one field that stands for all the elements of an array, a slice or a map.
const elementsName = "[]"

// node is an expression or a statement. A slice or a map is a pointer to a struct with the field elementsName,
// and a call returns a struct with the fields "0", "1" and so on.
type node struct {
	Op      op
	Name    string
	Args    []*node
	Site    site
	Leaves  bool         // of an arm of opBranch: the code after the branch does not follow it
	Library *libraryCall // of opLibrary
}

type op uint8

const (
	opSequence     op = iota // runs Args in order, and has no value
	opStatement              // is opSequence at Site
	opBranch                 // runs one of Args
	opLoop                   // runs Args any number of times
	opDefer                  // runs Args[0] when the function returns
	opDeclare                // makes the local variable Name
	opLocal                  // is the local variable Name
	opGlobal                 // is the package-level variable Name, which is named at Site
	opField                  // is the field Name of Args[0]
	opDeref                  // is what Args[0] points to
	opAddress                // is a pointer to Args[0]
	opStruct                 // is a new struct. Each of Args is an opField with a field's value.
	opEither                 // is any of Args
	opTyped                  // is Args[0], which has the type Name
	opTypedPointer           // is Args[0], which points to the type Name
	opFunc                   // is the function Name, with the receiver Args[0] if there is one
	opMethod                 // is the method Name of the interface Args[0]
	opCall                   // calls Args[0] with the rest
	opLibrary                // calls a library's function with Args
	opUse                    // computes a new value from Args
	opAssign                 // stores Args[1] in Args[0], which the program spells as Name
)

func newNode(o op, args ...*node) *node { return &node{Op: o, Args: args} }

func namedNode(o op, name string, args ...*node) *node { return &node{Op: o, Name: name, Args: args} }

func nothing() *node { return newNode(opSequence) }

// site is a place in the source.
type site struct {
	File         string
	Line, Offset int
	Ignored      bool // its line has ignoreComment
}

// ignoreComment silences the findings that name its line.
const ignoreComment = "//flint:ignore"

// String gives the file with its folder, which tells one package's main.go or config.go from another's.
func (s site) String() string {
	return fmt.Sprintf("%s/%s:%d", filepath.Base(filepath.Dir(s.File)), filepath.Base(s.File), s.Line)
}

// entry is one way to run a package's code.
type entry struct {
	site       site
	functions  []string // that are called in turn
	handedOver bool     // before the first of them
}

// outliner makes the outline of one package.
type outliner struct {
	pass    *analysis.Pass
	info    *types.Info
	out     *outline
	own     map[string]bool // the paths of the packages that have outlines
	ignored map[site]bool   // by file and line
}

func makeOutline(pass *analysis.Pass, imported []*outline) (*outline, []entry) {
	o := &outliner{
		pass: pass, info: pass.TypesInfo, out: &outline{Path: pass.Pkg.Path()},
		own: map[string]bool{pass.Pkg.Path(): true}, ignored: map[site]bool{},
	}
	for _, other := range imported {
		o.own[other.Path] = true
	}
	for _, other := range pass.Pkg.Imports() {
		o.out.ImportsFlint = o.out.ImportsFlint || isFlint(other.Path())
	}
	o.findIgnoredLines()
	o.addInitializers()
	var entries []entry
	for _, file := range pass.Files {
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.TypeSpec:
				o.addMethodSet(o.info.Defs[n.Name].Type())
			case *ast.FuncDecl:
				entries = append(entries, o.addDeclared(n)...)
			}
			return true
		})
	}
	return o.out, entries
}

func (o *outliner) findIgnoredLines() {
	for _, file := range o.pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if strings.HasPrefix(comment.Text, ignoreComment) {
					s := o.site(comment.Pos())
					o.ignored[site{File: s.File, Line: s.Line}] = true
				}
			}
		}
	}
}

func (o *outliner) site(pos token.Pos) site {
	p := o.pass.Fset.PositionFor(pos, false)
	return site{File: p.Filename, Line: p.Line, Offset: p.Offset, Ignored: o.ignored[site{File: p.Filename, Line: p.Line}]}
}

func (o *outliner) addInitializers() {
	for _, initializer := range o.info.InitOrder {
		statement := &node{Op: opStatement, Site: o.site(initializer.Rhs.Pos())}
		var places []*node
		for _, v := range initializer.Lhs {
			places = append(places, o.variable(v, v.Pos()))
		}
		statement.Args = o.assignments(places, make([]string, len(places)), []ast.Expr{initializer.Rhs})
		o.out.Init = append(o.out.Init, statement)
	}
}

// addDeclared adds a function, and returns the entry that starts at it, if there is one.
func (o *outliner) addDeclared(decl *ast.FuncDecl) []entry {
	f, ok := o.info.Defs[decl.Name].(*types.Func)
	if !ok || decl.Body == nil {
		return nil
	}
	name, at := f.FullName(), o.site(decl.Name.Pos())
	if decl.Recv == nil && f.Name() == "init" {
		name = o.uniqueName(decl.Pos())
		o.out.Init = append(o.out.Init, newNode(opCall, namedNode(opFunc, name)))
	}
	o.addFunction(name, f.Signature(), decl.Body)

	isMain := o.pass.Pkg.Name() == "main"
	switch {
	case strings.HasSuffix(at.File, "_test.go"):
		if decl.Recv == nil && isTestName(f.Name()) {
			return []entry{{site: at, functions: []string{o.out.Path + ".TestMain", name}}}
		}
	case isMain && decl.Recv == nil && f.Name() == "main":
		return []entry{{site: at, functions: []string{name}}}
	case !isMain && f.Exported() && needsApplication(f.Signature()):
		return []entry{{site: at, functions: []string{name}, handedOver: true}}
	}
	return nil
}

func isTestName(name string) bool {
	return name != "TestMain" && hasAnyPrefix(name, "Test", "Benchmark", "Example", "Fuzz")
}

func (o *outliner) uniqueName(pos token.Pos) string {
	s := o.site(pos)
	return s.File + "#" + strconv.Itoa(s.Offset)
}

func (o *outliner) addFunction(name string, signature *types.Signature, body *ast.BlockStmt) {
	f := &function{Name: name, Body: newNode(opSequence, namedNode(opDeclare, resultsName))}
	if signature.Recv() != nil {
		f.Params = append(f.Params, localName(signature.Recv()))
	}
	for param := range signature.Params().Variables() {
		f.Params = append(f.Params, localName(param))
	}
	var copyResults []*node
	for i := range signature.Results().Len() {
		if v := signature.Results().At(i); v.Name() != "" {
			f.Body.Args = append(f.Body.Args, namedNode(opDeclare, localName(v)))
			copyResults = append(copyResults, newNode(opAssign, resultPlace(i), namedNode(opLocal, localName(v))))
		}
	}
	f.Body.Args = append(f.Body.Args, o.block(body.List))
	f.Body.Args = append(f.Body.Args, copyResults...)
	o.out.Functions = append(o.out.Functions, f)
}

func resultPlace(i int) *node { return part(namedNode(opLocal, resultsName), i) }

// part returns one of a call's results.
func part(results *node, i int) *node { return namedNode(opField, strconv.Itoa(i), results) }

func localName(v *types.Var) string { return v.Name() + "@" + strconv.Itoa(int(v.Pos())) }

func (o *outliner) addMethodSet(t types.Type) {
	named, ok := t.(*types.Named)
	if !ok || types.IsInterface(named) {
		return
	}
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		value := o.methodValue(namedNode(opLocal, receiverName), selection)
		o.out.Methods = append(o.out.Methods, method{Type: typeName(named), Name: selection.Obj().Name(), Value: value})
	}
}

// typeName returns a named type's package path and name, without type arguments. It returns "" for other types.
func typeName(t types.Type) string {
	named, ok := types.Unalias(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil {
		return ""
	}
	return named.Obj().Pkg().Path() + "." + named.Obj().Name()
}

// pointee returns what a pointer type points to, and any other type as it is.
func pointee(t types.Type) (_ types.Type, isPointer bool) {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem(), true
	}
	return t, false
}

// isOwn reports whether a type, or what it points to, is declared in a package that has an outline.
func (o *outliner) isOwn(t types.Type) bool {
	t, _ = pointee(t)
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Pkg() != nil && o.own[named.Obj().Pkg().Path()]
}
