package sqlsink

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flint/flint/connector"
)

// The errors that pass when the database is back, or has room again.
var (
	outageStates = []string{
		"08",    // the connection failed; PgBouncer gives this for a server that it cannot reach
		"53300", // too many connections
		"57P01", // the server is shutting down
		"57P02", // it has crashed
		"57P03", // it is starting
	}
	outageNumbers = []int{
		1040, // too many connections
		1053, // the server is shutting down
		1203, // the user has too many connections
		1226, // the user is over a limit of the account
		1461, // too many prepared statements
		1927, // the connection was killed
	}
)

// The errors that no retry can mend.
var (
	permanentStates = []string{
		"21",    // a statement met too many rows
		"22",    // bad data
		"23",    // a constraint
		"28",    // the login
		"3D",    // no such database
		"3F",    // no such schema
		"42",    // syntax and rights
		"44",    // a view's CHECK OPTION
		"55000", // a view that cannot be written, or a key that is deferrable
	}
	permanentNumbers = []int{
		1153, // a row is larger than max_allowed_packet
		1265, // a value would be cut short
		1364, // a column has no default
		1366, // a column's character set lacks a character
		1471, // a view that cannot be written
		1906, // a generated column, in MariaDB
		3105, // a generated column, in MySQL
		3819, // a CHECK constraint
		3988, // as 1366, for an argument in MySQL
	}
	permanentSQLiteCodes = []int{
		1,  // SQLITE_ERROR
		8,  // SQLITE_READONLY
		14, // SQLITE_CANTOPEN
		19, // SQLITE_CONSTRAINT
		20, // SQLITE_MISMATCH
	}
)

// serverError is what a server said. It is zero for any other error.
type serverError struct {
	state  string // the SQLSTATE
	number int    // MySQL's
}

// mysqlMessage reads the errors of MySQL's driver, which have no methods. Only programs that use it link its types.
var mysqlMessage = regexp.MustCompile(`Error (\d{4})(?: \((\w{5})\))?: `)

func serverErrorOf(err error) serverError {
	var withState interface{ SQLState() string }
	if errors.As(err, &withState) {
		return serverError{state: withState.SQLState()}
	}
	match := mysqlMessage.FindStringSubmatch(fmt.Sprint(err))
	if match == nil {
		return serverError{}
	}
	number, _ := strconv.Atoi(match[1]) // it is four digits
	return serverError{state: match[2], number: number}
}

// isAmong reports whether the error has one of the numbers, or a state that starts as one of the states does.
func (e serverError) isAmong(states []string, numbers []int) bool {
	return slices.Contains(numbers, e.number) ||
		slices.ContainsFunc(states, func(state string) bool { return strings.HasPrefix(e.state, state) })
}

// isOutage reports whether an error says that the database cannot be reached or is full, which may pass.
func isOutage(err error) bool {
	if err == nil {
		return false
	}
	if said := serverErrorOf(err); said != (serverError{}) {
		return said.isAmong(outageStates, outageNumbers)
	}
	if _, inNetwork := errors.AsType[*net.OpError](err); inNetwork {
		return true
	}
	if _, inLookup := errors.AsType[*net.DNSError](err); inLookup { // a pod's name vanishes while it restarts
		return true
	}
	broken := []error{io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, context.DeadlineExceeded}
	return slices.ContainsFunc(broken, func(target error) bool { return errors.Is(err, target) }) ||
		strings.HasSuffix(err.Error(), "invalid connection") || // MySQL's driver says so for a broken one,
		strings.HasSuffix(err.Error(), "bad connection") // or this, if it could send nothing
}

// classify marks the errors of data, constraints, rights and syntax as permanent.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && cause.Where != "" {
		err = fmt.Errorf("%w, at %.300s", err, cause.Where) // which names the column
	}
	said := serverErrorOf(err)
	var ofSQLite interface{ Code() int }
	switch {
	case slices.Contains(outageNumbers, said.number): // some have the state of a syntax error
		return err
	case said.isAmong(permanentStates, permanentNumbers),
		errors.As(err, &ofSQLite) && slices.Contains(permanentSQLiteCodes, ofSQLite.Code()&0xff):
		return connector.Permanent(err)
	}
	return err
}
