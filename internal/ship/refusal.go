package ship

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/flint/flint/internal/ship/layout"
)

// A Refusal says why a value cannot travel, and what to do instead.
type Refusal struct {
	// Func names the outermost func that holds the value, and File and Line say where it is
	// written. All are empty if no func does.
	Func string
	File string
	Line int
	// Path leads from that func to the value. Compiled code keeps no names for captured
	// variables, so it starts with the variable's type: (*main.job).settings.done.
	Path string
	// Type is the value's type. It is empty if it is Func itself that cannot be read.
	Type   string
	Reason string
}

func (r *Refusal) Error() string {
	subject := "the value holds"
	if r.Func != "" {
		subject = describeFunc(layout.Position{Name: r.Func, File: r.File, Line: r.Line})
		if r.Type == "" {
			return fmt.Sprintf("%s: %s", subject, r.Reason)
		}
		subject += " captures"
	}
	if r.Path == "("+r.Type+")" {
		return fmt.Sprintf("%s a %s: %s", subject, r.Type, r.Reason)
	}
	return fmt.Sprintf("%s a %s in %s: %s", subject, r.Type, r.Path, r.Reason)
}

func describeFunc(p layout.Position) string {
	if p.File == "" {
		return "func " + path.Base(p.Name)
	}
	return fmt.Sprintf("func at %s:%d", path.Base(p.File), p.Line)
}

// A cause says what is wrong, and then what to do.
type cause string

const (
	causeChannel       cause = "a channel cannot be sent to a task; make it inside MapPartitions, or return results with an action"
	causeContext       cause = "a context cannot be sent to a task; use the TaskContext's Context inside MapPartitions"
	causeCopiedBuilder cause = "this strings.Builder was copied by value; capture its String instead"
	causeDatabase      cause = "a database connection cannot be sent to a task; open it inside MapPartitions"
	causeDriverOnly    cause = "it works on the driver only, or in the one task that was given it; collect or broadcast the data first, or use a join"
	causeErased        cause = "this pointer's type is a type parameter, so Flint cannot tell what it points to; pass the value through flint.Bind, or wrap the pointer in a struct"
	causeError         cause = "a copy of an error made at run time would not match it in errors.Is; declare it as a package-level variable, or make it inside the func"
	causeFile          cause = "an open file or socket cannot be sent to a task; open it inside MapPartitions"
	causeHandle        cause = "a copy of a unique.Handle would not equal it; capture its Value and call unique.Make inside the func"
	causeHeader        cause = "it keeps an address and a length apart, so its elements cannot be copied; capture a string or a slice"
	causeLocked        cause = "a locked mutex would stay locked in the task; unlock it first"
	causeOverlap       cause = "its memory is also captured as another type, by way of package unsafe; capture a copy"
	causePull          cause = "a running iter.Pull cannot be sent to a task; capture the sequence and pull from it inside the func"
	causeReflectType   cause = "a type made by package reflect exists in this process only; make it inside the func"
	causeRuntime       cause = "it belongs to this process; make it inside MapPartitions"
	causeSeed          cause = "a maphash.Seed hashes differently in each process; use a hash that does not, such as hash/fnv"
	causeSyncMap       cause = "a sync.Map that has been used hashes differently in each process; capture a plain map"
	causeTimer         cause = "a timer cannot be sent to a task; start it inside MapPartitions"
	causeUnsafePointer cause = "what an unsafe.Pointer points to is not known; use a typed pointer, or make it inside MapPartitions"
	causeWaiting       cause = "the goroutines that it waits for stay in this process; make it inside MapPartitions"
)

func refuse(s slot, c cause) *Refusal { return newRefusal(withoutInternals(pathTo(s)), c) }

// refuseDriverOnly names what the user holds: the pointer to the marked struct s, or the handle
// that consists of that pointer.
func refuseDriverOnly(_ *walker, s slot) *Refusal {
	p := pathTo(s)
	if last := p[len(p)-1]; last.soleField && last.typ.Kind() == reflect.Pointer && last.privateTo == s.typ.PkgPath() {
		p = p[:len(p)-1]
	}
	return newRefusal(p, causeDriverOnly)
}

// refuseFunc reports that the closure in s, which is written at pos, cannot be read.
func refuseFunc(s slot, pos layout.Position, err error) *Refusal {
	const advice = "give a top-level func its state with flint.Bind"
	reason := fmt.Sprintf("what it captures is not known, as %v; %s", err, advice)
	if strings.HasPrefix(pos.Name, "reflect.") {
		return refuse(s, "a func made by package reflect exists in this process only; make it inside the func")
	}
	p := pathTo(s)
	if !slices.ContainsFunc(p, segment.isCapture) {
		return &Refusal{Func: pos.Name, File: pos.File, Line: pos.Line, Reason: reason}
	}
	return newRefusal(p, cause("that is the "+describeFunc(pos)+", and "+reason))
}

func newRefusal(p []segment, c cause) *Refusal {
	r := &Refusal{Type: typeName(p[len(p)-1].typ), Reason: string(c)}
	if first := slices.IndexFunc(p, segment.isCapture); first >= 0 {
		p = p[first:]
		pos := layout.PositionOf(p[0].capturedBy)
		r.Func, r.File, r.Line = pos.Name, pos.File, pos.Line
	}
	r.Path = formatPath(p)
	return r
}
