package sqlsink

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/model/task"
)

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

func TestErrorsThatPassAndErrorsThatStay(t *testing.T) {
	type verdict struct{ outage, permanent bool }
	outage, permanent, retried := verdict{outage: true}, verdict{permanent: true}, verdict{}
	for err, want := range map[error]verdict{
		errRefused:                                                    outage,
		errors.New("invalid connection"):                              outage,
		errors.New("bad connection"):                                  outage,
		pgconn.ErrConnClosed:                                          outage,
		errors.New("Error 1040: Too many connections"):                outage,
		errors.New("Error 1203 (42000): too many for the user"):       outage,
		errors.New("Error 1226 (42000): over a limit"):                outage,
		errors.New("Error 1064 (42000): bad syntax"):                  permanent,
		errors.New("Error 1366 (HY000): 'Error 1040: ' is no number"): permanent,
		errors.New("Error 1213 (40001): deadlock"):                    retried,
		&pgconn.PgError{Code: "57P03"}:                                outage,
		&pgconn.PgError{Code: "28P01"}:                                permanent,
		&pgconn.PgError{Code: "40P01"}:                                retried,
	} {
		classified := classify(fmt.Errorf("the table t: %w", err))
		_, isPermanent := errors.AsType[*task.PermanentError](classified)
		if got := (verdict{isOutage(classified), isPermanent}); got != want {
			t.Errorf("%v: got %+v, want %+v", err, got, want)
		}
	}
}

func TestAnOutageIsOutlastedForAsLongAsTheSettingSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wait := func(away time.Duration, settings connector.Settings) (time.Duration, error) {
			start := time.Now()
			err := Database{}.outlastOutage(t.Context(), settings, func() error {
				if time.Since(start) < away {
					return errRefused
				}
				return nil
			})
			return time.Since(start), err
		}
		if took, err := wait(20*time.Second, nil); err != nil || took > 20*time.Second+longestPause {
			t.Errorf("after %v got %v", took, err)
		}
		if took, err := wait(time.Hour, nil); !errors.Is(err, errRefused) || !strings.Contains(err.Error(), "outageTimeout") ||
			took != 30*time.Second {
			t.Errorf("after %v got %v", took, err)
		}
		if _, err := wait(time.Hour, connector.Settings{"flint.sql.outageTimeout": "2h"}); err != nil {
			t.Error(err)
		}
	})
}
