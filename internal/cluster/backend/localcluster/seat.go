package localcluster

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/flint/flint/internal/base/child"
	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/cluster/backend/remote"
	"github.com/flint/flint/internal/scheduler/sched"
)

const (
	// exitGrace is how long an executor has to end its tasks when the application ends.
	exitGrace = time.Second
)

// seat keeps one executor running.
type seat struct {
	*cluster
	started chan<- error // is told once whether an executor joined, and is nil from then on
}

// death is how an executor ended.
type death struct {
	reason string // with its last output
	early  bool   // it counts towards a crash loop
	hung   bool   // it did not join in time
}

func (s *seat) run() {
	limit := conf.MaxExecutorRetries.Get(s.config.Settings)
	for streak := 0; ; {
		d := s.live()
		select {
		case <-s.closing:
			return
		default:
		}
		if streak++; !d.early {
			streak = 0
		}
		switch {
		case d.hung && s.started != nil:
			s.fail(fmt.Errorf("an executor could not start: %s", d.reason))
			return
		case streak >= limit:
			s.fail(remote.CrashLoop(streak, d.reason))
			return
		}
	}
}

func (s *seat) fail(err error) {
	s.config.Driver.Abort(err)
	s.reportStart(err)
}

func (s *seat) reportStart(err error) {
	if s.started != nil {
		s.started <- err
		s.started = nil
	}
}

// live runs one executor to its end.
func (s *seat) live() death {
	assignment := s.template
	assignment.ID, assignment.Dirs = s.nextID(), nil
	for _, parent := range s.template.Dirs {
		assignment.Dirs = append(assignment.Dirs, filepath.Join(parent, "executor-"+assignment.ID))
	}
	defer s.seats.Go(func() {
		for _, dir := range assignment.Dirs {
			_ = os.RemoveAll(dir) // the janitor tries again, and reports
		}
	})

	stdout, stderr := s.terminalFor(assignment.ID)
	out, err := newOutput(stdout, stderr, s.logs.open(assignment.ID))
	defer s.logs.retire(assignment.ID, conf.RetainedDeadExecutors.Get(s.config.Settings))
	if err != nil {
		return death{reason: "its output could not be opened: " + err.Error(), early: true}
	}
	defer s.follow(out)()
	joined := make(chan struct{})
	peer := s.Expect(assignment.ID, func() {
		out.unmute()
		close(joined)
	})
	var d death
	if p, err := s.program.start(assignment, out); err != nil {
		d = death{reason: "its process could not be started: " + err.Error(), early: true}
	} else {
		d = s.watch(p, peer, joined)
	}
	d.reason += out.close()
	peer.Lost(sched.Loss{Reason: d.reason, TasksAtFault: true})
	return d
}

// watch returns when the process has gone.
func (s *seat) watch(p *child.Process, peer *remote.Peer, joined <-chan struct{}) death {
	tooLate := time.After(s.startTimeout())
	for {
		select {
		case <-joined:
			joined, tooLate = nil, nil
			s.reportStart(nil)
			continue
		case <-tooLate:
			p.End()
			return death{reason: s.NeverJoined(), early: true, hung: true}
		case <-s.closing:
			if joined == nil {
				p.AwaitExit(exitGrace)
			}
		case <-peer.Unwanted():
		case <-p.Exited():
		}
		d := death{reason: p.End(), early: peer.DiedEarly()}
		if joined != nil {
			d.reason += remote.BeforeJoining
		}
		return d
	}
}
