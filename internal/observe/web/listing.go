package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	defaultPageSize = 100
	largestPageSize = 1000
)

// Listing describes a table that the server filters, sorts and pages. What to show is in the address, in
// parameters that begin with the ID:
//
//	tasks.state=failed  tasks.filter=some+words  tasks.sort=-rows-read  tasks.page=2  tasks.size=500
type Listing[T any] struct {
	ID      string
	Empty   string
	Columns []Column[T]
	// Sort is the order unless the address has another: a column's key, after a minus for the largest first.
	// Without one, the items keep the order in which they are given.
	Sort string
	// Size is the rows on a page unless the address has another. Zero means 100.
	Size int
	// State, if set, lets the reader choose the items in one state.
	State func(T) string
	// Words, if set, gives the text that a filter searches. Otherwise all of an item's cells are drawn for that.
	Words func(T) string
}

// Column is one of a Listing.
type Column[T any] struct {
	Name string
	Cell func(T) Cell
	// Number, if set, is what the column sorts by. Otherwise every item's cell is drawn to sort by it.
	Number func(T) float64
}

// ColumnKey returns what an address calls the column with a name.
func ColumnKey(name string) string { return strings.ReplaceAll(strings.ToLower(name), " ", "-") }

// View says which part of a listing a Table holds. The script draws the table's controls from it.
type View struct {
	ID             string
	Keys           []string // of the columns
	Sort           string
	Filter, State  string
	States         []StateCount // among the items that match the filter
	Total, Matches int
	Page, Pages    int // counted from 1
	Size           int
	Problem        string `json:",omitempty"` // with the address
}

// StateCount is how many items are in a state.
type StateCount struct {
	State string
	Count int
}

// Table returns the rows that the query asks for. It does not change items.
func (l Listing[T]) Table(query url.Values, items []T) *Table {
	view := l.view(query)
	view.Total = len(items)
	items = l.filter(view, items)
	l.sort(view, items)

	view.Matches = len(items)
	view.Pages = max(1, (len(items)+view.Size-1)/view.Size)
	view.Page = min(view.Page, view.Pages)
	first := (view.Page - 1) * view.Size

	table := &Table{Empty: l.Empty, View: view}
	for _, column := range l.Columns {
		table.Columns = append(table.Columns, column.Name)
	}
	for _, item := range items[first:min(first+view.Size, len(items))] {
		table.Add(l.row(item)...)
	}
	return table
}

func (l Listing[T]) row(item T) []Cell {
	cells := make([]Cell, len(l.Columns))
	for i, column := range l.Columns {
		cells[i] = column.Cell(item)
	}
	return cells
}

// view reads the address. A value that makes no sense gives way to the default, and the table says so.
func (l Listing[T]) view(query url.Values) *View {
	view := &View{ID: l.ID, Sort: l.Sort, Filter: query.Get(l.ID + ".filter")}
	if l.State != nil {
		view.State = strings.ToLower(query.Get(l.ID + ".state"))
	}
	for _, column := range l.Columns {
		view.Keys = append(view.Keys, ColumnKey(column.Name))
	}
	if asked := query.Get(l.ID + ".sort"); asked != "" {
		if slices.Contains(view.Keys, strings.TrimPrefix(asked, "-")) {
			view.Sort = asked
		} else {
			view.Problem = fmt.Sprintf("There is no column %.40q to sort by.", asked)
		}
	}
	positive := func(name string, otherwise int) int {
		text := query.Get(name)
		if n, err := strconv.Atoi(text); err == nil && n > 0 {
			return n
		}
		if text != "" {
			view.Problem = fmt.Sprintf("%s must be a whole number above zero, not %.40q.", name, text)
		}
		return otherwise
	}
	view.Page = positive(l.ID+".page", 1)
	view.Size = min(positive(l.ID+".size", cmp.Or(l.Size, defaultPageSize)), largestPageSize)
	return view
}

// filter returns a new slice of the items that have all of the filter's words and are in the chosen state.
func (l Listing[T]) filter(view *View, items []T) []T {
	words := strings.Fields(strings.ToLower(view.Filter))
	counts := map[string]int{}
	if view.State != "" {
		counts[view.State] = 0 // so that the choice is shown, and can be undone, when nothing is in that state
	}
	kept := make([]T, 0, len(items))
	for _, item := range items {
		if len(words) > 0 && !hasAll(strings.ToLower(l.text(item)), words) {
			continue
		}
		if l.State != nil {
			state := strings.ToLower(l.State(item))
			counts[state]++
			if view.State != "" && state != view.State {
				continue
			}
		}
		kept = append(kept, item)
	}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		view.States = append(view.States, StateCount{state, counts[state]})
	}
	return kept
}

func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func (l Listing[T]) text(item T) string {
	if l.Words != nil {
		return l.Words(item)
	}
	var text strings.Builder
	writeTexts(&text, l.row(item))
	return text.String()
}

func writeTexts(out *strings.Builder, cells []Cell) {
	for _, cell := range cells {
		out.WriteString(cell.Text + " " + cell.Detail + " ")
		if cell.Value != nil {
			out.WriteString(strings.ReplaceAll(cell.Text, ",", "") + " ") // "1234" finds 1,234
		}
		writeTexts(out, cell.More)
	}
}

// sortKey is an item's place in a column's order. Ties go by position, so rows keep still from one redraw to the next.
type sortKey struct {
	number   float64
	text     string
	position int
}

func (c Column[T]) key(item T) sortKey {
	if c.Number != nil {
		return sortKey{number: c.Number(item)}
	}
	cell := c.Cell(item)
	if number := cmp.Or(cell.Value, cell.Progress); number != nil {
		return sortKey{number: *number}
	}
	return sortKey{text: strings.ToLower(cell.Text)}
}

func (l Listing[T]) sort(view *View, items []T) {
	name, descending := strings.CutPrefix(view.Sort, "-")
	if name == "" {
		return
	}
	column := l.Columns[slices.Index(view.Keys, name)]
	keys := make([]sortKey, len(items))
	for i, item := range items {
		keys[i] = column.key(item)
		keys[i].position = i
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		order := cmp.Or(cmp.Compare(a.number, b.number), CompareNames(a.text, b.text))
		if descending {
			order = -order
		}
		return cmp.Or(order, a.position-b.position)
	})
	unsorted := slices.Clone(items)
	for i, key := range keys {
		items[i] = unsorted[key.position]
	}
}

// CompareNames orders texts as a person would: runs of digits compare as numbers, so "host-9" precedes "host-10".
func CompareNames(a, b string) int {
	for a != "" && b != "" {
		digitsA, digitsB := leadingDigits(a), leadingDigits(b)
		length := 1
		if digitsA > 0 && digitsB > 0 {
			if digitsA != digitsB {
				return digitsA - digitsB
			}
			length = digitsA
		}
		if order := strings.Compare(a[:length], b[:length]); order != 0 {
			return order
		}
		a, b = a[length:], b[length:]
	}
	return len(a) - len(b)
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}
