package sqlsink

import (
	"io"
	"log"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flint/flint/connector"
)

func TestAnOutageNamesTheAddressAndNotThePassword(t *testing.T) {
	for db, want := range map[Database]string{
		{"pgx", "postgres://me:hush@db.test:6432/shop"}:         "the database at db.test:6432",
		{"postgres", "host=db.test port=5433 password=hush"}:    "the database at db.test:5433",
		{"pgx", "postgres://me:hush@db.test:no-port/shop"}:      "the database",
		{"mysql", "me:hush@tcp(db.test:3306)/shop?loc=Local"}:   "the database at db.test:3306",
		{"mysql", "me:@tcp(hush)/@unix(/run/mysqld.sock)/shop"}: "the database at /run/mysqld.sock",
		{"mysql", "me:@tcp(hush)/@/shop"}:                       "the database",
	} {
		want += " is unavailable: unexpected EOF"
		if got := db.nameOutage(t.Context(), io.ErrUnexpectedEOF); got.Error() != want {
			t.Errorf("%v: got %q, want %q", db, got, want)
		}
	}
}

func TestEachOutageIsLoggedOnceHoweverManyTasksWait(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	db := Database{"mysql", "me:hush@tcp(db.test:3306)/shop"}
	synctest.Test(t, func(t *testing.T) {
		warnings := func(away time.Duration, settings connector.Settings) int {
			logged.Reset()
			start := time.Now()
			try := func() error {
				if time.Since(start) < away {
					return errRefused
				}
				return nil
			}
			var tasks sync.WaitGroup
			for range 4 {
				tasks.Go(func() {
					if err := db.outlastOutage(t.Context(), settings, try); err != nil {
						t.Error(err)
					}
				})
			}
			tasks.Wait()
			return strings.Count(logged.String(), "WARN flint: the database at db.test:3306 is unavailable")
		}
		for range 2 {
			if n := warnings(20*time.Second, nil); n != 1 || strings.Contains(logged.String(), "hush") {
				t.Errorf("a long outage logged %q", &logged)
			}
		}
		if warnings(time.Second, nil) != 0 {
			t.Errorf("a short outage logged %q", &logged)
		}
		if warnings(20*time.Second, connector.Settings{"spark.log.level": "ERROR"}) != 0 {
			t.Errorf("the level ERROR let through %q", &logged)
		}
	})
}
