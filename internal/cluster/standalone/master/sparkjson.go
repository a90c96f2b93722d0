package master

import (
	"cmp"
	"net"
	"strconv"
	"time"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/standalone/api"
)

// javaDate is the form in which Spark's master writes a date.
const javaDate = "Mon Jan 02 15:04:05 MST 2006"

// masterJSON is the answer at /json/: Flint's summary, and beside it the fields that scripts for Spark's master read.
// Spark's fields have memory in MiB and times in milliseconds, and its totals are those of the workers that are alive.
type masterJSON struct {
	Workers      []workerJSON             `json:"workers"`
	Stopped      []api.WorkerSummary      `json:"stoppedWorkers,omitempty"`
	Applications []api.ApplicationSummary `json:"applications"`
	Drivers      []api.ApplicationSummary `json:"drivers"`

	URL              string             `json:"url"`
	Status           string             `json:"status"`
	AliveWorkers     int                `json:"aliveworkers"`
	Cores            int64              `json:"cores"`
	CoresUsed        int64              `json:"coresused"`
	Memory           int64              `json:"memory"`
	MemoryUsed       int64              `json:"memoryused"`
	ActiveApps       []sparkApplication `json:"activeapps"`
	CompletedApps    []sparkApplication `json:"completedapps"`
	ActiveDrivers    []sparkDriver      `json:"activedrivers"`
	CompletedDrivers []sparkDriver      `json:"completeddrivers"`
}

// workerJSON lacks Spark's memoryused and memoryfree. Its memory is in bytes, so a script that compared them would be silently wrong.
type workerJSON struct {
	api.WorkerSummary
	Host         string `json:"host"`
	Port         int    `json:"port"`
	WebUIAddress string `json:"webuiaddress"`
	CoresUsed    int64  `json:"coresused"`
	CoresFree    int64  `json:"coresfree"`
}

type sparkApplication struct {
	ID                string `json:"id"`
	Name              string `json:"name"`
	State             string `json:"state"`
	Cores             int64  `json:"cores"`
	MemoryPerExecutor int64  `json:"memoryperexecutor"`
	MemoryPerSlave    int64  `json:"memoryperslave"` // the older name, which Spark still writes
	StartTime         int64  `json:"starttime"`
	SubmitDate        string `json:"submitdate"`
	Duration          int64  `json:"duration"`
}

type sparkDriver struct {
	ID         string `json:"id"`
	State      string `json:"state"`
	Cores      int64  `json:"cores"`
	Memory     int64  `json:"memory"`
	StartTime  int64  `json:"starttime,string"`
	SubmitDate string `json:"submitdate"`
	Worker     string `json:"worker"`
}

func newMasterJSON(url string, cluster *api.Cluster, now time.Time) masterJSON {
	summary := cluster.Summary()
	m := masterJSON{
		Workers: []workerJSON{}, Stopped: summary.StoppedWorkers,
		Applications: summary.Applications, Drivers: summary.Drivers, URL: url, Status: "ALIVE",
		ActiveApps: []sparkApplication{}, CompletedApps: []sparkApplication{},
		ActiveDrivers: []sparkDriver{}, CompletedDrivers: []sparkDriver{},
	}
	for _, w := range summary.Workers {
		m.addWorker(w)
	}
	requests := map[string]*api.Request{}
	for _, a := range cluster.Applications {
		requests[a.Request.Id] = a.Request
	}
	for _, a := range summary.Applications {
		m.addApplication(a, requests[a.ID], now)
	}
	for _, d := range summary.Drivers {
		m.addDriver(d, requests[d.ID])
	}
	return m
}

func (m *masterJSON) addWorker(w api.WorkerSummary) {
	// A worker's address is that of its listener, so both parts are there.
	host, portText, _ := net.SplitHostPort(w.Address)
	port, _ := strconv.Atoi(portText)
	entry := workerJSON{WorkerSummary: w, Host: host, Port: port, WebUIAddress: w.WebURL, CoresUsed: w.UsedCores}
	if w.State != api.WorkerLost {
		entry.CoresFree = w.Cores - w.UsedCores
	}
	m.Workers = append(m.Workers, entry)
	if w.State == api.WorkerAlive {
		m.AliveWorkers++
		m.Cores += w.Cores
		m.CoresUsed += w.UsedCores
		m.Memory += w.Memory / conf.MiB
		m.MemoryUsed += w.UsedMemory / conf.MiB
	}
}

func (m *masterJSON) addApplication(a api.ApplicationSummary, request *api.Request, now time.Time) {
	entry := sparkApplication{
		ID: a.ID, Name: a.Name, State: a.State, Cores: a.Cores,
		MemoryPerExecutor: request.Memory / conf.MiB, MemoryPerSlave: request.Memory / conf.MiB,
		StartTime: a.Submitted.UnixMilli(), SubmitDate: a.Submitted.Format(javaDate),
		Duration: cmp.Or(a.Ended, now).Sub(a.Submitted).Milliseconds(),
	}
	if a.Condition == api.Lost {
		entry.State = "UNKNOWN" // Spark has no closer state for an application
	}
	if a.Ended.IsZero() {
		m.ActiveApps = append(m.ActiveApps, entry)
	} else {
		m.CompletedApps = append(m.CompletedApps, entry)
	}
}

// sparkDriverStates has Spark's names for the conditions in which a driver's state has another.
var sparkDriverStates = map[api.Condition]string{api.Waiting: "SUBMITTED", api.Restarting: "RELAUNCHING", api.Lost: "ERROR"}

func (m *masterJSON) addDriver(d api.ApplicationSummary, request *api.Request) {
	entry := sparkDriver{
		ID: d.ID, State: d.State, Cores: request.Cores, Memory: request.Memory / conf.MiB,
		StartTime: d.Submitted.UnixMilli(), SubmitDate: d.Submitted.Format(javaDate), Worker: "None",
	}
	entry.State = cmp.Or(sparkDriverStates[d.Condition], d.State)
	if len(d.Processes) > 0 {
		entry.Worker = d.Processes[0].Worker
	}
	if d.Ended.IsZero() {
		m.ActiveDrivers = append(m.ActiveDrivers, entry)
	} else {
		m.CompletedDrivers = append(m.CompletedDrivers, entry)
	}
}
