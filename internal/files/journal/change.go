package journal

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// Change is what one save does to a folder. Its names are relative to that folder.
type Change struct {
	Add    []Part
	Remove []string
	Staged string // the folder that holds the new parts, unless they are uploads
	Load   string // the file that records the load, if the change has an id
}

// Part is a file that is ready to appear.
type Part struct {
	Name   string
	Ticket string // its name in the staged folder, or what completes its upload
}

// StagedFolder holds the staged folders of all changes.
const StagedFolder = Name + "/staged"

// LoadRecord returns the value of Change.Load for a load.
func LoadRecord(id, fingerprint string) string {
	return path.Join(Name, "loads", HashOf(id), fingerprint)
}

// An entry is text, so that a person can see what a save was doing. Each line after the header has a verb and quoted
// arguments. It is not JSON, because a folder's name need not be UTF-8.
const (
	header  = "flint journal 1"
	trailer = "end"
)

func (c Change) marshal() []byte {
	var text bytes.Buffer
	fmt.Fprintln(&text, header)
	if c.Staged != "" {
		fmt.Fprintf(&text, "staged %q\n", c.Staged)
	}
	for _, part := range c.Add {
		fmt.Fprintf(&text, "add %q %q\n", part.Name, part.Ticket)
	}
	for _, name := range c.Remove {
		fmt.Fprintf(&text, "remove %q\n", name)
	}
	if c.Load != "" {
		fmt.Fprintf(&text, "load %q\n", c.Load)
	}
	fmt.Fprintln(&text, trailer)
	return text.Bytes()
}

func parse(text string) (Change, error) {
	body, known := strings.CutPrefix(text, header+"\n")
	body, whole := strings.CutSuffix(body, trailer+"\n")
	if !known || !whole {
		return Change{}, errors.New("its entry is damaged, or from a newer Flint")
	}
	var c Change
	for line := range strings.Lines(body) {
		if !c.parseLine(strings.TrimSuffix(line, "\n")) {
			return Change{}, fmt.Errorf("its entry is damaged at the line %.200q", line)
		}
	}
	return c, nil
}

func (c *Change) parseLine(line string) bool {
	verb, arguments, _ := strings.Cut(line, " ")
	quoted, _ := strconv.QuotedPrefix(arguments) // Unquote refuses the empty text that comes with an error
	name, err := strconv.Unquote(quoted)
	if err != nil || !isWithin(name) {
		return false
	}
	switch verb {
	case "staged":
		c.Staged = name
		return path.Dir(name) == StagedFolder
	case "add":
		ticket, err := strconv.Unquote(strings.TrimSpace(arguments[len(quoted):]))
		c.Add = append(c.Add, Part{Name: name, Ticket: ticket})
		return err == nil && (c.Staged == "" || isWithin(ticket))
	case "remove":
		c.Remove = append(c.Remove, name)
	case "load":
		c.Load = name
	default:
		return false
	}
	return true
}

// isWithin keeps a reader, which carries out what an entry says, from touching anything outside the folder.
func isWithin(name string) bool { return filepath.IsLocal(name) && path.Clean(name) != "." }
