package executor

import (
	"bytes"
	"path"
	"reflect"
	"runtime/debug"
)

// InTask reports whether the calling goroutine is one on which a pool runs an attempt, or the engine a call
// of MapConcurrent. It is slow.
func InTask() bool {
	stack, pool := debug.Stack(), reflect.TypeFor[Pool]().PkgPath()
	return bytes.Contains(stack, []byte(pool+".(*Pool).run(")) ||
		bytes.Contains(stack, []byte(path.Dir(pool)+"/engine.(*window).run("))
}
