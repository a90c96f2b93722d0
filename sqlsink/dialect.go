package sqlsink

import (
	"strconv"
	"strings"
)

// tag is the key of the struct tags that name columns.
const tag = "db"

// dialect is a family of databases that share their SQL.
type dialect uint8

const (
	postgres dialect = iota + 1
	mysql            // and MariaDB
	sqlite
)

// dialects has the drivers that the package knows.
var dialects = map[string]dialect{"pgx": postgres, "postgres": postgres, "mysql": mysql, "sqlite": sqlite, "sqlite3": sqlite}

func (d dialect) quote(name string) string {
	mark := "`" // SQLite would take a missing column in double quotes for a string
	if d == postgres {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// quoteTable quotes a table's name, which may follow a schema's and a point.
func (d dialect) quoteTable(name string) string {
	if schema, table, found := strings.Cut(name, "."); found {
		return d.quote(schema) + "." + d.quote(table)
	}
	return d.quote(name)
}

// quoteList quotes names, and joins them with commas.
func (d dialect) quoteList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.quote(name)
	}
	return strings.Join(quoted, ", ")
}

// placeholder returns that of argument n, counting from 1.
func (d dialect) placeholder(n int) string {
	if d == postgres {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// tuple returns count placeholders in brackets, starting with that of argument first.
func (d dialect) tuple(first, count int) string {
	placeholders := make([]string, count)
	for i := range placeholders {
		placeholders[i] = d.placeholder(first + i)
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}
