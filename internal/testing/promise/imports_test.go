package promise

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// layers returns the folders that the architecture's table lists, from the top down. "." is the root package.
func layers(t *testing.T) (folders []string) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "architecture.md"))
	proctest.Must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Layers\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*)\\|").FindAllStringSubmatch(section, -1) {
		for name := range strings.SplitSeq(row[1], ",") {
			folders = append(folders, strings.Trim(name, "` /"))
		}
	}
	return folders
}

// layerOf returns the folder of the tree that is a package's layer.
func layerOf(importPath string) string {
	if importPath == module {
		return "."
	}
	parts := strings.Split(strings.TrimPrefix(importPath, module+"/"), "/")
	if parts[0] == "internal" {
		return path.Join(parts[:2]...)
	}
	return parts[0]
}

func TestImportsPointDown(t *testing.T) {
	all := loadModule(t)
	order, inTree := layers(t), map[string]bool{}
	for _, p := range all {
		layer := layerOf(p.PkgPath)
		inTree[layer] = true
		for imported := range p.Imports {
			if strings.HasPrefix(imported, module) && slices.Index(order, layerOf(imported)) < slices.Index(order, layer) {
				t.Errorf("%s imports %s, which is above it", p.PkgPath, imported)
			}
		}
	}
	if found := slices.Sorted(maps.Keys(inTree)); !slices.Equal(found, slices.Sorted(slices.Values(order))) {
		t.Errorf("the tree has the layers %q, and docs/architecture.md lists %q", found, order)
	}
}

func TestTheRootLinksNoConnector(t *testing.T) {
	proctest.DependOnModule(t)
	linked, err := exec.Command("go", "list", "-deps", module).Output()
	proctest.Must(t, err)
	all, err := exec.Command("go", "list", "-deps", module+"/...").Output()
	proctest.Must(t, err)
	for _, library := range []string{"k8s.io/", "aws-sdk-go", "colinmarc/hdfs", "parquet-go", "jackc/pgx", "modernc.org/", "bbolt", "cobra"} {
		if strings.Contains(string(linked), library) || !strings.Contains(string(all), library) {
			t.Errorf("%s should be linked by a connector or the command, and not by the root", library)
		}
	}
}

// A program's go.sum has the modules that its packages need, and those that their tests do.
func TestOnlyIcebergNeedsItsLibraries(t *testing.T) {
	args := []string{"list", "-deps", "-test", "-tags", "integration"}
	for _, p := range publicPackages(t) {
		// The packages storage and examples have only tests, so no program imports them.
		if !slices.Contains([]string{"iceberg", "storage", "examples"}, p.Name) {
			args = append(args, p.PkgPath)
		}
	}
	needed, err := exec.Command("go", args...).Output()
	proctest.Must(t, err)
	if !strings.Contains(string(needed), "parquet-go") || strings.Contains(string(needed), "github.com/apache/") {
		t.Errorf("%q need these packages:\n%s", args, needed)
	}
}
