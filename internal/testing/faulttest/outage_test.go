package faulttest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/internal/testing/proctest"
)

// call is a request that a task made to a mock service.
type call struct {
	at                 time.Time
	partition, attempt int
	executor           string
}

// mockService is an HTTP server that tasks call once each.
type mockService struct {
	url   string
	mu    sync.Mutex
	calls []call
}

// serve starts a service. answer gets all calls so far, with the one to answer last, and returns its status.
func serve(t *testing.T, answer func(header http.Header, calls []call) int) *mockService {
	s := new(mockService)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := call{at: time.Now(), executor: r.FormValue("executor")}
		c.partition, _ = strconv.Atoi(r.FormValue("partition"))
		c.attempt, _ = strconv.Atoi(r.FormValue("attempt"))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls = append(s.calls, c)
		w.Header().Set("Connection", "close")
		w.WriteHeader(answer(w.Header(), s.calls))
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// takeCalls returns the calls since it was last called.
func (s *mockService) takeCalls() (calls []call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

func unavailableIf(down bool) int {
	if down {
		return http.StatusServiceUnavailable
	}
	return http.StatusOK
}

func httpGet(ctx context.Context, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	return http.DefaultClient.Do(request)
}

var errRefused = errors.New("the service refused")

// calling passes on the rows of each partition once the service has answered its task with 200.
func (s *mockService) calling(rows flint.RDD[int]) flint.RDD[int] {
	url := s.url
	return flint.MapPartitions(rows, func(tc *flint.TaskContext, in iter.Seq[int], yield func(int) bool) error {
		query := fmt.Sprintf("?partition=%d&attempt=%d&executor=%s", tc.Partition(), tc.Attempt(), tc.Executor())
		response, err := httpGet(tc.Context(), url+query)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
			return fmt.Errorf("look-up: %w", flint.RetryAfter(errRefused, time.Duration(seconds)*time.Second))
		}
		if response.StatusCode != http.StatusOK {
			return errRefused
		}
		in(yield)
		return nil
	})
}

var withPages = []string{"spark.ui.enabled=true", "spark.ui.port=0"}

func (a app) page(t *testing.T, path string) string {
	t.Helper()
	response, err := httpGet(t.Context(), a.WebURL()+path)
	proctest.Must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	proctest.Must(t, err)
	return strings.Join(strings.Fields(string(text)), "")
}

// wantBars checks how many executors the first job has barred, for its stage or for the application.
func (a app) wantBars(t *testing.T, forStage, forApplication int) {
	t.Helper()
	api := "/api/v1/applications/" + a.ApplicationID()
	proctest.Eventually(t, "the job's end shows", func() bool { return strings.Contains(a.page(t, api+"/jobs"), "SUCCEEDED") })
	executors := a.page(t, api+"/executors")
	if strings.Count(executors, `"excludedInStages":[0]`) != forStage || strings.Count(executors, `"isExcluded":true`) != forApplication {
		t.Errorf("want %d bars for the stage and %d for the application, got %s", forStage, forApplication, executors)
	}
}

func TestAJobOutlastsAnOutageOfThreeSecondsByDefault(t *testing.T) {
	t.Parallel()
	service := serve(t, func(_ http.Header, calls []call) int {
		return unavailableIf(time.Since(calls[0].at) < 3*time.Second)
	})
	a := startWithDefaultPauses(t, cluster, withPages...)
	wantEachOnce(t, collect(t, service.calling(a.numbers(200, 20))), 200)
	if calls := service.takeCalls(); len(calls) <= 20 {
		t.Errorf("the outage struck none of the %d calls", len(calls))
	}
	a.wantBars(t, 0, 0)
}

func TestErrorsInThreeOfTwentyTasksBarNobody(t *testing.T) {
	t.Parallel()
	// The worst case is that all three fall on one executor, before it has had a success.
	refused := 0
	service := serve(t, func(_ http.Header, calls []call) int {
		refuse := calls[len(calls)-1].executor == calls[0].executor && refused < 3
		if refuse {
			refused++
		}
		return unavailableIf(refuse)
	})
	a := start(t, cluster, withPages...)
	wantEachOnce(t, collect(t, slowly(service.calling(a.numbers(200, 20)))), 200)
	if calls := service.takeCalls(); len(calls) != 23 {
		t.Errorf("the service had %d calls, want 20 and 3 retries", len(calls))
	}
	a.wantBars(t, 0, 0)
}

// slowly makes the tasks that succeed take long enough for every executor to get its turns.
func slowly(rows flint.RDD[int]) flint.RDD[int] {
	return midway(rows, func(*flint.TaskContext) { time.Sleep(20 * time.Millisecond) })
}

func TestABadExecutorIsExcluded(t *testing.T) {
	t.Parallel()
	service := serve(t, func(_ http.Header, calls []call) int { return unavailableIf(calls[len(calls)-1].executor == "0") })
	// Each task has one retry, which only exclusion keeps off the executor that is always free.
	a := start(t, cluster, append([]string{"spark.task.maxFailures=2"}, withPages...)...)
	rows := slowly(service.calling(a.numbers(400, 40)))
	wantEachOnce(t, collect(t, rows), 400)
	if failures := len(service.takeCalls()) - 40; failures < 4 || failures > 10 {
		t.Errorf("%d tasks failed, want the few that show the executor to be bad", failures)
	}
	a.wantBars(t, 1, 1)

	wantEachOnce(t, collect(t, rows), 400)
	if calls := service.takeCalls(); len(calls) != 40 {
		t.Errorf("the next job made %d calls, want 40", len(calls))
	}
}

func TestATaskWaitsAsLongAsItAsksAndFreesItsSlot(t *testing.T) {
	t.Parallel()
	for _, master := range []string{"local[1]", "local-cluster[1,1,256]"} {
		t.Run(master, func(t *testing.T) {
			t.Parallel()
			service := serve(t, func(header http.Header, calls []call) int {
				if len(calls) > 1 {
					return http.StatusOK
				}
				header.Set("Retry-After", "3600")
				return http.StatusTooManyRequests
			})
			a := start(t, master, withPages...)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			wait := inBackground(ctx, service.calling(a.numbers(30, 3)))
			proctest.Eventually(t, "the page says why the task waits", func() bool {
				return strings.Contains(a.page(t, "/stages/0/0?draw"), "pausebeforetheirretries")
			})
			wantEachOnce(t, collect(t, a.numbers(10, 2)), 10)
			cancel()
			if err := wait(); !errors.Is(err, context.Canceled) {
				t.Errorf("the paused job got %v", err)
			}
			if calls := service.takeCalls(); len(calls) != 3 || calls[2].attempt != 0 {
				t.Errorf("want one call from each task, got %+v", calls)
			}
		})
	}
}

func TestARequestedPauseIsCutToTheLimitAndKeepsItsError(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, master string) {
		service := serve(t, func(header http.Header, _ []call) int {
			header.Set("Retry-After", "86400")
			return http.StatusTooManyRequests
		})
		a := start(t, master, "flint.task.maxRetryAfter=5ms")
		_, err := service.calling(a.numbers(1, 1)).Count(t.Context())
		if failure, ok := errors.AsType[*flint.TaskError](err); !ok || failure.Attempts != 4 || !errors.Is(err, errRefused) {
			t.Errorf("got %#v", err)
		}
	})
}

func TestAPanicAndALostExecutorDoNotPause(t *testing.T) {
	t.Parallel()
	a := start(t, cluster, "flint.task.retryWait=24h")
	b := a.board
	wantEachOnce(t, collect(t, midway(a.numbers(10, 1), func(tc *flint.TaskContext) {
		if b.post("panicked") {
			panic("a passing fault")
		}
		b.strike(syscall.SIGKILL)
	})), 10)
}
