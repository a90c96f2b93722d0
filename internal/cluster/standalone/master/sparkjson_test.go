package master

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/rpc"
	"github.com/flint/flint/internal/cluster/standalone/api"
	"github.com/flint/flint/internal/testing/proctest"
)

func TestJSONHasSparksFieldsInSparksUnits(t *testing.T) {
	start := time.Date(2026, 3, 4, 5, 6, 7, 0, time.Local)
	application := func(id string, state api.State, processes ...*api.Process) *api.Application {
		return &api.Application{
			Request: &api.Request{Id: id, Name: "sort", Cores: 1, Memory: conf.GiB, Submission: strings.HasPrefix(id, "driver")},
			State:   state, Submitted: start.UnixNano(), Ended: start.Add(time.Second).UnixNano(), Processes: processes,
		}
	}
	worker := &api.Worker{Id: "w", Address: "10.0.0.2:7078", Cores: 8, Memory: 4 * conf.GiB, WebUrl: "http://w"}
	cluster := &api.Cluster{
		Workers: []*api.WorkerStatus{{Worker: worker, Connected: true, UsedCores: 3, UsedMemory: 2 * conf.GiB}, {Worker: worker}},
		Applications: []*api.Application{
			application("app-1", api.State_RUNNING, &api.Process{Worker: "w", Cores: 2}), application("app-2", api.State_FAILED),
			application("driver-1", api.State_RUNNING, &api.Process{Worker: "w", Cores: 1}), application("driver-2", api.State_WAITING),
			application("driver-3", api.State_KILLED),
		},
	}
	text, err := json.Marshal(newMasterJSON("spark://m:7077", cluster, start.Add(time.Minute)))
	proctest.Must(t, err)

	millis, _ := json.Marshal(start.UnixMilli())
	times := strings.NewReplacer("START", string(millis), "DATE", "Wed Mar 04 05:06:07 "+start.Format("MST")+" 2026")
	for _, want := range []string{
		`"url":"spark://m:7077","status":"ALIVE","aliveworkers":1,"cores":8,"coresused":3,"memory":4096,"memoryused":2048,`,
		`"memory":4294967296,"usedMemory":2147483648,"webUrl":"http://w","host":"10.0.0.2","port":7078,"webuiaddress":"http://w","coresused":3,"coresfree":5}`,
		`"activeapps":[{"id":"app-1","name":"sort","state":"RUNNING","cores":2,"memoryperexecutor":1024,"memoryperslave":1024,` +
			`"starttime":START,"submitdate":"DATE","duration":60000}],"completedapps":[{"id":"app-2",`,
		`"duration":1000}],"activedrivers":[{"id":"driver-1","state":"RUNNING","cores":1,"memory":1024,"starttime":"START","submitdate":"DATE","worker":"w"},` +
			`{"id":"driver-2","state":"SUBMITTED",`,
		`"worker":"None"}],"completeddrivers":[{"id":"driver-3","state":"KILLED",`,
	} {
		if want = times.Replace(want); !strings.Contains(string(text), want) {
			t.Errorf("want %s in\n%s", want, text)
		}
	}
}

func TestSparksSubmissionProtocolIsRefusedByName(t *testing.T) {
	answer := httptest.NewRecorder()
	openMaster(t, t.TempDir()).Pages("", "", rpc.NewSecret()).ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/v1/submissions/create", nil))
	if answer.Code != http.StatusNotImplemented || !strings.Contains(answer.Body.String(), "flint submit") {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}
}
