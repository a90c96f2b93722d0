package conf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProgramSaysWhyItDoesNotUseTheCluster(t *testing.T) {
	const cluster = "spark://master.invalid:7077"
	for name, c := range map[string]struct {
		variable, file, program string
		submitted               bool
		want                    string
	}{
		"the variable":            {variable: cluster, want: "although $MASTER names the cluster " + cluster + ": only flint submit reads that"},
		"the file":                {variable: "local", file: cluster, want: "spark-defaults.conf"},
		"the program's master":    {variable: cluster, program: "local[2]", want: "the program sets its own master"},
		"no cluster":              {},
		"another tool's variable": {variable: "node1"},
		"the file says local":     {variable: cluster, file: "local[2]"},
		"it is on a cluster":      {variable: cluster, program: cluster},
		"it was submitted":        {variable: cluster, submitted: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, text, program := t.TempDir(), "", Layer{}
			if c.file != "" {
				text = "spark.master " + c.file
			}
			if c.program != "" {
				program.Values = map[string]string{"spark.master": c.program}
			}
			if err := os.WriteFile(filepath.Join(dir, "spark-defaults.conf"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Setenv("FLINT_CONF_DIR", dir)
			t.Setenv("MASTER", c.variable)
			t.Setenv(SubmitVariable, "")
			if !c.submitted {
				_ = os.Unsetenv(SubmitVariable) // Setenv has it restored
			}
			s, err := New(program)
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(s.UnusedCluster(), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
