package s3_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flint/flint"
	"github.com/flint/flint/format/csv"
	"github.com/flint/flint/internal/testing/faultproxy"
	"github.com/flint/flint/internal/testing/proctest"
)

// layout is the keys below some folder, and their contents. Its methods are the model.
type layout map[string]string

var (
	// These sort on both sides of the slash, or mean something to a URL, to XML or to a glob.
	plainNames = []string{"a", "a.b", "a0", "day=1", "a b+%2F", "é&<\x01", "[*]", "_hidden", "a_$folder$"}
	// oddNames has those that a path cannot hold as they are, with what a path has for them.
	oddNames = map[string]string{"": "∕", ".": "∕.", "..": "∕..", "∕": "∕∕"}
)

func randomLayout(random *rand.Rand, names []string) layout {
	l := layout{"z/z/always": "always\n"}
	var folders []string
	for range 2 + random.IntN(12) {
		key := names[random.IntN(len(names))]
		for depth := random.IntN(3); depth > 0; depth-- {
			key = names[random.IntN(len(names))] + "/" + key
		}
		if len(folders) > 0 && random.IntN(3) == 0 { // a marker, or a file with a folder's name
			key = folders[random.IntN(len(folders))] + []string{"", "", "/", "_$folder$"}[random.IntN(4)]
		}
		if end := strings.LastIndexByte(key, '/'); end >= 0 {
			folders = append(folders, key[:end])
		}
		l[key] = ""
		if key != "" && !strings.HasSuffix(key, "/") && random.IntN(3) > 0 {
			l[key] = strconv.Quote(key) + "\n"
		}
	}
	return l
}

func (l layout) isFolder(key string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(l)), func(other string) bool { return strings.HasPrefix(other, key+"/") })
}

func (l layout) isFile(key string) bool {
	isMarker := key == "" || strings.HasSuffix(key, "/") || strings.HasSuffix(key, "_$folder$") || l.isFolder(key)
	return l[key] != "" || !isMarker
}

func namesOf(key string) (names []string) {
	for name := range strings.SplitSeq(key, "/") {
		names = append(names, cmp.Or(oddNames[name], name))
	}
	return names
}

// tree returns the paths of all files and folders, with a slash after the folders'.
func (l layout) tree(root string) []string {
	paths := map[string]bool{root + "/": true}
	for key := range l {
		names := namesOf(key)
		for i := 1; i < len(names); i++ {
			paths[root+"/"+strings.Join(names[:i], "/")+"/"] = true
		}
		if l.isFile(key) {
			paths[root+"/"+strings.Join(names, "/")] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// rows returns each line, with its path, of the files that are not hidden and lie at least so deep.
func (l layout) rows(root string, depth int) (rows []string) {
	for key, content := range l {
		names := namesOf(key)
		if content != "" && len(names) >= depth && !slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name[:1], "_.") }) {
			rows = append(rows, root+"/"+strings.Join(names, "/")+" "+strings.TrimSpace(content))
		}
	}
	return slices.Sorted(slices.Values(rows))
}

func listingFaults(random *rand.Rand) func(faultproxy.Request) faultproxy.Fault {
	faults := []faultproxy.Fault{
		faultproxy.EmptyPage, faultproxy.EmptyPage, faultproxy.ShortPage, faultproxy.ShortPage, faultproxy.ShortPage,
		faultproxy.SlowDown, faultproxy.CutBody, faultproxy.ErrorIn200, faultproxy.EmptyIn200,
	}
	return func(faultproxy.Request) faultproxy.Fault {
		if i := random.IntN(2 * len(faults)); i < len(faults) {
			return faults[i]
		}
		return faultproxy.None
	}
}

func (r rig) recursiveContext() *flint.Context {
	r = r.with("retry.interval", "0", "retry.limit", "30")
	r.settings["spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive"] = "true"
	return r.context()
}

func (r rig) agreesWith(sc *flint.Context, root string, l layout) {
	r.Helper()
	infos, err := sc.Files().List(r.Context(), root+"/**")
	var tree []string
	for _, info := range infos {
		tree = append(tree, info.Path+map[bool]string{true: "/"}[info.IsDir])
	}
	if slices.Sort(tree); err != nil || !slices.Equal(tree, l.tree(root)) {
		r.Fatalf("%q\nis listed as %q, %v\nwant         %q", l, tree, err, l.tree(root))
	}
	for pattern, depth := range map[string]int{"": 1, "/**": 1, "/*": 1, "/*/*": 2, "/*/**": 2} {
		pairs, err := sc.TextFilesWithPath([]string{root + pattern}).Collect(r.Context())
		var rows []string
		for _, pair := range pairs {
			rows = append(rows, pair.Key+" "+pair.Value)
		}
		if slices.Sort(rows); err != nil || !slices.Equal(rows, l.rows(root, depth)) {
			r.Fatalf("%q\n%s gives %q, %v\nwant %q", l, pattern, rows, err, l.rows(root, depth))
		}
	}
}

var layouts = flag.Uint64("layouts", 15, "how many random layouts of keys to try")

func TestRandomLayoutsOfKeysAgreeWithAModel(t *testing.T) {
	store, r := newFlatStore(t, map[string]string{})
	sc := r.recursiveContext()
	names := slices.Concat(plainNames, slices.Sorted(maps.Keys(oddNames)))
	for seed := range *layouts {
		random := rand.New(rand.NewPCG(seed, 0))
		l, folder := randomLayout(random, names), fmt.Sprint("seed", seed)
		for key, content := range l {
			store.put(folder+"/"+key, content)
		}
		store.put(folder+"_$folder$", "")
		store.put(folder+"0", "a neighbour")
		r.Inject(listingFaults(random))
		r.agreesWith(sc, "s3://data/"+folder, l)

		proctest.Must(t, sc.Files().Remove(t.Context(), "s3://data/"+folder))
		if left := store.keys(); !slices.Equal(left, []string{folder + "0"}) {
			t.Fatalf("%q\nis removed, and leaves %q", l, left)
		}
		proctest.Must(t, sc.Files().Remove(t.Context(), "s3://data/"+folder+"0"))
	}
}

func TestEveryPartitionIsReadBesideItsMarker(t *testing.T) {
	const days = 365
	objects := map[string]string{"t": ""}
	for day := range days {
		objects[fmt.Sprint("t/day=", day)] = ""
		objects[fmt.Sprint("t/day=", day, "/part-00000.csv")] = "N\n1\n"
	}
	_, r := newFlatStore(t, objects)
	type row struct{ N, Day int }
	rows, err := csv.Read[row](r.context(), "s3://data/t").Collect(t.Context())
	seen := map[row]bool{}
	for _, got := range rows {
		seen[got] = true
	}
	if err != nil || len(rows) != days || len(seen) != days {
		t.Errorf("got %d rows of %d days: %v", len(rows), len(seen), err)
	}
}

func TestAnEmptyNameIsAFolderLikeAnyOther(t *testing.T) {
	store, r := newFlatStore(t, map[string]string{"t/a": "1", "t//b": "2"})
	sc := r.context()
	_, err := sc.TextFile("s3://data/t").Count(t.Context())
	refused(t, err, "s3://data/t/∕", "a folder lies inside")
	proctest.Must(t, sc.Files().Rename(t.Context(), "s3://data/t", "s3://data/u"))
	if got := store.keys(); !slices.Equal(got, []string{"u//b", "u/a"}) {
		t.Errorf("got %q", got)
	}
}

func TestAGlobAsksNothingAboutEachMatch(t *testing.T) {
	objects := map[string]string{}
	for i := range 50 {
		objects[fmt.Sprint("t/", i, ".txt")] = "x"
	}
	_, r := newFlatStore(t, objects)
	infos, err := r.context().Files().List(t.Context(), "s3://data/t/*.txt")
	if heads := len(r.Requests(faultproxy.Head)); err != nil || len(infos) != len(objects) || heads > 2 {
		t.Errorf("got %d files with %d HEADs: %v", len(infos), heads, err)
	}
}
