package executor

import (
	"bytes"
	"runtime/debug"
)

// InTask reports whether the calling goroutine is one on which a pool runs an attempt. It is slow.
func InTask() bool { return bytes.Contains(debug.Stack(), []byte("/internal/executor.(*Pool).run(")) }
