package eventlog

import (
	"fmt"
	"sync"

	"github.com/flint/flint/internal/files/vfs"
)

const (
	// A part is stored again and again as it grows, until it has this size.
	fullPart = 128 << 10
	// mostUnstored bounds the memory that a store's outage can take.
	mostUnstored = 64 << 20
)

// mirror is a second copy of a running application's log, as one of Spark's rolling folders. It is needed because
// readers see nothing of an open file on S3, and only its full blocks on HDFS. It is removed once the log itself is whole,
// and so stays if the driver crashes. A nil mirror does nothing.
type mirror struct {
	files      vfs.Files
	folder, id string
	warn       func(string)

	storing sync.Mutex // guards these, and is held while the store is waited for
	index   int        // of the current part
	stored  int        // its bytes in the store
	begun   bool
	warned  bool

	mu      sync.Mutex
	text    []byte // the current part, in whole lines
	givenUp bool
}

func newMirror(files vfs.Files, logs, id string, warn func(string)) *mirror {
	return &mirror{files: files, folder: vfs.Join(logs, rollingPrefix+id), id: id, warn: warn, index: 1}
}

// Write takes one line. It never waits for the store, and never fails.
func (m *mirror) Write(line []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.givenUp && len(m.text) > mostUnstored {
		m.givenUp = true
		m.warn("the history will not follow this application until it ends, because " + m.folder + " is too slow")
	}
	if !m.givenUp {
		m.text = append(m.text, line...)
	}
	return len(line), nil
}

// store writes the current part if it has grown. After an error, the next call tries again.
func (m *mirror) store() {
	if m == nil {
		return
	}
	m.storing.Lock()
	defer m.storing.Unlock()
	m.mu.Lock()
	text := m.text // Write only adds to it
	m.mu.Unlock()
	if len(text) <= m.stored {
		return
	}
	if err := m.storePart(text); err != nil {
		if !m.warned {
			m.warned = true
			m.warn(fmt.Sprintf("the history lags behind this application: %v", err))
		}
		return
	}
	m.stored = len(text)
	if m.stored >= fullPart {
		m.mu.Lock()
		m.text = append([]byte(nil), m.text[m.stored:]...)
		m.mu.Unlock()
		m.index, m.stored = m.index+1, 0
	}
}

func (m *mirror) storePart(text []byte) error {
	if !m.begun {
		if err := m.files.WriteFile(vfs.Join(m.folder, statusPrefix+m.id+inProgress), nil); err != nil {
			return err
		}
		m.begun = true
	}
	return m.files.WriteFile(vfs.Join(m.folder, fmt.Sprintf("%s%d_%s", partPrefix, m.index, m.id)), text)
}

func (m *mirror) remove() {
	if m == nil {
		return
	}
	m.storing.Lock()
	defer m.storing.Unlock()
	m.mu.Lock()
	m.text, m.givenUp = nil, true
	m.mu.Unlock()
	if !m.begun {
		return
	}
	if err := m.files.Remove(m.folder); err != nil {
		m.warn(fmt.Sprintf("the event log is whole, but its running copy was not removed: %v", err))
	}
}
