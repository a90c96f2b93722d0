package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flint/flint/internal/base/human"
)

// Cell is a piece of text. One with a Value is a number, and sorts by that.
type Cell struct {
	Text string
	Hint string `json:",omitempty"`
	// Link is a web address, or a path from the site's root. The script puts a proxy's prefix before a path.
	Link     string   `json:",omitempty"`
	Tone     Tone     `json:",omitempty"` // makes it a badge
	Ongoing  bool     `json:",omitempty"` // a state that a page no longer asserts once its server has gone
	Value    *float64 `json:",omitempty"`
	Progress *float64 `json:",omitempty"` // from 0 to 1
	Action   *Action  `json:",omitempty"` // makes it a button
	Fold     *Fold    `json:",omitempty"` // takes the place of Text, which still serves to sort and filter
	Detail   string   `json:",omitempty"` // a second, fainter line
	More     []Cell   `json:",omitempty"`
}

// Action is what a button does. The page asks Question first, and shows the server's answer if that is an error.
// The button is dead while the server does not answer, and Site refuses a request that another site's page makes.
type Action struct {
	Question string
	Path     string // where to POST, from the site's root
}

// Tone is a colour with a meaning.
type Tone string

// The tones.
const (
	Good  Tone = "good"
	Busy  Tone = "busy"
	Bad   Tone = "bad"
	Wary  Tone = "wary"
	Quiet Tone = "quiet"
)

// stateTones gives a state the same colour on every page. Any other state, such as "unknown", is Quiet.
var stateTones = map[string]Tone{
	"succeeded": Good, "finished": Good, "complete": Good, "alive": Good,
	"running": Busy, "active": Busy,
	"failed": Bad, "lost": Bad, "unreachable": Bad, "damaged": Bad,
	"cancelled": Wary, "killed": Wary, "waiting": Wary, "starting": Wary, "restarting": Wary,
	"draining": Wary, "excluded": Wary, "incomplete": Wary,
}

var ongoingStates = []string{"running", "active", "alive", "pending", "waiting", "starting", "restarting", "draining"}

// State returns a badge with the name of a state, in lower case and in that state's colour.
func State[S ~string](state S) Cell {
	name := strings.ToLower(string(state))
	return Cell{Text: name, Tone: cmp.Or(stateTones[name], Quiet), Ongoing: slices.Contains(ongoingStates, name)}
}

// Text returns a plain cell.
func Text(text string) Cell { return Cell{Text: text} }

// Link returns a cell that leads to a path, which is formatted with args.
func Link(text, path string, args ...any) Cell {
	return Cell{Text: text, Link: fmt.Sprintf(path, args...)}
}

// Button returns a cell that asks question and then posts to a path, which is formatted with args.
func Button(label, question, path string, args ...any) Cell {
	return Cell{Text: label, Action: &Action{Question: question, Path: fmt.Sprintf(path, args...)}}
}

// Count returns a cell that shows n.
func Count[N int | int64](n N) Cell { return Cell{Text: human.Count(n), Value: new(float64(n))} }

// Bytes returns a cell that shows a size. Zero is a dash, so that the eye finds the others.
func Bytes(n int64) Cell {
	if n == 0 {
		return Cell{Text: "–", Value: new(0.0)}
	}
	return Cell{Text: human.Bytes(n), Value: new(float64(n))}
}

// Duration returns a cell that shows d.
func Duration(d time.Duration) Cell { return Cell{Text: human.Duration(d), Value: new(d.Seconds())} }

// Time returns a cell that shows t in the server's zone.
func Time(t time.Time) Cell {
	if t.IsZero() {
		return Text("–")
	}
	return Cell{Text: t.Local().Format(time.DateTime), Hint: t.Local().Format(time.RFC3339Nano)}
}

// Share returns a cell with a bar. It sorts by the bar's length.
func Share(part, whole int64, text string) Cell {
	return Cell{Text: text, Progress: new(min(1, float64(part)/float64(max(whole, 1))))}
}
