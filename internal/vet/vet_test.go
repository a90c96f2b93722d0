package vet

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// expectation is a pattern that a comment "// want `...`" gives for a finding on its line.
type expectation struct {
	line    string
	pattern *regexp.Regexp
}

var (
	wantPattern = regexp.MustCompile("`([^`]*)`")
	readComment = regexp.MustCompile(`// read (\w+)$`) // marks the other line that a variable's finding must name
)

// readExpectations returns the comments of the programs in testdata, and the folders that they are in.
func readExpectations(t *testing.T) (wanted []expectation, reads []*regexp.Regexp, folders []string) {
	err := filepath.WalkDir("testdata", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		folders = append(folders, "./"+filepath.Dir(path))
		text, err := os.ReadFile(path)
		for i, line := range strings.Split(string(text), "\n") {
			_, patterns, _ := strings.Cut(line, "// want ")
			for _, match := range wantPattern.FindAllStringSubmatch(patterns, -1) {
				wanted = append(wanted, expectation{fmt.Sprintf("%s:%d", path, i+1), regexp.MustCompile(match[1])})
			}
			if match := readComment.FindStringSubmatch(line); match != nil {
				place := site{File: path, Line: i + 1}
				reads = append(reads, regexp.MustCompile(fmt.Sprintf(` %s at (.* reads it at )?%s\b`, match[1], place)))
			}
		}
		return err
	})
	if err != nil || len(wanted) == 0 || len(reads) == 0 {
		t.Fatalf("found %d expectations and %d reads: %v", len(wanted), len(reads), err)
	}
	return wanted, reads, folders
}

func TestFindingsAreThoseThatTheCommentsWant(t *testing.T) {
	proctest.DependOnModule(t)
	wanted, reads, folders := readExpectations(t)
	mistakes, err := Check(t.Context(), Request{Patterns: folders, Tests: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range mistakes {
		line := fmt.Sprintf("%s:%d", m.Position.Filename, m.Position.Line)
		i := slices.IndexFunc(wanted, func(e expectation) bool {
			return strings.HasSuffix(line, e.line) && e.pattern.MatchString(m.Message)
		})
		if i < 0 {
			t.Errorf("false alarm at %s: %s", line, m.Message)
			continue
		}
		wanted = slices.Delete(wanted, i, i+1)
		reads = slices.DeleteFunc(reads, func(read *regexp.Regexp) bool { return read.MatchString(m.Message) })
	}
	for _, e := range wanted {
		t.Errorf("missed at %s: %s", e.line, e.pattern)
	}
	for _, read := range reads {
		t.Errorf("no finding names the read %s", read)
	}
}

func TestAPackageIsCheckedWithItsOwnDependencies(t *testing.T) {
	mistakes, err := Check(t.Context(), Request{Dir: "testdata/packages", Patterns: []string{"."}})
	if err != nil || len(mistakes) != 2 {
		t.Errorf("got %v, %v; want the two mistakes that lead into other packages", mistakes, err)
	}
}
