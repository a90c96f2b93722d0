package promise

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/flint/flint/internal/testing/proctest"
)

// The baselines are Go declarations, which people can review and which outlive any format of export data.
func TestPromisedAPI(t *testing.T) {
	public := publicPackages(t)
	paths := []string{"context", "database/sql", "database/sql/driver", "io", "io/fs", "iter", "log/slog", "testing", "time"}
	for _, p := range public {
		paths = append(paths, p.PkgPath)
	}
	imports := typesOf(t, paths)
	unmatched, _ := filepath.Glob("testdata/api/*")
	for _, p := range public {
		file := "testdata/api/" + p.Name + ".txt"
		unmatched = slices.DeleteFunc(unmatched, func(name string) bool { return name == file })
		switch grown := hasGrown(t, file, imports[p.PkgPath], imports); {
		case grown && !*Record:
			t.Errorf("%s exports more than before; if that is here to stay, run make promises", p.PkgPath)
		case grown && !t.Failed():
			proctest.Must(t, os.WriteFile(file, []byte(declarations(imports[p.PkgPath])), 0o666))
		}
	}
	if len(unmatched) > 0 {
		t.Errorf("the packages of %v are gone", unmatched)
	}
}

// hasGrown compares a package with its baseline, and fails on any change that could break a program.
func hasGrown(t *testing.T, file string, current *types.Package, imports importer) bool {
	fset := token.NewFileSet()
	baseline, err := parser.ParseFile(fset, file, nil, 0)
	if os.IsNotExist(err) {
		return true
	}
	proctest.Must(t, err)
	promised, err := (&types.Config{Importer: imports, IgnoreFuncBodies: true}).Check(current.Path(), fset, []*ast.File{baseline}, nil)
	proctest.Must(t, err)
	changes := apidiff.Changes(promised, current).Changes
	for _, change := range changes {
		if !change.Compatible {
			t.Errorf("%s breaks programs: %s", current.Path(), change.Message)
		}
	}
	return len(changes) > 0
}

// stub prints what a package exports.
type stub struct {
	bytes.Buffer
	pkg     *types.Package
	imports map[string]bool
}

func declarations(pkg *types.Package) string {
	s := stub{pkg: pkg, imports: map[string]bool{}}
	for _, name := range slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			fmt.Fprintf(&s, "const %s %s = %s\n", name, s.name(object.Type()), object.Val())
		case *types.Var:
			fmt.Fprintf(&s, "var %s %s\n", name, s.name(object.Type()))
		case *types.Func:
			s.function("", object)
		case *types.TypeName:
			s.namedType(object.Type().(*types.Named))
		}
	}
	return "package " + pkg.Name() + "\n" + strings.Join(slices.Sorted(maps.Keys(s.imports)), "") + s.String()
}

func (s *stub) qualify(other *types.Package) string {
	if other == s.pkg {
		return ""
	}
	s.imports[fmt.Sprintf("import %q\n", other.Path())] = true
	return other.Name()
}

func (s *stub) name(t types.Type) string { return types.TypeString(t, s.qualify) }

func (s *stub) function(receiver string, f *types.Func) {
	s.WriteString("func " + receiver + f.Name())
	types.WriteSignature(&s.Buffer, f.Signature(), s.qualify)
	s.WriteString(" {}\n")
}

func (s *stub) namedType(t *types.Named) {
	underlying := t.Underlying()
	if whole, isStruct := underlying.(*types.Struct); isStruct {
		fields := slices.DeleteFunc(slices.Collect(whole.Fields()), func(f *types.Var) bool { return !f.Exported() })
		if len(fields) < whole.NumFields() { // all that shows of the others is whether they can be compared
			var hidden types.Type = types.Typ[types.Int]
			if !types.Comparable(whole) {
				hidden = types.NewSlice(hidden)
			}
			fields = append(fields, types.NewField(token.NoPos, s.pkg, "_", hidden, false))
		}
		underlying = types.NewStruct(fields, nil)
	}
	fmt.Fprintf(s, "type %s %s\n", s.name(t), s.name(underlying))
	for method := range t.Methods() {
		if method.Exported() {
			s.function("("+s.name(method.Signature().Recv().Type())+") ", method)
		}
	}
}
