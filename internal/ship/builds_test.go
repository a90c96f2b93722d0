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
			within := func(name string, sections ...string) {
				for _, s := range sections {
					if at := symbols[name]; at != 0 && at >= symbols["runtime."+s] && at < symbols["runtime.e"+s] {
						return
					}
				}
				t.Errorf("%s lies outside %v", name, sections)
			}
			within("main.topLevel", "text")
			within("io.EOF", "data", "bss")
			within("type:*", "types")
			within("go:string.*", "rodata", "types")
			within("main..dict.typed[int]", "rodata", "types")
			for name := range symbols {
				if strings.Contains(name, "..dict.") || strings.HasPrefix(name, "go:itab.") || name == "go:func.*" && symbols["go:funcdesc"] == 0 || name == "go:funcdesc" {
					within(name, "rodata", "types")
				}
			}
		})
	}
}
