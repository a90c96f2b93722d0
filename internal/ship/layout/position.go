package layout

import (
	"reflect"
	"runtime"
	"strings"
)

// A Position says where a func was written.
type Position struct {
	Name string // the linker's name for it
	File string // empty if unknown
	Line int
}

// PositionOf describes the func whose code starts at pc. A method value has no source of its
// own, so it is placed where it is made, if that is one line.
func PositionOf(pc uintptr) Position {
	frame := outermostFrame(pc)
	if method, ok := strings.CutSuffix(frame.Function, "-fm"); ok {
		p := onlyMention(pc)
		p.Name = method
		return p
	}
	p := Position{Name: frame.Function, File: frame.File, Line: frame.Line}
	// The first instruction of a small func belongs to its body. The runtime knows the line of
	// the func keyword, but does not export it.
	if start := reflect.ValueOf(frame).FieldByName("startLine"); start.CanInt() {
		p.Line = int(start.Int())
	}
	return p
}

// outermostFrame looks past any calls that were inlined at pc.
func outermostFrame(pc uintptr) runtime.Frame {
	// Frames yields an inlined call's parents only when another address follows.
	frames := runtime.CallersFrames([]uintptr{pc + 1, 0})
	for {
		if frame, more := frames.Next(); frame.Func != nil || !more {
			return frame
		}
	}
}

func onlyMention(pc uintptr) Position {
	a, err := trusted()
	if err != nil {
		return Position{}
	}
	var only Position
	for _, ref := range a.references {
		if ref.target != pc {
			continue
		}
		frame, _ := runtime.CallersFrames([]uintptr{ref.at + 1}).Next()
		here := Position{File: frame.File, Line: frame.Line}
		if only.File != "" && here != only {
			return Position{}
		}
		only = here
	}
	return only
}
