package monitor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/flint/flint/internal/files/vfs"
	"github.com/flint/flint/internal/observe/eventlog"
)

const (
	// loadedLogs is how many applications stay in memory.
	loadedLogs = 4
	// A rolling log that has ended changes only when Spark compacts it, so its folder is listed no more often than this.
	endedFolderAge = time.Minute
)

// Load replays a log. Its error says what could not be read; the monitor has the rest.
func Load(files vfs.Files, log string) (*Monitor, error) {
	m := new(loadedLog).catchUp(files, log, nil, "")
	return m, cmp.Or(m.source.Unreadable, m.source.Damage)
}

// LogGaps returns a sentence for each reason, other than damage, why the monitor's log tells only part of what happened.
func (m *Monitor) LogGaps() []string { return locked(m, m.logGaps) }

// history is the logs of a folder. Requests bring it up to date, so nothing is read while nobody looks.
type history struct {
	files  vfs.Files
	folder string

	mu       sync.Mutex
	logs     map[string]*logFile // by address
	loaded   []*logFile          // the latest last
	scanning chan struct{}       // closed when the scan in progress ends; nil if there is none
	fault    error               // of the last listing
}

// logFile is one application's log, under whichever name it has at present.
type logFile struct {
	logRow // guarded by the history's lock

	// These belong to the scan.
	follower  *eventlog.Follower
	scannedAt time.Time

	full *loadedLog // guarded by the history's lock; nil unless it is among the loaded
}

// logRow is what the list of applications knows of a log.
type logRow struct {
	address string // the part of its pages' paths after /history/, which never changes
	entry   fs.DirEntry
	eventlog.Summary
}

// loadedLog is a log with all that its pages show.
type loadedLog struct {
	mu       sync.Mutex
	monitor  *Monitor
	follower *eventlog.Follower
}

func (l *loadedLog) catchUp(files vfs.Files, path string, entry fs.DirEntry, root string) *Monitor {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.monitor == nil || errors.Is(l.follower.CatchUp(path, entry), eventlog.ErrReplaced) {
		l.monitor = New(files.Settings)
		l.monitor.root, l.follower = root, eventlog.Follow(files, l.monitor)
	}
	l.monitor.mu.Lock()
	defer l.monitor.mu.Unlock()
	l.monitor.source = new(l.follower.Summary())
	return l.monitor
}

// list learns which logs there are. After an error, those that were known stay.
func (h *history) list() {
	entries, err := h.files.ReadDir(h.folder)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = err
	if err != nil {
		return
	}
	logs := map[string]*logFile{}
	for address, entry := range addresses(entries) {
		l := cmp.Or(h.logs[address], &logFile{logRow: logRow{address: address}})
		l.entry, logs[address] = entry, l
	}
	h.logs = logs
	h.loaded = slices.DeleteFunc(h.loaded, func(l *logFile) bool { return logs[l.address] != l })
}

// addresses gives each log the stem of its name. One that finds that taken, as a copy may, has its whole name.
func addresses(entries []fs.DirEntry) map[string]fs.DirEntry {
	byAddress := map[string]fs.DirEntry{}
	for _, entry := range entries {
		if !eventlog.IsLog(entry) {
			continue
		}
		address := eventlog.Stem(entry.Name())
		switch other := byAddress[address]; {
		case other == nil:
			byAddress[address] = entry
		case other.IsDir() == entry.IsDir() && entry.Name() == address:
			byAddress[other.Name()], byAddress[address] = other, entry
		case other.IsDir() == entry.IsDir():
			byAddress[entry.Name()] = entry
		// A file and a folder are one log, as Flint writes it to a store. The folder is ahead until the file is whole.
		case entry.IsDir() && eventlog.InProgress(other.Name()), !entry.IsDir() && !eventlog.InProgress(entry.Name()):
			byAddress[address] = entry
		}
	}
	return byAddress
}

// refresh brings the summaries up to date. If ctx ends first, the work goes on for a later request.
func (h *history) refresh(ctx context.Context) {
	h.mu.Lock()
	if h.scanning == nil {
		h.scanning = make(chan struct{})
		go h.scan()
	}
	done := h.scanning
	h.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (h *history) scan() {
	h.list()
	h.mu.Lock()
	// Ids begin with a time, so the newest applications are read first.
	logs := slices.SortedFunc(maps.Values(h.logs), func(a, b *logFile) int { return cmp.Compare(b.address, a.address) })
	h.mu.Unlock()
	for _, l := range logs {
		h.summarise(l)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.scanning)
	h.scanning = nil
}

func (h *history) summarise(l *logFile) {
	h.mu.Lock()
	row := l.logRow
	h.mu.Unlock()
	if row.entry.IsDir() && row.HasEnd() && !row.InProgress && time.Since(l.scannedAt) < endedFolderAge {
		return
	}
	path := vfs.Join(h.folder, row.entry.Name())
	for l.follower == nil || errors.Is(l.follower.CatchUp(path, row.entry), eventlog.ErrReplaced) {
		l.follower = eventlog.Follow(h.files, nil)
	}
	l.scannedAt = time.Now()
	summary := l.follower.Summary()
	if row.InProgress && errors.Is(summary.Unreadable, fs.ErrNotExist) {
		return // it has just ended, and the next listing has its new name
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	l.Summary = summary
}

// rows returns the logs, the newest first, and the error of the last listing.
func (h *history) rows() (rows []logRow, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, l := range h.logs {
		rows = append(rows, l.logRow)
	}
	slices.SortFunc(rows, func(a, b logRow) int {
		return cmp.Or(b.Start.Time.Compare(a.Start.Time), cmp.Compare(a.address, b.address))
	})
	return rows, h.fault
}

// find returns the application that has an address, an id, or a log with a name that it has or once had. It may be nil.
func (h *history) find(ctx context.Context, name string) *Monitor {
	h.list()
	l := h.lookUp(name)
	if l == nil { // an id is known only once its log has been read
		h.refresh(ctx)
		l = h.lookUp(name)
	}
	if l == nil {
		return nil
	}
	m := h.load(l)
	if locked(m, func() bool { return errors.Is(m.source.Unreadable, fs.ErrNotExist) }) { // it has just got its last name
		h.list()
		m = h.load(l)
	}
	return m
}

func (h *history) lookUp(name string) (found *logFile) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := cmp.Or(h.logs[name], h.logs[eventlog.Stem(name)]); l != nil {
		return l
	}
	for _, l := range h.logs {
		// Spark's attempts at one application share its id, which stands for the last.
		if l.Start.ID == name && (found == nil || l.address > found.address) {
			found = l
		}
	}
	return found
}

func (h *history) load(l *logFile) *Monitor {
	h.mu.Lock()
	l.full = cmp.Or(l.full, new(loadedLog))
	h.loaded = append(slices.DeleteFunc(h.loaded, func(other *logFile) bool { return other == l }), l)
	if len(h.loaded) > loadedLogs {
		h.loaded[0].full = nil
		h.loaded = slices.Delete(h.loaded, 0, 1)
	}
	full, entry := l.full, l.entry
	h.mu.Unlock()
	return full.catchUp(h.files, vfs.Join(h.folder, entry.Name()), entry, historyRoot(l.address))
}

func historyRoot(address string) string { return "/history/" + url.PathEscape(address) }
