package conf

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/testing/promise"
)

var update = flag.Bool("update", false, "write docs/settings.md again")

const referencePath = "../../../docs/settings.md"

const referenceIntro = `<!-- Generated from the declarations in internal/base/conf. Run "make docs" after changing one. -->

# Settings

You can set a key in code or when you submit the program. If you do both, the value in code is used.

    flint.NewConf().Set("spark.default.parallelism", "64")
    flint submit --conf spark.default.parallelism=64 ./program

Keys that start with 'spark.' have the names and units that they have in Spark. The others start with 'flint.'.
A bad value stops the program before any task runs. An unknown key gets a warning that suggests the most similar known key.
A key that ends in 'NAME' stands for a family of keys, in which you choose that part.

| Type | Syntax |
|---|---|
| size | A whole number and 'b', 'k', 'm', 'g', 't' or 'p', in powers of 1024: '1536m', '2gb'. |
| duration | A whole number and 'us', 'ms', 's', 'm' or 'min', 'h' or 'd': '1500ms', '2min'. |
| boolean | 'true' or 'false'. |
| list | Items separated by commas. |

Letter case does not matter in a suffix, in a boolean, or in a value that is one of a list of words.
A size or duration without a suffix is in the unit that the Type column below shows in brackets.

## Keys

| Key | Type | Default | Meaning |
|---|---|---|---|
`

// reference renders the page. Spark's keys come first.
func reference() string {
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(referenceIntro, "'", "`"))
	for _, prefix := range []string{"spark.", "flint."} {
		for _, name := range slices.Sorted(maps.Keys(declared)) {
			if d := declared[name]; d.name == name && strings.HasPrefix(name, prefix) {
				page.WriteString(referenceRow(d))
			}
		}
	}
	return page.String()
}

func referenceRow(d *declaration) string {
	meaning := []string{d.help}
	for _, alias := range d.aliases {
		meaning = append(meaning, "Also "+code(alias)+".")
	}
	cells := []string{code(d.name), strings.Join(slices.Concat([]string{d.kind}, d.limits), ", "), d.defaultDoc, strings.Join(meaning, " ")}
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return fmt.Sprintf("| %s |\n", strings.Join(cells, " | "))
}

func TestReferencePage(t *testing.T) {
	if *update {
		if err := os.WriteFile(referencePath, []byte(reference()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	if string(page) != reference() {
		t.Error("docs/settings.md does not match the declarations; run make docs")
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	for _, d := range declared {
		if d.help == "" || !strings.Contains(reference(), referenceRow(d)) {
			t.Errorf("%s needs a line of help, and a name that starts with spark. or flint.", d.name)
		}
	}
}

func TestPromisedSettings(t *testing.T) {
	var offered []string
	for name, d := range declared {
		offered = append(offered, name+": "+d.kind)
	}
	promise.Keep(t, "testdata/settings.txt", offered)
}
