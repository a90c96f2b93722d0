package promise

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// pages returns the manual's texts by their paths.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(root + "/docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, root+"/README.md") {
		text, err := os.ReadFile(path)
		proctest.Must(t, err)
		texts[path] = string(text)
	}
	return texts
}

// What a fragment may take for granted.
var (
	givenImports = []string{
		"cmp", "context", "fmt", "iter", "log", "net/http", "os", "strings", "testing", "time", module, module + "/flinttest",
		module + "/format", module + "/format/csv", module + "/format/parquet", module + "/sqlsink", module + "/kubernetes",
		"bytes", "crypto/rand", "encoding/json", "io", module + "/connector", module + "/decimal", "cloud.google.com/go/civil",
		"errors", "strconv", module + "/iceberg",
	}
	// ownImports are those that only whole files have.
	ownImports = []string{
		"bufio", "net/url", "path/filepath", module + "/format/jsonl", module + "/storage/s3", module + "/storage/hdfs",
	}
	givenNames = `
		var ( ctx context.Context; sc *flint.Context; rows flint.RDD[int] )
		type order struct{ OrderID int64 }
	`
)

var (
	goBlock         = regexp.MustCompile("(?s)```go\n(.*?)```")
	hasDeclarations = regexp.MustCompile(`(?m)^func `)
)

// wholeFile completes a fragment.
func wholeFile(code string) string {
	head := "package main\nimport (\"" + strings.Join(givenImports, "\"; \"") + "\")\n"
	switch {
	case strings.HasPrefix(code, "package "):
		return code
	case strings.HasPrefix(code, "import "):
		return "package main\n" + code
	case hasDeclarations.MatchString(code):
		return head + givenNames + code
	}
	return head + givenNames + "func _() error {\n" + code + "panic(nil)\n}"
}

var unusedName = regexp.MustCompile(`and not used`)

func TestTheManualsCodeCompiles(t *testing.T) {
	imports, blocks := typesOf(t, slices.Concat(givenImports, ownImports)), 0
	for path, text := range pages(t) {
		for _, match := range goBlock.FindAllStringSubmatch(text, -1) {
			blocks++
			code, fset := match[1], token.NewFileSet()
			file, err := parser.ParseFile(fset, path, wholeFile(code), 0)
			proctest.Must(t, err)
			config := types.Config{Importer: imports, Error: func(err error) {
				if wholeFile(code) == code || !unusedName.MatchString(err.Error()) {
					t.Errorf("%v\n%s", err, code)
				}
			}}
			_, _ = config.Check("main", fset, []*ast.File{file}, nil) // Error has had them all
		}
	}
	if blocks == 0 {
		t.Error("no code was found")
	}
}

func TestTheTableFromSparkHasEveryOperator(t *testing.T) {
	table := pages(t)[root+"/docs/from-spark.md"]
	var known []string
	for _, p := range publicPackages(t) {
		for _, d := range exportedNames(t, p) {
			if known = append(known, d.name); p.PkgPath == module && d.isOperator() && !regexp.MustCompile("`(r\\.|sc\\.)?"+d.name+"`").MatchString(table) {
				t.Errorf("it lacks %s", d.name)
			}
		}
	}
	for _, row := range regexp.MustCompile(`(?m)^\|.*\|(.*)\|$`).FindAllStringSubmatch(table, -1) {
		for _, name := range regexp.MustCompile("`(?:\\w+\\.)?([A-Z]\\w+)`").FindAllStringSubmatch(row[1], -1) {
			if !slices.Contains(known, name[1]) {
				t.Errorf("Flint has no %s", name[0])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for path, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([\w/-]+\.\w+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(path), link[1]))
			heading := regexp.MustCompile("(?im)^#+ " + strings.ReplaceAll(link[2], "-", "[ -]") + "$")
			if err != nil || link[2] != "" && !heading.Match(target) {
				t.Errorf("%s has the dead link %s", path, link[0])
			}
		}
	}
}
