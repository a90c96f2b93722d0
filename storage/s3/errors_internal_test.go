package s3

import (
	"net"
	"testing"
	"testing/synctest"

	"github.com/flint/flint/internal/testing/proctest"
)

func TestAFaultOfTheSetupIsRetriedOnlyOnceTheSetupHasWorked(t *testing.T) {
	for _, fault := range []error{&net.DNSError{IsNotFound: true}, errNoCredentials} {
		synctest.Test(t, func(t *testing.T) {
			settings, err := settingsOf("data", nil)
			proctest.Must(t, err)
			caller, calls := newCaller(settings), 0
			failEveryOtherCall := func() error {
				calls++
				if calls%2 == 1 {
					return fault
				}
				return nil
			}
			if caller.Do(t.Context(), failEveryOtherCall) == nil {
				t.Fatalf("%v was retried at the first call", fault)
			}
			proctest.Must(t, caller.Do(t.Context(), failEveryOtherCall))
			proctest.Must(t, caller.Do(t.Context(), failEveryOtherCall))
		})
	}
}
