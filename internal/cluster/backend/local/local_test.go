package local

import (
	"math"
	"testing"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestOnlyTheDefaultBudgetShrinksToFitAContainer(t *testing.T) {
	unset, err := conf.New()
	proctest.Must(t, err)
	set, err := conf.New(conf.Layer{Values: map[string]string{"spark.driver.memory": "1g"}})
	proctest.Must(t, err)
	got := [...]int64{budget(unset, math.MaxInt64), budget(unset, 500*conf.MiB), budget(set, 500*conf.MiB)}
	if want := [...]int64{conf.GiB, 400 * conf.MiB, conf.GiB}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
