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

var ownFuncs = reflect.TypeFor[origin]().PkgPath() + "."

// called returns the origin of the named operator: the nearest caller outside this package.
func called(name string) origin {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		if f, more := frames.Next(); !more || !strings.HasPrefix(f.Function, ownFuncs) {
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
