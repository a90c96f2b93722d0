package kube

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/flint/flint/internal/base/mailbox"
)

// fakeServer is an API server that counts its calls. It serves one watch, and lists nothing.
type fakeServer struct {
	*httptest.Server
	events *mailbox.Box[map[string]any]

	mu        sync.Mutex
	calls     map[string]int
	pods      map[string]*core.Pod
	version   int
	noDeletes bool
	throttles bool
}

func newFakeServer(t *testing.T) *fakeServer {
	f := &fakeServer{events: mailbox.New[map[string]any](), calls: map[string]int{}, pods: map[string]*core.Pod{}}
	mux := http.NewServeMux()
	for call, serve := range map[string]http.HandlerFunc{
		"GET pods": f.list, "POST pods": f.create, "DELETE pods/{name}": f.delete,
		"DELETE pods": succeed, "POST secrets": echo, "DELETE secrets/{name}": succeed,
	} {
		method, resource, _ := strings.Cut(call, " ")
		mux.HandleFunc(method+" "+path.Join("/api/v1/namespaces/default", resource), func(w http.ResponseWriter, r *http.Request) {
			var throttles bool
			f.change(func() {
				f.calls[call]++
				throttles = f.throttles
			})
			if throttles {
				throttle(w)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			serve(w, r)
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("an unforeseen call: %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	f.Server = httptest.NewServer(mux)
	t.Cleanup(func() {
		f.events.Close()
		f.Close()
	})
	return f
}

func succeed(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }

// throttle answers as API Priority and Fairness does, with the longest pause that it asks for.
func throttle(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "32")
	http.Error(w, "Too many requests", http.StatusTooManyRequests)
}

const throttledFor = 32 * time.Second

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s", body)
}

// answer fails only for a client that has left.
func answer[T any](w http.ResponseWriter, value T) { _ = json.NewEncoder(w).Encode(value) }

func (f *fakeServer) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fakeServer) counts() (calls map[string]int) {
	f.change(func() { calls = maps.Clone(f.calls) })
	return calls
}

func (f *fakeServer) tell(what watch.EventType, pod *core.Pod) {
	f.version++
	pod.ResourceVersion = fmt.Sprint(f.version)
	f.events.Put(map[string]any{"type": what, "object": pod.DeepCopy()})
}

func (f *fakeServer) list(w http.ResponseWriter, r *http.Request) {
	if !r.URL.Query().Has("watch") {
		answer(w, core.PodList{TypeMeta: meta.TypeMeta{Kind: "PodList", APIVersion: "v1"}})
		return
	}
	for event := range f.events.All() {
		answer(w, event)
		w.(http.Flusher).Flush()
	}
}

func (f *fakeServer) create(w http.ResponseWriter, r *http.Request) {
	pod := new(core.Pod)
	if err := json.NewDecoder(r.Body).Decode(pod); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer(w, pod)
	f.change(func() {
		f.pods[pod.Name] = pod
		f.tell(watch.Added, pod)
		pod.Status.ContainerStatuses = []core.ContainerStatus{{Name: "executor", State: core.ContainerState{Running: new(core.ContainerStateRunning)}}}
		f.tell(watch.Modified, pod)
	})
}

func (f *fakeServer) delete(w http.ResponseWriter, r *http.Request) {
	f.change(func() {
		if pod := f.pods[r.PathValue("name")]; f.noDeletes {
			w.WriteHeader(http.StatusForbidden)
		} else if pod != nil {
			delete(f.pods, pod.Name)
			f.tell(watch.Deleted, pod)
		}
	})
	succeed(w, r)
}

func (f *fakeServer) evict(name string) {
	f.change(func() {
		f.pods[name].Status = core.PodStatus{Phase: core.PodFailed, Reason: "Evicted"}
		f.tell(watch.Modified, f.pods[name])
	})
}
