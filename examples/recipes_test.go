package examples

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/proctest"
)

// recipe is a program of the manual, with the transcript that is shown below it.
type recipe struct{ name, code, transcript string }

func readRecipes(t *testing.T) (recipes []recipe) {
	page, err := os.ReadFile("../docs/recipes.md")
	proctest.Must(t, err)
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```\n\n```console\n(.*?)```")
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		found := blocks.FindStringSubmatch(section)
		if found == nil {
			t.Fatalf("%q lacks a program or a transcript", title)
		}
		recipes = append(recipes, recipe{name: strings.ReplaceAll(title, " ", "_"), code: found[1], transcript: found[2]})
	}
	if len(recipes) == 0 {
		t.Fatal("no recipe was found")
	}
	return recipes
}

// buildRecipes returns the folder of the programs. An overlay shows them to the compiler as packages of this module.
func buildRecipes(t *testing.T, recipes []recipe) string {
	dir := t.TempDir()
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	args := []string{"build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir}
	for _, r := range recipes {
		source := filepath.Join(dir, r.name+".go")
		proctest.Must(t, os.WriteFile(source, []byte(r.code), 0o600))
		overlay.Replace[filepath.Join(r.name, "main.go")] = source
		args = append(args, "./"+r.name)
	}
	encoded, err := json.Marshal(overlay)
	proctest.Must(t, err)
	proctest.Must(t, os.WriteFile(filepath.Join(dir, "overlay.json"), encoded, 0o600))
	proctest.DependOnModule(t)
	if output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

func serveCountries(w http.ResponseWriter, r *http.Request) {
	switch r.FormValue("user") {
	case "ann":
		_, _ = io.WriteString(w, `{"country": "NZ"}`)
	case "bo & co":
		http.NotFound(w, r)
	default:
		http.Error(w, "the name was garbled", http.StatusBadRequest)
	}
}

// shell plays transcripts in one folder, so a recipe finds the tables of those before it.
type shell struct{ master, programs, dir, service string }

func (s shell) play(t *testing.T, r recipe) {
	hasRun := false
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(r.transcript, -1)[1:] {
		command, shown, _ := strings.Cut(step, "\n")
		file, isCat := strings.CutPrefix(command, "cat ")
		var got string
		switch {
		case isCat && !hasRun: // an input
			proctest.Must(t, os.WriteFile(filepath.Join(s.dir, file), []byte(shown), 0o600))
			continue
		case isCat:
			text, err := os.ReadFile(filepath.Join(s.dir, file))
			proctest.Must(t, err)
			got = string(text)
		default:
			got, hasRun = s.run(t, r.name, strings.TrimPrefix(command, "go run .")), true
		}
		if got != shown {
			t.Errorf("%s on %s: %s prints\n%sand the manual shows\n%s", r.name, s.master, command, got, shown)
		}
	}
}

func (s shell) run(t *testing.T, program, args string) string {
	submit := []string{"submit", "--master", s.master, "--conf", "spark.log.level=ERROR", filepath.Join(s.programs, program)}
	submit = append(submit, strings.Fields(strings.ReplaceAll(args, "$SERVICE", s.service))...)
	cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "flint"), submit...)
	cmd.Dir = s.dir
	return proctest.Start(t, cmd).Ends(0)
}

func TestRecipesPrintWhatTheManualShows(t *testing.T) {
	recipes := readRecipes(t)
	programs := buildRecipes(t, recipes)
	service := httptest.NewServer(http.HandlerFunc(serveCountries))
	defer service.Close()
	for _, master := range []string{"local[*]", "local-cluster[2,1,1024]"} {
		s := shell{master: master, programs: programs, dir: t.TempDir(), service: service.URL}
		for _, r := range recipes {
			s.play(t, r)
		}
	}
}
