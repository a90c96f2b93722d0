package monitor

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/observe/eventlog"
	"github.com/flint/flint/internal/observe/web"
)

// loadedLogs is how many applications stay in memory.
const loadedLogs = 4

// Load replays a log. Its error says what could not be read; the monitor has the rest.
func Load(files vfs.Files, log string) (*Monitor, error) {
	m := New(files.Settings)
	m.damage = eventlog.Replay(files, log, m, func() bool { return true })
	return m, m.damage
}

type history struct {
	files  vfs.Files
	folder string

	mu     sync.Mutex
	logs   map[string]*logFile // by name
	loaded []*logFile          // the latest last
}

// logFile is one version of a log.
type logFile struct {
	name     string
	size     int64
	modified time.Time
	summary  apiApplication
	damage   error
	monitor  *Monitor
}

// History serves the logs in a folder.
func History(files vfs.Files, folder string) (http.Handler, error) {
	h := &history{files: files, folder: folder}
	if _, err := files.ReadDir(folder); err != nil {
		return nil, err
	}
	mux := web.NewMux()
	mux.Handle("GET /{$}", web.Pages(h.index))
	routePages(mux, "/history/{app}", h.find)
	routeAPI(mux, func(*http.Request) []apiApplication {
		logs, _ := h.scan() // the index shows the error
		slices.Reverse(logs)
		return list(logs, func(l logFile) bool { return l.summary.ID != "" }, func(l logFile) apiApplication { return l.summary })
	}, h.find)
	return mux, nil
}

// scan returns the logs, the newest first. It reads only the top of each that has changed.
func (h *history) scan() (logs []logFile, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entries, err := h.files.ReadDir(h.folder)
	known := h.logs
	h.logs = map[string]*logFile{}
	for _, entry := range entries {
		info, err := entry.Info()
		if eventlog.InProgress(entry.Name()) { // on HDFS, the length in a listing lags while a file is open
			info, err = h.files.Stat(vfs.Join(h.folder, entry.Name()))
		}
		if err != nil || !eventlog.IsLog(entry) {
			continue
		}
		l := known[entry.Name()]
		if l == nil || l.size != info.Size() || !l.modified.Equal(info.ModTime()) {
			l = &logFile{name: entry.Name(), size: info.Size(), modified: info.ModTime()}
			h.summarise(l)
		}
		h.logs[l.name], logs = l, append(logs, *l)
	}
	slices.SortFunc(logs, func(a, b logFile) int {
		return cmp.Compare(b.summary.Attempts[0].StartTimeEpoch, a.summary.Attempts[0].StartTimeEpoch)
	})
	return logs, err
}

// summarise takes the file's last change for the application's end, until the whole log has been read.
func (h *history) summarise(l *logFile) {
	const topLines = 1000
	m, lines := New(h.files.Settings), 0
	l.damage = eventlog.Replay(h.files, vfs.Join(h.folder, l.name), m, func() bool {
		lines++
		return m.app.ID == "" && lines < topLines
	})
	if m.app.Latest = l.modified; !eventlog.InProgress(l.name) {
		m.app.Ended = l.modified
	}
	l.summary = m.apiApplication()
}

func (h *history) find(r *http.Request) *Monitor {
	logs, _ := h.scan() // the index shows the error
	i := slices.IndexFunc(logs, func(l logFile) bool { return l.summary.ID == r.PathValue("app") || l.name == r.PathValue("app") })
	h.mu.Lock()
	defer h.mu.Unlock()
	if i < 0 || h.logs[logs[i].name] == nil {
		return nil
	}
	l := h.logs[logs[i].name]
	if l.monitor == nil {
		l.monitor, l.damage = Load(h.files, vfs.Join(h.folder, l.name))
		l.monitor.root, l.summary = "/history/"+url.PathEscape(l.name), l.monitor.apiApplication()
		if h.loaded = append(h.loaded, l); len(h.loaded) > loadedLogs {
			h.loaded[0].monitor, h.loaded = nil, h.loaded[1:]
		}
	}
	return l.monitor
}

func (h *history) index(*http.Request) *web.Page {
	logs, err := h.scan()
	section := web.Section{Table: web.NewTable("There is no log here yet. Run a program with spark.eventLog.enabled=true, and this folder as spark.eventLog.dir.", "Application", "State", "Started", "User", "Log", "Size")}
	if err != nil {
		section.Alert = err.Error()
	}
	for _, l := range logs {
		attempt, state, started := l.summary.Attempts[0], web.Cell{Text: "ended", Tone: web.Good}, web.Text("–")
		if l.damage != nil {
			state = web.Cell{Text: "damaged", Hint: l.damage.Error(), Tone: web.Bad}
		} else if !attempt.Completed {
			state = web.Cell{Text: "running or crashed", Tone: web.Wary}
		}
		if l.summary.ID != "" {
			started = web.Time(time.UnixMilli(attempt.StartTimeEpoch))
		}
		section.Table.Add(web.Link(cmp.Or(l.summary.Name, l.name), "/history/%s/", url.PathEscape(l.name)), state, started, web.Text(attempt.SparkUser), web.Text(l.name), web.Bytes(l.size))
	}
	return &web.Page{Title: "Applications", Subtitle: h.folder, Owner: web.Text("history"), Sections: []web.Section{section}}
}
