package sqlsink

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// formatClock prints a duration as -100:02:03.5, which an interval and a TIME take whatever the server's settings.
// Neither keeps less than a microsecond.
func formatClock(d time.Duration) string {
	sign, micros := "", d.Microseconds()
	if micros < 0 {
		sign, micros = "-", -micros
	}
	seconds := micros / 1e6
	return fmt.Sprintf("%s%02d:%02d:%02d.%06d", sign, seconds/3600, seconds/60%60, seconds%60, micros%1e6)
}

var errTooLong = errors.New("it does not fit a time.Duration, which ends at 292 years; read it as a string")

// parseInterval reads a TIME, or an interval in PostgreSQL's own style, such as "-3 days +04:05:06.7".
// A day has 24 hours, as in Spark.
func parseInterval(text string) (time.Duration, error) {
	if strings.Contains(text, "mon") || strings.Contains(text, "year") {
		return 0, errors.New("it has months, whose length varies; read it as a string")
	}
	total := new(big.Int) // the days and the hours may each be too many, and have opposite signs
	words := strings.Fields(text)
	if len(words) >= 2 && strings.HasPrefix(words[1], "day") {
		days, err := strconv.ParseInt(words[0], 10, 64)
		if err != nil {
			return 0, err
		}
		total.Mul(big.NewInt(days), big.NewInt(int64(24*time.Hour)))
		words = words[2:]
	}
	for _, clock := range words {
		d, err := time.ParseDuration(strings.Replace(strings.Replace(clock, ":", "h", 1), ":", "m", 1) + "s")
		if err != nil {
			return 0, errTooLong
		}
		total.Add(total, big.NewInt(int64(d)))
	}
	if !total.IsInt64() {
		return 0, errTooLong
	}
	return time.Duration(total.Int64()), nil
}
