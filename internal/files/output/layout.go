package output

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// This file refuses a change that would leave a folder which no reader can take as one table.

func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// tableLogs are the folders in which other tools list the files that count, so that new ones would go unseen.
var tableLogs = map[string]string{
	"_delta_log":      "a Delta Lake table",
	".hoodie":         "an Apache Hudi table",
	"_spark_metadata": "the output of a Spark stream",
}

var formatEndings = []string{".parquet", ".csv", ".json"}

// endingOf returns the ending that says which format a file has, or nothing if its name does not say.
func endingOf(name string) string {
	for _, compressed := range []string{".gz", ".zst", ".bz2"} {
		name = strings.TrimSuffix(name, compressed)
	}
	ending := strings.Replace(strings.ToLower(path.Ext(name)), ".jsonl", ".json", 1)
	if !slices.Contains(formatEndings, ending) {
		return ""
	}
	return ending
}

func (c *changer) checkLayout() error {
	// A save to the table would commit in another journal, and so could replace the same rows at the same time.
	if !c.Append && c.layout.Ending != "" && strings.Contains(path.Base(c.within), "=") {
		return errors.New("it is one key=value folder of a table; save to the table's own folder, with format.FolderColumns")
	}
	info, err := c.journal.Files.Stat(c.journal.Folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return cause(err)
	case !info.IsDir():
		return errors.New("it is a file, and a save can change only a folder")
	}
	keys, sample, err := c.findPart(".")
	if err != nil {
		return err
	}
	err = c.compareLayout(keys, sample)
	if c.ReplaceInput { // which may change the layout of a whole folder
		c.newLayout = err != nil
		return c.checkRewritten()
	}
	return err
}

// compareLayout takes one of the folder's parts, if it has any, and the keys of the folders above that.
func (c *changer) compareLayout(keys []string, sample string) error {
	switch {
	case sample == "":
		return nil
	case !slices.Equal(keys, c.layout.Keys):
		return fmt.Errorf("its parts lie in folders by %q, as %q does, and this save's would by %q; "+
			"give format.FolderColumns the same columns, and tag their fields with those very names", keys, sample, c.layout.Keys)
	case endingOf(sample) != "" && c.layout.Ending != "" && endingOf(sample) != c.layout.Ending:
		return fmt.Errorf("it holds %q, and this save writes %s files", sample, c.layout.Ending)
	}
	return nil
}

func (c *changer) checkRewritten() error {
	for name := range c.read {
		if base := path.Base(name); isHidden(base) || !c.isPart(base) && endingOf(base) == "" {
			return fmt.Errorf("the job reads %q, which is no part, so it is not rewritten", name)
		}
	}
	return nil
}

// findPart returns the first file below a subfolder, if it has any, and the keys of the folders on the way there.
func (c *changer) findPart(folder string) (keys []string, name string, err error) {
	entries, err := c.list(folder)
	if err != nil {
		return nil, "", cause(err)
	}
	for _, entry := range entries {
		if kind, isLog := tableLogs[entry.Name()]; isLog {
			return nil, "", fmt.Errorf("it is %s, whose readers would not see the new files", kind)
		}
		if entry.IsDir() && !isHidden(entry.Name()) && !isColumnFolder(entry) {
			return nil, "", fmt.Errorf("it holds the folder %q, which is not named key=value", path.Join(folder, entry.Name()))
		}
	}
	for _, entry := range entries {
		if !isColumnFolder(entry) {
			continue
		}
		if keys, name, err = c.findPart(path.Join(folder, entry.Name())); name != "" || err != nil {
			key, _, _ := strings.Cut(entry.Name(), "=")
			return append([]string{key}, keys...), name, err
		}
	}
	for _, entry := range entries {
		if !entry.IsDir() && !isHidden(entry.Name()) && !isMarker(entry) {
			return nil, path.Join(folder, entry.Name()), nil
		}
	}
	return nil, "", nil
}
