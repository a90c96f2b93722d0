package sqlsink

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/flint/flint/connector"
)

func (c *connection) startSQLiteSession(ctx context.Context) error {
	// SQLite has one writer at a time, so tasks take turns.
	_, err := c.ExecContext(ctx, "PRAGMA busy_timeout = 3600000")
	return err
}

// setSQLiteType follows SQLite's rule for a declared type's affinity. Only a column of text keeps a number's digits.
func (c *column) setSQLiteType() {
	declared := strings.ToUpper(c.typeName)
	has := func(part string) bool { return strings.Contains(declared, part) }
	c.kind = dynamicColumn
	if !has("INT") && (has("CHAR") || has("CLOB") || has("TEXT")) {
		c.kind = textColumn
	}
}

// writtenFiles has the SQLite file that each running task loads. Its key is the Done channel of the task's context,
// which a source's context shares although it has more values.
var writtenFiles sync.Map

// noteWriting lets the task's queries know of its load.
func (c *connection) noteWriting(task context.Context) error {
	file, err := c.lockingFile(task)
	if file != "" {
		writtenFiles.Store(task.Done(), file)
		context.AfterFunc(task, func() { writtenFiles.Delete(task.Done()) })
	}
	return err
}

// checkNotWriting refuses a query that would deadlock with the load that its rows go to.
func (c *connection) checkNotWriting(task context.Context) error {
	file, err := c.lockingFile(task)
	if written, _ := writtenFiles.Load(task.Done()); written == file {
		return connector.Permanent(fmt.Errorf(
			"the job reads %s while it writes there, and each would wait for the other; run PRAGMA journal_mode = WAL on it once",
			file,
		))
	}
	return err
}

// lockingFile returns the path of a SQLite database whose readers keep writers waiting, or else nothing.
func (c *connection) lockingFile(ctx context.Context) (file string, err error) {
	if c.dialect != sqlite {
		return "", nil
	}
	const query = `SELECT IIF(journal_mode = 'wal', '', file) FROM pragma_database_list, pragma_journal_mode WHERE name = 'main'`
	err = c.QueryRowContext(ctx, query).Scan(&file)
	return file, classify(err)
}
