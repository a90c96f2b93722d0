// Package preview lays records of any type out as a table for people to read.
package preview

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Table returns the text of a table with a line for each row. The rows have type t, and are addressable.
// more says that they are only the first of many.
func Table(t reflect.Type, rows []reflect.Value, more bool) string {
	columns := columnsOf(t)
	lines, widths := make([][]string, 1+len(rows)), make([]int, len(columns))
	for i, c := range columns {
		lines[0] = append(lines[0], c.name)
		for r, row := range rows {
			lines[1+r] = append(lines[1+r], c.cell(row))
		}
		for _, line := range lines {
			widths[i] = max(widths[i], displayWidth(line[i]))
		}
	}

	var text strings.Builder
	writeRule(&text, widths)
	writeLine(&text, columns, widths, lines[0])
	writeRule(&text, widths)
	for _, line := range lines[1:] {
		writeLine(&text, columns, widths, line)
	}
	writeRule(&text, widths)
	switch {
	case more && len(rows) == 1:
		text.WriteString("only showing the first row\n")
	case more:
		fmt.Fprintf(&text, "only showing the first %d rows\n", len(rows))
	}
	return text.String()
}

func writeRule(text *strings.Builder, widths []int) {
	for _, w := range widths {
		text.WriteString("+" + strings.Repeat("-", w+2))
	}
	text.WriteString("+\n")
}

func writeLine(text *strings.Builder, columns []column, widths []int, cells []string) {
	for i, cell := range cells {
		padding := strings.Repeat(" ", widths[i]-displayWidth(cell))
		if columns[i].isNumber {
			text.WriteString("| " + padding + cell + " ")
		} else {
			text.WriteString("| " + cell + padding + " ")
		}
	}
	text.WriteString("|\n")
}

// displayWidth returns how many columns of a terminal the text takes.
func displayWidth(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me): // an accent, which lies on the character before
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
