//go:build integration

package ship

import (
	"debug/macho"
	"runtime"
	"strings"
	"testing"
)

func TestIntegrationShapesInEveryBuild(t *testing.T) {
	builds := map[string]build{
		"stripped":    {flags: []string{"-ldflags=-s -w"}},
		"pie":         {flags: []string{"-buildmode=pie"}},
		"trimpath":    {flags: []string{"-trimpath"}},
		"race":        {flags: []string{"-race"}},
		"cover":       {flags: []string{"-cover"}},
		"unoptimised": {flags: []string{"-gcflags=all=-N -l"}},
		"next Go":     {env: []string{"GOTOOLCHAIN=go1.27.3"}},
	}
	if runtime.GOOS == "linux" {
		builds["external linker"] = build{flags: []string{"-buildmode=pie", "-ldflags=-linkmode=external"}}
		builds["arm64"] = build{env: []string{"GOARCH=arm64", "CGO_ENABLED=0"}, launcher: []string{"qemu-aarch64"}}
	}
	for name, b := range builds {
		t.Run(name, b.tryShapes)
	}
}

// A Mach-O file cannot be run here, so this checks what package image assumes about one: that
// all which travels by address lies between the linker's marks.
func TestIntegrationMachOKeepsConstantsBetweenItsMarks(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			f, err := macho.Open(build{env: []string{"GOOS=darwin", "GOARCH=" + arch, "CGO_ENABLED=0"}}.compile(t))
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			symbols := map[string]uint64{}
			for _, s := range f.Symtab.Syms {
				symbols[strings.TrimPrefix(s.Name, "_")] = s.Value
			}
			mark := func(name string) uint64 {
				at, ok := symbols["runtime."+name]
				if !ok {
					t.Errorf("there is no runtime.%s", name)
				}
				return at
			}
			start, end := min(mark("text"), mark("rodata")), min(mark("data"), mark("noptrdata"))
			dictionaries := 0
			for name, at := range symbols {
				isDictionary := strings.Contains(name, "..dict.")
				isConstant := isDictionary || strings.HasPrefix(name, "go:func") || name == "go:string.*" || name == "type:*"
				isVariable := name == "main.shared" || name == "main.table" || name == "main.errPlain" || name == "io.EOF"
				if among := at >= start && at < end; isConstant && !among || isVariable && among {
					t.Errorf("%s is at %#x, and the constants run from %#x to %#x", name, at, start, end)
				}
				if isDictionary {
					dictionaries++
				}
			}
			if dictionaries == 0 {
				t.Error("no dictionary was found")
			}
		})
	}
}
