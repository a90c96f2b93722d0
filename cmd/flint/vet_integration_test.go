//go:build integration

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

const lateLimit = "the driver changes limit at mistaken/main.go:21, after the hand-over, " +
	"so the task that reads the package-level variable limit at mistaken/main.go:26"

// userSession runs commands in testdata/mistaken, with a cache of built programs of its own.
type userSession struct {
	*testing.T
	flint, cache string
	env          []string
}

func newUserSession(t *testing.T) *userSession {
	proctest.DependOnModule(t)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	proctest.Must(t, err)
	cmd, cache := flint(t), t.TempDir()
	cmd.Env = append(cmd.Env, "GOCACHE="+strings.TrimSpace(string(goCache)), "XDG_CACHE_HOME="+cache)
	// The test's own build has filled the cache for this setting.
	cgo, err := exec.Command("go", "env", "CGO_ENABLED").Output()
	proctest.Must(t, err)
	return &userSession{t, cmd.Path, cache, append(cmd.Env, "CGO_ENABLED="+strings.TrimSpace(string(cgo)))}
}

// run checks a command's status, and how often it prints each of some texts.
func (s *userSession) run(status int, counts map[string]int, args ...string) {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = "testdata/mistaken", s.env
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
		s.Errorf("%q ended with %v, want the status %d:\n%s", args, err, status, out)
	}
	for text, want := range counts {
		if got := strings.Count(string(out), text); got != want {
			s.Errorf("%q printed %q %d times, want %d:\n%s", args, text, got, want, out)
		}
	}
}

func TestIntegrationVet(t *testing.T) {
	s := newUserSession(t)
	s.run(statusMistakes, map[string]int{"main.go:21:2: " + lateLimit: 1}, s.flint, "vet")
	s.run(0, map[string]int{"\n": 0}, s.flint, "vet", "--tests=false", "../../../../examples/...")
	s.run(1, map[string]int{lateLimit: 1, "changes factor at inner/inner.go:6": 1},
		"go", "vet", "-vettool="+s.flint, ".", "../../../../internal/vet/testdata/packages")
}

func TestIntegrationSubmitWarnsAndAFailureIsPrintedOnce(t *testing.T) {
	s := newUserSession(t)
	s.run(0, map[string]int{lateLimit: 0, "counted 3": 1}, s.flint, "submit", "-c", "flint.submit.vet=false", ".")
	s.run(0, map[string]int{lateLimit: 1, "flint: warning:": 1, "counted 3": 1}, s.flint, "submit", ".")
	binaries, err := filepath.Glob(s.cache + "/flint/build/*/mistaken")
	if err != nil || len(binaries) != 1 {
		t.Fatalf("built %q, %v", binaries, err)
	}

	// From now on vet cannot list packages. Its findings are kept, and without them the program runs all the same.
	s.env = append(s.env, "GOPACKAGESDRIVER=false")
	s.run(0, map[string]int{lateLimit: 1, "counted 0": 1}, s.flint, "submit", "--master", "local-cluster[1,1,256]", ".")
	proctest.Must(t, os.Remove(binaries[0]+".vet"))
	s.run(0, map[string]int{"runs unchecked": 1, "counted 3": 1}, s.flint, "submit", ".")

	once := map[string]int{"a bad row": 1, "running locally": 0}
	s.run(1, once, s.flint, "submit", "--master", "local-cluster[2,1,256]", binaries[0], "panic")
	s.run(1, once, binaries[0], "panic")
	s.run(0, map[string]int{"running locally": 1, "$MASTER names the cluster spark://127.0.0.1:1": 1, "counted 3": 1},
		"env", "-u", "FLINT_SUBMIT_CONF", "MASTER=spark://127.0.0.1:1", binaries[0])
}
