package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
)

// flintPath is the import path of Flint's root package.
var flintPath = strings.TrimSuffix(reflect.TypeFor[outline]().PkgPath(), "/internal/vet")

// isFlint reports whether a package is part of Flint. The programs in its repository are like any user's.
func isFlint(path string) bool {
	rest, ok := strings.CutPrefix(path+"/", flintPath+"/")
	return ok && !hasAnyPrefix(rest, "examples/", "bench/") && !strings.Contains(rest, "/testdata/")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// libraryCall is what a call of a function without an outline is taken to do.
type libraryCall struct {
	Effect      effect
	HandsOver   bool // it is the hand-over, or can only come after it
	HasReceiver bool // as its first argument
	Arguments   []argument
}

type argument struct {
	Role     role
	Spelling string
}

// effect is what a function does as a whole.
type effect uint8

const (
	effectNone        effect = iota
	effectDefinesFlag        // parsing will write its result, and what its arguments of roleWritten point to
	effectParsesFlags
	effectWrapsFunc // it returns a func that calls its argument, as sync.OnceValue does
	effectBinds     // it is flint.Bind
)

// role is what a function does with one argument.
type role uint8

const (
	roleRead      role = iota // it may read all that the argument leads to
	roleUnread                // it does nothing with it that matters here
	roleWritten               // it overwrites what the argument points to
	roleUpdated               // it reads and changes what the argument points to
	roleCalled                // it calls the funcs in it, in the same process
	roleCommand               // it reads a library's struct, and may call one of the funcs in it, as of a cobra.Command
	roleTravels               // the funcs in it run in tasks
	roleConnector             // it is a connector.Source or a connector.Sink
)

func (o *outliner) libraryCall(e *ast.CallExpr, f *types.Func, args []*node) *node {
	signature := f.Signature()
	call := &libraryCall{Effect: effectOf(f), HandsOver: handsOver(f)}
	out := &node{Op: opLibrary, Library: call}
	if selector, ok := ast.Unparen(e.Fun).(*ast.SelectorExpr); ok && signature.Recv() != nil {
		selection := o.info.Selections[selector]
		if selection.Kind() != types.MethodVal {
			return newNode(opUse, args...)
		}
		call.HasReceiver = true
		call.Arguments = append(call.Arguments, argument{receiverRole(f), types.ExprString(selector.X)})
		out.Args = append(out.Args, receiverOf(o.expr(selector.X), selection))
	}
	for i, arg := range args {
		var a argument
		if len(args) == len(e.Args) {
			a = argument{o.roleOf(f, i, e.Args[i]), strings.TrimPrefix(types.ExprString(e.Args[i]), "&")}
		}
		call.Arguments = append(call.Arguments, a)
		out.Args = append(out.Args, arg)
	}
	return out
}

func handsOver(f *types.Func) bool {
	switch strings.TrimPrefix(f.FullName(), flintPath) {
	case ".Init", ".NewContext", "/flinttest.Main", "/flinttest.NewContext", "/flinttest.Run":
		return true
	}
	return needsApplication(f.Signature())
}

// needsApplication reports whether a function takes a Context or an RDD, of which there are none before the hand-over.
func needsApplication(signature *types.Signature) bool {
	return takes(signature, flintPath+".Context") || takes(signature, flintPath+".RDD")
}

// takes reports whether a function's receiver or one of its parameters is of a named type, or points to one.
func takes(signature *types.Signature, name string) bool {
	inputs := slices.Collect(signature.Params().Variables())
	if signature.Recv() != nil {
		inputs = append(inputs, signature.Recv())
	}
	return slices.ContainsFunc(inputs, func(v *types.Var) bool {
		t, _ := pointee(v.Type())
		return typeName(t) == name
	})
}

func effectOf(f *types.Func) effect {
	path, name := f.Pkg().Path(), f.Name()
	switch {
	case path == "sync" && strings.HasPrefix(name, "Once"):
		return effectWrapsFunc
	case path == flintPath && name == "Bind":
		return effectBinds
	case path == flintPath+"/flinttest" && name == "Main":
		return effectParsesFlags
	case path != "flag" && path != "github.com/spf13/pflag":
		return effectNone
	case name == "Parse":
		return effectParsesFlags
	}
	for param := range f.Signature().Params().Variables() {
		if param.Name() == "usage" {
			return effectDefinesFlag
		}
	}
	return effectNone
}

// roleOf judges what f does with its i-th argument.
func (o *outliner) roleOf(f *types.Func, i int, arg ast.Expr) role {
	params := f.Signature().Params()
	declared := params.At(min(i, params.Len()-1)).Type()
	if isFlint(f.Pkg().Path()) || takes(f.Signature(), flintPath+".RDD") {
		return flintRole(f, declared)
	}
	t := o.typeOf(arg)
	if _, isFunc := t.Underlying().(*types.Signature); isFunc {
		return roleCalled
	}
	if !o.isOwn(t) && isCommand(t) {
		return roleCommand
	}
	if i == 0 && changesFirstArgument(f) {
		return roleUpdated
	}
	_, isPointer := pointee(t)
	address, ok := ast.Unparen(arg).(*ast.UnaryExpr)
	isAddress := ok && address.Op == token.AND
	switch {
	case isAddress && i == 0 && strings.HasPrefix(f.Name(), "Fprint"):
		return roleUpdated
	case isPointer && (isAddress || o.isOwn(t)) && hasAnyPrefix(f.Name(), fillingVerbs...):
		return roleWritten
	case isAddress && !onlyReads(f):
		return roleWritten
	}
	return roleRead
}

// flintRole is the rule for which funcs travel: every func that is given to Flint, or to a library's function together
// with an RDD, alone or in a struct or a slice. So a new operator needs nothing here. The exceptions are named.
func flintRole(f *types.Func, declared types.Type) role {
	switch strings.TrimPrefix(typeName(declared), flintPath) {
	case "/connector.Source", "/connector.Sink":
		return roleConnector
	case ".Listener":
		return roleCalled
	case ".RDD", ".Option":
		return roleUnread
	}
	if !holdsFunc(declared, 0) {
		return roleRead
	}
	if f.Pkg().Path() == flintPath+"/flinttest" || f.FullName() == flintPath+".NewOption" {
		return roleCalled
	}
	if signature, ok := declared.Underlying().(*types.Signature); ok && needsApplication(signature) {
		return roleCalled // no task has a Context or an RDD
	}
	return roleTravels
}

// holdsFunc reports whether a caller can put a func in a value of a type.
func holdsFunc(t types.Type, depth int) bool {
	if depth > 3 {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Signature:
		return true
	case *types.Pointer:
		return holdsFunc(t.Elem(), depth+1)
	case *types.Slice:
		return holdsFunc(t.Elem(), depth+1)
	case *types.Map:
		return holdsFunc(t.Elem(), depth+1)
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() && holdsFunc(field.Type(), depth+1) {
				return true
			}
		}
	}
	return false
}

// isCommand reports whether a type is one by which libraries such as cobra and urfave/cli describe a command line.
func isCommand(t types.Type) bool {
	t, _ = pointee(t)
	name := typeName(t)
	return (strings.HasSuffix(name, ".Command") || strings.HasSuffix(name, ".App")) && holdsFunc(t, 0)
}

// fillingVerbs start the names of functions that fill what a pointer leads to.
var fillingVerbs = []string{"Unmarshal", "Decode", "Scan", "Sscan", "Fscan", "Read", "Parse", "Process", "Var"}

// onlyReads reports whether a function leaves alone a variable whose address it is given.
func onlyReads(f *types.Func) bool {
	switch f.Pkg().Path() {
	case "fmt", "log", "log/slog", "reflect", "testing", "context", "runtime", "sync", "sync/atomic", "io":
		return true
	}
	return hasAnyPrefix(f.Name(),
		"Marshal", "Encode", "Write", "Print", "Dump", "Execute", "Equal", "Diff", "Valid", "Struct", "New", "With",
		"Log", "Debug", "Info", "Warn", "Error", "Any", "Is")
}

func changesFirstArgument(f *types.Func) bool {
	switch name := f.Name(); f.Pkg().Path() {
	case "slices":
		return slices.Contains([]string{"Sort", "SortFunc", "SortStableFunc", "Reverse"}, name)
	case "sort":
		return slices.Contains([]string{"Sort", "Stable", "Slice", "SliceStable", "Strings", "Ints", "Float64s"}, name)
	case "maps":
		return name == "Copy" || name == "Insert" || name == "DeleteFunc"
	case "sync/atomic":
		return f.Signature().Recv() == nil && !strings.HasPrefix(name, "Load")
	}
	return false
}

// receiverRole knows the containers of the standard library. Other methods, such as those of a lock, a logger
// or a client, are taken to leave their receiver's value as it is.
func receiverRole(f *types.Func) role {
	t, _ := pointee(f.Signature().Recv().Type())
	switch name := typeName(t); {
	case isCommand(t):
		return roleCommand
	case hasAnyPrefix(name, "sync/atomic.", "sync.Map", "strings.Builder", "bytes.Buffer", "container/list.List",
		"math/big.", "net/url.Values", "net/http.Header"):
		if f.Name() == "Store" && name != "sync.Map" || f.Name() == "Reset" {
			return roleWritten
		}
		if hasAnyPrefix(f.Name(), "Store", "LoadOr", "Add", "Sub", "Mul", "Swap", "CompareAnd", "Set", "Del", "Clear",
			"Push", "Insert", "Remove", "Write") {
			return roleUpdated
		}
	}
	return roleRead
}
