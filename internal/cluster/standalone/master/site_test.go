package master

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

func ask(m *Master, method, target string) (status int, body string) {
	answer := httptest.NewRecorder()
	m.Pages("spark://m:7077", "http://m:8080", rpc.NewSecret()).ServeHTTP(answer, httptest.NewRequest(method, target, nil))
	return answer.Code, answer.Body.String()
}

func TestKillingCanBeSwitchedOff(t *testing.T) {
	page := api.ApplicationPath(request("app").Id)
	for enabled, want := range map[string]api.State{"true": api.State_KILLED, "false": api.State_RUNNING} {
		m := openMaster(t, t.TempDir(), "spark.ui.killEnabled", enabled)
		proctest.Must(t, m.change(busy))
		if _, body := ask(m, http.MethodGet, "/?draw"); strings.Contains(body, page+"/kill") != (enabled == "true") {
			t.Errorf("with %s, the page is %s", enabled, body)
		}
		if status, _ := ask(m, http.MethodGet, page+"/kill"); status != http.StatusMethodNotAllowed {
			t.Errorf("a GET is answered with %d", status)
		}
		status, _ := ask(m, http.MethodPost, page+"/kill")
		if got := m.snapshot(request("app").Id).Applications[0].State; got != want || (status == http.StatusForbidden) != (enabled == "false") {
			t.Errorf("with %s: got %d and %s", enabled, status, got)
		}
	}
}

func TestWhatIsNotThere(t *testing.T) {
	m := openMaster(t, t.TempDir())
	for target, want := range map[string]int{
		"POST /applications/nothing/kill":         http.StatusNotFound,
		"GET /logs/nothing/0":                     http.StatusNotFound,
		"GET /logs/" + request("app").Id + "/0":   http.StatusNotFound,
		"GET /logs/" + request("app").Id + "/one": http.StatusNotFound,
		"GET /proxy/nothing/?draw":                http.StatusBadGateway,
	} {
		method, path, _ := strings.Cut(target, " ")
		if status, body := ask(m, method, path); status != want {
			t.Errorf("%s: got %d, %s", target, status, body)
		}
	}
}

func TestTheReleasesStateHasPages(t *testing.T) {
	dir := t.TempDir()
	proctest.Must(t, os.CopyFS(dir, os.DirFS("testdata/state-v1")))
	m, id := openMaster(t, dir), request("app").Id
	if _, body := ask(m, http.MethodGet, api.ApplicationPath(id)+"?draw"); !strings.Contains(body, api.LogPath(id, 1)) {
		t.Errorf("got %s", body)
	}
}

func TestAddressesForOtherMachines(t *testing.T) {
	m := openMaster(t, t.TempDir(), "spark.ui.reverseProxyUrl", "https://example.com/flint/")
	proctest.Must(t, m.change(func(c *cluster) {
		c.hearWorker(&api.WorkerState{Worker: &api.Worker{Id: "far", Address: "10.0.0.2:1", WebUrl: "http://127.0.0.1:8081"}}, 1)
		c.hearWorker(&api.WorkerState{Worker: &api.Worker{Id: "open", Address: "10.0.0.3:1", WebUrl: "http://10.0.0.3:8081"}}, 2)
	}))
	_, body := ask(m, http.MethodGet, "/json/")
	for _, want := range []string{`"webUrl":"https://example.com/flint/proxy/far/"`, `"webUrl":"http://10.0.0.3:8081"`} {
		if !strings.Contains(body, want) || strings.Contains(body, "127.0.0.1") {
			t.Errorf("want %s in %s", want, body)
		}
	}

	for _, bad := range []string{"history:18080", "/flint", "ftp://h", "http://u:pw@h", "http://h?x"} {
		s, err := conf.New(conf.Layer{Values: map[string]string{"spark.master.ui.historyServerUrl": bad}})
		proctest.Must(t, err)
		if _, err := Open(t.TempDir(), s); err == nil || !strings.Contains(err.Error(), "historyServerUrl must be a web address") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
