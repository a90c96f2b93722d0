package vet

import (
	"cmp"
	"context"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"
)

// Request says what [Check] analyzes.
type Request struct {
	Dir      string   // in which the go command runs; empty for the working folder
	Patterns []string // of packages, as the go command takes them
	Tests    bool
}

// Mistake is one of the analyzer's diagnostics.
type Mistake struct {
	Position token.Position
	Message  string
}

// Check runs the analyzer. Only the user's own packages are read from source: the types of all others come from
// what the compiler has left in the build cache.
func Check(ctx context.Context, r Request) ([]Mistake, error) {
	config := &packages.Config{Context: ctx, Dir: r.Dir, Tests: r.Tests}
	config.Mode = packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	requested, err := load(config, r.Patterns)
	if err != nil {
		return nil, err
	}
	config.Mode = packages.LoadSyntax | packages.NeedModule
	loaded, err := load(config, withOwnDependencies(r.Patterns, requested))
	if err != nil {
		return nil, err
	}
	// The checker would visit every import for its facts.
	for _, p := range loaded {
		maps.DeleteFunc(p.Imports, func(_ string, imported *packages.Package) bool { return !slices.Contains(loaded, imported) })
	}
	roots := slices.DeleteFunc(slices.Clone(loaded), func(p *packages.Package) bool {
		isRequested := slices.ContainsFunc(requested, func(other *packages.Package) bool { return other.ID == p.ID })
		return !isRequested || strings.HasSuffix(p.ID, ".test") // the main that go test generates
	})
	graph, err := checker.Analyze([]*analysis.Analyzer{Analyzer}, roots, nil)
	if err != nil {
		return nil, err
	}
	return mistakesOf(graph)
}

func load(config *packages.Config, patterns []string) ([]*packages.Package, error) {
	loaded, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 {
		return nil, fmt.Errorf("no packages match %s", strings.Join(patterns, " "))
	}
	for p := range packages.Postorder(loaded) {
		if len(p.Errors) > 0 {
			return nil, fmt.Errorf("cannot analyze %s: %w", p.ID, p.Errors[0])
		}
	}
	return loaded, nil
}

// withOwnDependencies adds to patterns the user's own packages that they depend on.
func withOwnDependencies(patterns []string, requested []*packages.Package) []string {
	if strings.HasSuffix(patterns[0], ".go") { // the go command takes files or packages, but not both
		return patterns
	}
	all := slices.Clone(patterns)
	for p := range packages.Postorder(requested) {
		if p.Module != nil && p.Module.Main && !isFlint(p.PkgPath) && !slices.Contains(requested, p) {
			all = append(all, p.PkgPath)
		}
	}
	return all
}

// mistakesOf lists a mistake once, although a package, its tests and its importers may each have found it.
func mistakesOf(graph *checker.Graph) (mistakes []Mistake, err error) {
	seen := map[string]bool{}
	for action := range graph.All() { // dependencies first, which show a mistake at its own line
		if action.Err != nil {
			return nil, fmt.Errorf("cannot analyze %s: %w", action.Package.ID, action.Err)
		}
		for _, d := range action.Diagnostics {
			if action.IsRoot && !seen[d.Message] {
				seen[d.Message] = true
				mistakes = append(mistakes, Mistake{action.Package.Fset.Position(d.Pos), d.Message})
			}
		}
	}
	slices.SortStableFunc(mistakes, func(a, b Mistake) int {
		return cmp.Or(cmp.Compare(a.Position.Filename, b.Position.Filename), a.Position.Offset-b.Position.Offset)
	})
	return mistakes, nil
}
