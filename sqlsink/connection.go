package sqlsink

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
)

const (
	// connectTimeout ends an attempt to connect to a server that is frozen, or whose packets are dropped.
	connectTimeout = time.Minute
	// The pause between attempts to reach a database doubles from firstPause to longestPause.
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// connection is one session.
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
	err = outlastOutage(ctx, settings, func() error {
		c, err = db.connectOnce(ctx)
		return err
	})
	return c, err
}

// withConnection calls f with a session, and again with a new one if the database goes away meanwhile.
// So f must be safe to repeat.
func (db Database) withConnection(ctx context.Context, settings connector.Settings, f func(*connection) error) error {
	return outlastOutage(ctx, settings, func() error {
		c, err := db.connectOnce(ctx)
		if err != nil {
			return err
		}
		defer c.close()
		return f(c)
	})
}

// outlastOutage calls try until it no longer finds the database away, or flint.sql.outageTimeout has passed.
func outlastOutage(ctx context.Context, settings connector.Settings, try func() error) error {
	timeout := conf.SQLOutageTimeout.Get(conf.Trust(settings))
	var deadline time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if !isOutage(err) || ctx.Err() != nil {
			return err
		}
		if deadline.IsZero() { // the outage began now, however long the call had run
			deadline = time.Now().Add(timeout)
		}
		left := time.Until(deadline)
		if left <= 0 {
			return fmt.Errorf("%w (after waiting for %v, which %s sets)", err, timeout, conf.SQLOutageTimeout.Name())
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, while waiting after: %w", context.Cause(ctx), err)
		case <-time.After(min(pause/2+rand.N(pause/2), left)): // the jitter keeps tasks from returning all at once
		}
	}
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
