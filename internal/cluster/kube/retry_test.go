package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/manager"
	"github.com/flint/flint/internal/testing/proctest"
)

// serveFunc is an API server in memory, which a fake clock can drive. An error stands for a broken connection.
type serveFunc func(http.ResponseWriter, *http.Request) error

func submitterOf(t *testing.T, serve serveFunc) submitter {
	transport := roundTripFunc(func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		recorder.Header().Set("Content-Type", "application/json")
		if err := serve(recorder, r); err != nil {
			return nil, err
		}
		return recorder.Result(), nil
	})
	s, err := conf.New(conf.Layer{Values: map[string]string{"spark.kubernetes.container.image": "flint"}})
	proctest.Must(t, err)
	c, err := newClient(&rest.Config{Host: "http://in-memory.invalid", Transport: transport}, "default", conf.KubeAPITimeout.Get(s), func(string) {})
	proctest.Must(t, err)
	return submitter{c, s}
}

func answerPod(w http.ResponseWriter, pod *core.Pod) {
	pod.TypeMeta = meta.TypeMeta{Kind: "Pod", APIVersion: "v1"}
	answer(w, pod)
}

const runningMain = "phase: Running, containerStatuses: [{name: main, state: {running: {}}}]"

// oneDriver is a cluster that runs one driver from its upload until its log has been followed.
type oneDriver struct {
	t        *testing.T
	stored   map[string]bool // pods, secrets and services
	owners   []string        // of the secret and the service
	program  string
	followed bool
	deleted  bool
}

func (c *oneDriver) serve(w http.ResponseWriter, r *http.Request) {
	last := path.Base(r.URL.Path)
	switch {
	case r.Method == http.MethodPost && c.stored[last]:
		http.Error(w, "it exists", http.StatusConflict)
	case r.Method == http.MethodPost:
		c.create(w, r)
	case r.Method == http.MethodPut && c.program != "":
		http.Error(w, "error trying to reach service: dial tcp: connect: connection refused", http.StatusServiceUnavailable)
	case r.Method == http.MethodPut:
		program, _ := io.ReadAll(r.Body)
		c.program = string(program)
	case r.Method == http.MethodDelete:
		c.deleted = true
	case last == "log":
		c.followed = true
		fmt.Fprintln(w, "2026-01-01T00:00:00.000000000Z hello from", r.FormValue("container"))
	case c.followed:
		answerPod(w, meshedPod(c.t, endedAs(0, "Completed")))
	default:
		pod := meshedPod(c.t, runningMain)
		pod.UID = "the-uid"
		answerPod(w, pod)
	}
}

func (c *oneDriver) create(w http.ResponseWriter, r *http.Request) {
	var object meta.PartialObjectMetadata
	proctest.Must(c.t, json.NewDecoder(r.Body).Decode(&object))
	for _, owner := range object.OwnerReferences {
		c.owners = append(c.owners, string(owner.UID))
	}
	c.stored[path.Base(r.URL.Path)] = true
	object.UID = "the-uid"
	answer(w, object)
}

// submitThrough submits and follows a driver, with a fault between the command and its cluster.
func submitThrough(t *testing.T, fault func(http.ResponseWriter, *http.Request, http.HandlerFunc) error) {
	program := filepath.Join(t.TempDir(), "job")
	proctest.Must(t, os.WriteFile(program, []byte("binary"), 0o600))
	c := &oneDriver{t: t, stored: map[string]bool{}}
	m := submitterOf(t, func(w http.ResponseWriter, r *http.Request) error { return fault(w, r, c.serve) })
	m.contact.expected.Store(true)

	proctest.Must(t, m.Submit(t.Context(), manager.Driver{ID: "p", Program: program, Platform: "linux/amd64", Args: []string{"job"}}))
	if c.program != "binary" || c.deleted || !slices.Equal(c.owners, []string{"the-uid", "the-uid"}) {
		t.Fatalf("after the submission: %+v", c)
	}
	var out strings.Builder
	state, err := m.Follow(t.Context(), "p", &out, func(news string) { t.Error(news) })
	if err != nil || state.Name != "FINISHED" || out.String() != "hello from main\n" || !c.deleted {
		t.Errorf("got %+v, %v and %q; deleted: %v", state, err, &out, c.deleted)
	}
}

func TestEachCallOfASubmissionHeedsRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := map[string]int{}
		var notBefore time.Time
		submitThrough(t, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) error {
			call := r.Method + " " + r.URL.String()
			if time.Now().Before(notBefore) {
				t.Errorf("%s came %v too soon", call, time.Until(notBefore))
			}
			if tries[call]++; tries[call] > 2 {
				serve(w, r)
				return nil
			}
			notBefore = time.Now().Add(throttledFor)
			throttle(w)
			return nil
		})
	})
}

func TestASubmissionOutlastsARestartAtAnyCall(t *testing.T) {
	const calls, outage, unready = 10, time.Minute, 10 * time.Second
	for fatal := range calls {
		synctest.Test(t, func(t *testing.T) {
			var call int
			var back time.Time
			submitThrough(t, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) error {
				call++
				switch {
				case call == fatal+1: // it takes effect, and its answer is lost
					serve(w, r)
					back = time.Now().Add(outage)
					return io.ErrUnexpectedEOF
				case time.Now().Before(back):
					return syscall.ECONNREFUSED
				case time.Now().Before(back.Add(unready)):
					http.Error(w, "the roles are not read yet", http.StatusForbidden)
				default:
					serve(w, r)
				}
				return nil
			})
			if back.IsZero() {
				t.Errorf("there was no call %d", fatal)
			}
		})
	}
}

func TestWhatIsNotWaitedFor(t *testing.T) {
	status := func(code int) serveFunc {
		return func(w http.ResponseWriter, _ *http.Request) error {
			http.Error(w, "no", code)
			return nil
		}
	}
	for name, serve := range map[string]serveFunc{
		"an address that has never answered": func(http.ResponseWriter, *http.Request) error { return syscall.ECONNREFUSED },
		"a missing permission":               status(http.StatusForbidden),
		"wrong credentials":                  status(http.StatusUnauthorized),
	} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			m := submitterOf(t, func(w http.ResponseWriter, r *http.Request) error {
				calls++
				return serve(w, r)
			})
			if _, err := m.State(t.Context(), "p"); err == nil || calls != 1 {
				t.Errorf("%s: got %v after %d calls", name, err, calls)
			}
		})
	}
}

func TestALongOutageIsToldOfAndThenNamesTheSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := submitterOf(t, func(http.ResponseWriter, *http.Request) error { return syscall.ECONNREFUSED })
		m.contact.expected.Store(true)
		var warnings []string
		m.warn = func(news string) { warnings = append(warnings, news) }
		err := m.Kill(t.Context(), "p")
		if !errors.Is(err, syscall.ECONNREFUSED) || !strings.Contains(err.Error(), "flint.kubernetes.apiServerTimeout") || len(warnings) != 1 {
			t.Errorf("got %v after %q", err, warnings)
		}
	})
}

func TestADriverReplacesASecretWhoseAnswerWasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		made, exists := 0, false
		m := submitterOf(t, func(w http.ResponseWriter, r *http.Request) error {
			switch {
			case r.Method == http.MethodDelete:
				exists = false
			case exists:
				http.Error(w, "it exists", http.StatusConflict)
			default:
				made, exists = made+1, true
				if made == 1 {
					return io.ErrUnexpectedEOF
				}
				fmt.Fprintf(w, `{"kind": "Secret", "apiVersion": "v1", "metadata": {"uid": "uid-%d"}}`, made)
			}
			return nil
		})
		m.contact.expected.Store(true)
		secret := &core.Secret{ObjectMeta: meta.ObjectMeta{Name: "app"}}
		if err := (&cluster{client: m.client}).createSecret(t.Context(), secret); err != nil || secret.UID != "uid-2" || !exists {
			t.Errorf("got %v, %v", secret, err)
		}
	})
}

func TestASweepSparesAnApplicationWhoseSidecarHasEnded(t *testing.T) {
	const ended, running = "{terminated: {exitCode: 0, finishedAt: '2020-01-01T00:00:00Z'}}", "{running: {}}"
	list := core.PodList{TypeMeta: meta.TypeMeta{Kind: "PodList", APIVersion: "v1"}}
	for app, states := range map[string][2]string{"alive": {ended, running}, "orphaned": {running, ended}} {
		pod := meshedPod(t, fmt.Sprintf("containerStatuses: [{name: proxy, state: %s}, {name: main, state: %s}]", states[0], states[1]))
		pod.Labels[appLabel] = app
		pod.OwnerReferences = ownedBy("Secret", meta.ObjectMeta{Name: app})
		list.Items = append(list.Items, *pod)
	}
	var swept []string
	m := submitterOf(t, func(w http.ResponseWriter, r *http.Request) error {
		if r.Method == http.MethodDelete {
			swept = append(swept, path.Base(r.URL.Path))
		}
		answer(w, list)
		return nil
	})
	if err := (&cluster{client: m.client}).sweep(t.Context()); err != nil || !slices.Equal(swept, []string{"orphaned"}) {
		t.Errorf("got %v, %v", swept, err)
	}
}
