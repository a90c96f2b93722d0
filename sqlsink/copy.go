package sqlsink

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// copyChunk is about how many bytes go to the server at once.
const copyChunk = 64 << 10

// copyRows uses PostgreSQL's COPY, which is several times faster than INSERT, in tx, which c is in.
// c must be of the driver pgx.
func copyRows(ctx context.Context, c *connection, tx *sql.Tx, into string, rows encodedRows) error {
	return c.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn().PgConn()
		returned := false
		defer func() {
			// After a panic Raw closes the connection, which waits for tx. But tx cannot end while Raw is in this func.
			if !returned {
				go tx.Rollback() //nolint:errcheck // the panic says more
			}
		}()
		err := pipeToCopy(ctx, conn, "COPY "+into+" FROM STDIN", func(w io.Writer) error { return writeCopyText(w, rows) })
		returned = true
		return err
	})
}

// pipeToCopy calls write on this goroutine, which is the task's and so must compute the rows, while another sends them.
func pipeToCopy(ctx context.Context, conn *pgconn.PgConn, statement string, write func(io.Writer) error) (err error) {
	r, w := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		_, err := conn.CopyFrom(ctx, r, statement)
		r.Close()
		copied <- err
	}()
	err = errors.New("the task panicked") // unless write returns
	defer func() {
		w.CloseWithError(err)
		copyErr := <-copied
		if err == nil || errors.Is(err, io.ErrClosedPipe) { // the server's error says more than the pipe's
			err = cmp.Or(copyErr, err)
		}
	}()
	return write(w)
}

func writeCopyText(w io.Writer, rows encodedRows) error {
	var text []byte
	err := rows(func(row []driver.Value) error {
		for _, value := range row {
			text = append(appendCopyText(text, value), '\t')
		}
		text[len(text)-1] = '\n'
		if len(text) < copyChunk {
			return nil
		}
		_, err := w.Write(text)
		text = text[:0]
		return err
	})
	if err == nil && len(text) > 0 {
		_, err = w.Write(text)
	}
	return err
}

var escapeCopyText = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// appendCopyText appends the value's postgresText with COPY's escapes. The usual types take no allocation.
func appendCopyText(dst []byte, value driver.Value) []byte {
	switch v := value.(type) {
	case nil:
		return append(dst, `\N`...)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float64:
		return strconv.AppendFloat(dst, v, 'g', -1, 64)
	case bool:
		return strconv.AppendBool(dst, v)
	case []byte:
		return hex.AppendEncode(append(dst, `\\x`...), v)
	}
	return append(dst, escapeCopyText.Replace(postgresText(value))...)
}
