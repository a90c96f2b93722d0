package flint

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
)

// origin is a call of an operator in the user's program.
type origin struct{ name, site string }

var module = reflect.TypeFor[origin]().PkgPath()

// isOwn reports whether a func is part of the API: in this package, a format or the SQL sink.
func isOwn(function string) bool {
	rest, ok := strings.CutPrefix(function, module)
	pkg, _, _ := strings.Cut(rest, ".")
	return ok && (pkg == "" || pkg == "/sqlsink" || pkg == "/internal/tabular" || strings.HasPrefix(pkg, "/format/") && !strings.HasSuffix(pkg, "_test"))
}

// called returns the origin of the named operator: the nearest caller outside the API.
func called(name string) origin {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		if f, more := frames.Next(); !more || !isOwn(f.Function) {
			return origin{name, fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)}
		}
	}
}

// blame puts an error down to the call. It returns nil for nil.
func (o origin) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("flint: %s at %s: %w", o.name, o.site, err)
}
