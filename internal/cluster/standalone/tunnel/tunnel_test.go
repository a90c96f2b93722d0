package tunnel

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestPagesComeThroughAsTheyWereServed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	proctest.Must(t, err)
	route := Route{Address: listener.Addr().String(), Secret: rpc.NewSecret(), Prefix: "/proxy/id"}
	credentials, err := rpc.NewCredentials(route.Secret)
	proctest.Must(t, err)
	server, end := credentials.NewServer(), new(Server)
	api.RegisterPagesServer(server, end)
	go server.Serve(listener) //nolint:errcheck // the requests would fail
	defer server.Stop()
	get := func(route Route, target string) (*httptest.ResponseRecorder, error) {
		answer, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("Authorization", "Bearer t")
		return answer, route.Forward(answer, request, target)
	}
	if _, err := get(route, "/"); err == nil || err.Error() != "it serves no pages" {
		t.Errorf("before Serve: got %v", err)
	}

	large := strings.Repeat("0123456789", largestChunk/4)
	mux := http.NewServeMux()
	mux.HandleFunc("/jobs/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a=b")
		fmt.Fprint(w, r.URL.Query().Get("q"), r.Header.Get("Authorization"), Carried(r), large)
	})
	mux.HandleFunc("/broken", func(http.ResponseWriter, *http.Request) { panic("oops") })
	end.Serve(mux)

	answer, err := get(route, "/jobs/?q=a%26b")
	if err != nil || answer.Body.String() != "a&bBearer ttrue"+large || answer.Header().Get("Set-Cookie") != "" {
		t.Errorf("got %v, %v, %.40s", err, answer.Header(), answer.Body)
	}
	if answer, _ := get(route, "/jobs"); answer.Header().Get("Location") != "/proxy/id/jobs/" {
		t.Errorf("a redirect leads to %q", answer.Header().Get("Location"))
	}
	if answer, _ := get(route, "/none"); answer.Code != http.StatusNotFound {
		t.Errorf("got %d", answer.Code)
	}
	if _, err := get(route, "/broken"); err == nil || !strings.Contains(err.Error(), "oops") {
		t.Errorf("got %v", err)
	}
	route.Secret = rpc.NewSecret()
	if answer, err := get(route, "/jobs/"); err == nil || answer.Body.Len() > 0 {
		t.Error("a page was served without the secret")
	}
}
