// Package vet finds variables that a program treats as shared between the driver and its tasks, although each
// process, or each task, has its own.
//
// Each package of the user's module is reduced to an outline, which keeps only how values are read, written and
// passed on. The outline is the package's fact. A package that has an entry, such as main or a test, then walks
// through the outlines in the order in which the program would run. The walk follows calls, knows at each point whether
// it is before the hand-over, after it or in a task, and notes who reads and writes which memory.
//
// Libraries, Flint among them, are never looked into. What their functions do is judged from their signatures
// and names, in library.go. Where it is in doubt the analyzer is silent.
package vet

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// Analyzer reports package-level and captured variables that the driver and the tasks do not share.
var Analyzer = &analysis.Analyzer{
	Name: "flint",
	Doc: `report variables that the driver and its tasks do not share

A package-level variable that the driver changes after the hand-over keeps its old value on the executors.
What a task writes to a captured or package-level variable never reaches the driver.`,
	Run:       run,
	FactTypes: []analysis.Fact{new(outlines)},
}

// outlines is a package's fact: its own outline, after those of all the module's packages that it depends on.
// It has to repeat them, because go vet passes on only the package facts of direct imports.
type outlines struct{ Packages []*outline }

func (*outlines) AFact() {}

func run(pass *analysis.Pass) (any, error) {
	if !isUsersCode(pass) {
		return nil, nil
	}
	all := importedOutlines(pass)
	own, entries := makeOutline(pass, all)
	all = append(all, own)
	pass.ExportPackageFact(&outlines{all})

	if !slices.ContainsFunc(all, func(o *outline) bool { return o.ImportsFlint }) {
		return nil, nil
	}
	p := newProgram(all)
	for _, file := range pass.Files {
		p.ownFiles[pass.Fset.File(file.FileStart).Name()] = pass.Fset.File(file.FileStart)
	}
	reported := map[string]bool{}
	for _, e := range entries {
		for _, f := range p.check(e) {
			if !reported[f.message] {
				reported[f.message] = true
				pass.Report(analysis.Diagnostic{Pos: p.position(f.anchor), Message: f.message})
			}
		}
	}
	return nil, nil
}

// isUsersCode reports whether the package is of a module that is being worked on, and so has no version.
func isUsersCode(pass *analysis.Pass) bool {
	path, module := pass.Pkg.Path(), pass.Module
	if path == "command-line-arguments" {
		return true
	}
	if module == nil || module.Version != "" || isFlint(path) {
		return false
	}
	return module.Path != "" && module.Path != "std" && module.Path != "cmd"
}

// importedOutlines lists dependencies first, which is the order in which they are initialized.
func importedOutlines(pass *analysis.Pass) (all []*outline) {
	seen := map[string]bool{}
	for _, imported := range pass.Pkg.Imports() {
		var fact outlines
		pass.ImportPackageFact(imported, &fact)
		for _, o := range fact.Packages {
			if !seen[o.Path] {
				seen[o.Path] = true
				all = append(all, o)
			}
		}
	}
	return all
}

// program is the outlines of a package and its dependencies, ready for look-up.
type program struct {
	packages  []*outline
	functions map[string]*function
	methods   map[string][]method    // by type
	ownFiles  map[string]*token.File // of the package that is being analyzed
}

func newProgram(all []*outline) *program {
	p := &program{
		packages: all, functions: map[string]*function{}, methods: map[string][]method{},
		ownFiles: map[string]*token.File{},
	}
	for _, o := range all {
		for _, f := range o.Functions {
			p.functions[f.Name] = f
		}
		for _, m := range o.Methods {
			p.methods[m.Type] = append(p.methods[m.Type], m)
		}
	}
	return p
}

// position returns that of a site in the package's own files.
func (p *program) position(s site) token.Pos { return p.ownFiles[s.File].Pos(s.Offset) }
