package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/flint/flint/connector"
)

// connectTimeout ends an attempt to connect to a server that is frozen, or whose packets are dropped.
const connectTimeout = time.Minute

// connection is one session. While it has a transaction, every statement must go through that: when one of its own
// finds the connection broken, package sql closes it, which waits for the transaction for ever.
type connection struct {
	*sql.Conn
	dialect
	pool *sql.DB

	// needsUTF8 says that a PostgreSQL session has another encoding, which each transaction must change.
	needsUTF8 bool
	times     mysqlTimes
}

// querier is a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// connect opens a session, and waits for a database that is away. It is for tasks, which cannot repeat what they
// do with the session, since their rows come only once.
func (db Database) connect(ctx context.Context, settings connector.Settings) (c *connection, err error) {
	err = db.outlastOutage(ctx, settings, func() error {
		c, err = db.connectOnce(ctx)
		return err
	})
	return c, err
}

// withConnection calls f with a session, and again with a new one if the database goes away meanwhile.
// So f must be safe to repeat.
func (db Database) withConnection(ctx context.Context, settings connector.Settings, f func(*connection) error) error {
	return db.outlastOutage(ctx, settings, func() error {
		c, err := db.connectOnce(ctx)
		if err != nil {
			return err
		}
		defer c.close()
		return f(c)
	})
}

func (db Database) connectOnce(ctx context.Context) (*connection, error) {
	c := &connection{dialect: dialects[db.Driver]}
	if c.dialect == 0 {
		return nil, connector.Permanent(
			fmt.Errorf(`the driver is %.20q; it must be "pgx", "postgres", "mysql", "sqlite" or "sqlite3"`, db.Driver),
		)
	}
	var err error
	if db.Driver == "pgx" {
		c.pool, err = openPgx(db.Source)
	} else {
		c.pool, err = sql.Open(db.Driver, db.Source)
	}
	if err != nil {
		return nil, connector.Permanent(err)
	}
	if err := c.startSession(ctx, db.Source); err != nil {
		c.close()
		return nil, fmt.Errorf("connect to the database: %w", classify(err))
	}
	return c, nil
}

func (c *connection) startSession(ctx context.Context, source string) (err error) {
	dialing, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if c.Conn, err = c.pool.Conn(dialing); err != nil {
		return err
	}
	switch c.dialect {
	case postgres:
		return c.startPostgresSession(ctx, source)
	case mysql:
		return c.startMySQLSession(ctx, source)
	default:
		return c.startSQLiteSession(ctx)
	}
}

func (c *connection) close() {
	if c.Conn != nil {
		c.Close()
	}
	c.pool.Close()
}

// read calls f for queries whose results do not depend on how the server is set to print values.
func (c *connection) read(ctx context.Context, f func(querier) error) error {
	if c.dialect != postgres {
		return f(c)
	}
	tx, err := c.beginPostgres(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if _, err := tx.ExecContext(ctx, postgresOutputStyles); err != nil {
		return err
	}
	if err := f(tx); err != nil {
		return err
	}
	_ = tx.Commit() // all has been read, even if the connection has broken since
	return nil
}

// queryAll calls scan for each row of a query.
func queryAll(ctx context.Context, q querier, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	return scanAll(rows, scan)
}

// scanAll calls scan for each of the rows, and closes them.
func scanAll(rows *sql.Rows, scan func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
