package web

import (
	"net/url"
	"slices"
)

// Table shows Empty if it has no rows. A row's first cell should name it: a live page follows rows by that.
type Table struct {
	Columns []string
	Rows    [][]Cell
	Empty   string
	View    *View `json:",omitempty"` // nil if the table is shown whole and as it is

	id string // set by Browsable
}

// NewTable returns a table with no rows.
func NewTable(empty string, columns ...string) *Table { return &Table{Columns: columns, Empty: empty} }

// Add adds a row.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// Browsable has Pages filter, sort and page the table as the address asks, and returns the table. The id is a
// word that is unique on the page. If there is a column named "State", the table can be filtered by it.
//
// It suits up to some thousands of rows. A Listing draws only the rows that are shown.
func (t *Table) Browsable(id string) *Table {
	t.id = id
	return t
}

// browse returns the part of a browsable table that the query asks for.
func (t *Table) browse(query url.Values) *Table {
	listing := Listing[[]Cell]{ID: t.id, Empty: t.Empty}
	for i, name := range t.Columns {
		listing.Columns = append(listing.Columns, Column[[]Cell]{Name: name, Cell: func(row []Cell) Cell { return row[i] }})
	}
	if i := slices.Index(t.Columns, "State"); i >= 0 {
		listing.State = func(row []Cell) string { return row[i].Text }
	}
	return listing.Table(query, t.Rows)
}
