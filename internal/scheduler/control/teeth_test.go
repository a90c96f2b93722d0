//go:build integration

package control

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// The simulator must catch each of these rules when it is broken.
func TestIntegrationTheSimulatorHasTeeth(t *testing.T) {
	proctest.DependOnModule(t)
	for name, c := range map[string]struct{ file, rule, broken, complaint string }{
		"a rerun that differs is ignored":  {"dag/rollback.go", "if found <= sh.harmless {", "if true {", "mixed two runs"},
		"rows that are read twice may mix": {"dag/rollback.go", "|| j.readsTwice(changed))", ")", "mixed two runs"},
		"a broadcast's readers may mix":    {"dag/rollback.go", "if dep.Broadcast &&", "if false &&", "mixed two runs"},
		"a short plan is never made again": {"control/control.go", "c.stages.PlanAgain()", "", "never end|unplanned"},
		"blocks count every computing":     {"dag/accumulators.go", "if earlier == nil ||", "if true ||", "merged twice"},
		"stale blocks are kept":            {"dag/rollback.go", "d.dropStaleBlocks(tainted, readers)", "", "mixed two runs"},
		"a lost map is not redone":         {"dag/results.go", "d.tasks.Redo(st.ID, partition)", "", "never end"},
		"accumulators count every run":     {"dag/accumulators.go", "*counted = true", "", "merged twice"},
		"everyone may commit":              {"sched/commit.go", "return g.holder == a", "return true", "may both commit"},
		"a kill frees the slot":            {"sched/cluster.go", "len(e.attempts) < e.slots", "len(e.attempts)-e.dying < e.slots", "cores"},
		"dropped stages are kept":          {"dag/stages.go", "delete(d.stages, st.ID)", "", "still has"},
		"a retry does not wait":            {"sched/pauses.go", "if !at.After(s.log.Now()) {", "if true {", "before the end of its pause"},
		"a panic waits":                    {"sched/pauses.go", "if !failure.IsPanic() {", "if true {", "pauses for too long"},
		"any streak is blamed":             {"sched/exclusion.go", "b.evidence.blames(a.executor) ||", "true ||", "a healthy executor was barred"},
	} {
		t.Run(name, func(t *testing.T) {
			original, _ := filepath.Abs("../" + c.file)
			source, err := os.ReadFile(original)
			if err != nil || strings.Count(string(source), c.rule) != 1 {
				t.Fatalf("%s does not have %q once: %v", c.file, c.rule, err)
			}
			dir := t.TempDir()
			mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
			replace, _ := json.Marshal(map[string]map[string]string{"Replace": {original: mutant}})
			for path, content := range map[string]string{mutant: strings.Replace(string(source), c.rule, c.broken, 1), overlay: string(replace)} {
				if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			out, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", "^TestSimulator$").CombinedOutput()
			if err == nil || !regexp.MustCompile(c.complaint).Match(out) {
				t.Errorf("want a complaint with %q, got %v:\n%s", c.complaint, err, out)
			}
		})
	}
}
