package web

// Page is what assets/flint.js draws in the browser. The script treats every string as text, never as markup.
type Page struct {
	Title, Subtitle string
	Owner           Cell // the application or daemon
	// Identity tells one owner from the next at the same address. An open page says when it has changed.
	Identity string `json:",omitempty"`
	Nav      []Cell
	Live     bool   // it is fetched again every second
	Actions  []Cell `json:",omitempty"` // buttons and links beside the title
	Sections []Section
}

// Section is a titled part of a page, with any of these contents. A link can lead to it: its fragment is the ID of
// its table, or else its title in lower case with hyphens.
type Section struct {
	Title, Note string    `json:",omitempty"`
	Partial     string    `json:",omitempty"` // says what is missing from the data shown, and stands out
	Alert       string    `json:",omitempty"` // an error, with its line breaks
	Facts       []Fact    `json:",omitempty"`
	Findings    []Finding `json:",omitempty"`
	Graph       []Node    `json:",omitempty"`
	Timeline    *Timeline `json:",omitempty"`
	Bars        []Cell    `json:",omitempty"` // of the height Value
	Table       *Table    `json:",omitempty"`
	Folds       []Fold    `json:",omitempty"`
	Links       []Cell    `json:",omitempty"` // where to go next
}

// Fact is a labelled value.
type Fact struct {
	Label string
	Cell
}

// Finding is a diagnosis.
type Finding struct {
	Headline      Cell
	Evidence, Fix string
}

// Node is a box of a graph. Its parents come before it.
type Node struct {
	ID           int
	Parents      []int
	Title, Badge Cell
	Lines        []Cell
}

// Timeline is lanes of spans, in groups.
type Timeline struct {
	Ticks  []string // evenly from its start to its end
	Groups []LaneGroup
}

// LaneGroup is an executor's slots.
type LaneGroup struct {
	Label string
	Lanes [][]Span
}

// Span is part of a lane, which runs from 0 to 1.
type Span struct {
	From, To float32
	Tone     Tone
	Hint     string
}

// Fold is long text under a line that opens it.
type Fold struct {
	Summary, Text string
	Links         []Cell `json:",omitempty"` // shown above the text
}
