package sqlsink

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
)

const (
	// The pause between attempts to reach a database doubles from firstPause to longestPause.
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
	// warnAfter is how long an outage lasts before the user is told why the job stands still.
	warnAfter = 2 * time.Second
)

// warned has each Database whose present outage this process has logged, since all its tasks meet the same one.
var warned sync.Map

// outlastOutage calls try until it no longer finds the database away, or flint.sql.outageTimeout has passed.
func (db Database) outlastOutage(ctx context.Context, settings connector.Settings, try func() error) error {
	s := conf.Trust(settings)
	timeout := conf.SQLOutageTimeout.Get(s)
	var began time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if ctx.Err() != nil {
			return err
		}
		if !isOutage(err) {
			warned.Delete(db)
			return err
		}
		if began.IsZero() { // the outage began now, however long the call had run
			began = time.Now()
		}
		waited := time.Since(began)
		if waited >= timeout {
			return fmt.Errorf("%w (after waiting for %v, which %s sets)", db.nameOutage(ctx, err), timeout, conf.SQLOutageTimeout.Name())
		}
		if waited >= warnAfter && s.LogLevel() <= slog.LevelWarn {
			db.warnOnce(timeout, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, while waiting after: %w", context.Cause(ctx), err)
		case <-time.After(min(pause/2+rand.N(pause/2), timeout-waited)): // the jitter keeps tasks from returning all at once
		}
	}
}

func (db Database) warnOnce(timeout time.Duration, err error) {
	if _, already := warned.LoadOrStore(db, true); !already {
		slog.Warn("flint: "+db.describe()+" is unavailable, and is being waited for", conf.SQLOutageTimeout.Name(), timeout, "error", err)
	}
}

// nameOutage adds the database's address to the error of an outage, for which drivers say as little as "unexpected EOF".
func (db Database) nameOutage(ctx context.Context, err error) error {
	if !isOutage(err) || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%s is unavailable: %w", db.describe(), err)
}

// mysqlAddress matches the end of a source, [USER[:PASSWORD]@]NETWORK(ADDRESS)/DATABASE[?OPTIONS], in the way of
// MySQL's driver. A password may hold any character, so only what lies before the last slash can be the address.
var mysqlAddress = regexp.MustCompile(`(?:^|@)\w+\(([^@()]+)\)/[^/]*$`)

// describe names the database by its address, and never by its source, which may hold a password.
func (db Database) describe() string {
	switch dialects[db.Driver] {
	case postgres:
		if config, err := pgconn.ParseConfig(db.Source); err == nil {
			return "the database at " + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
		}
	case mysql:
		if match := mysqlAddress.FindStringSubmatch(db.Source); match != nil {
			return "the database at " + match[1]
		}
	}
	return "the database"
}
