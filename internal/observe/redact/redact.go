// Package redact hides the passwords in the texts of events, on their way to a page or a log.
package redact

import (
	"errors"
	"slices"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/model/task"
)

// Event returns e with no password in any text that a program or a library may have worded.
// It changes nothing that e refers to, since other listeners have the same event.
func Event(e event.Event) event.Event {
	hide := conf.RedactText
	switch e := e.(type) {
	case event.TaskEnded:
		if e.Ending != task.Succeeded {
			return taskEnded(e)
		}
	case event.ApplicationStarted:
		e.Name = hide(e.Name)
		e.Settings = slices.Clone(e.Settings)
		for i, s := range e.Settings {
			e.Settings[i].Value = conf.Redact(s.Key, s.Value)
		}
		return e
	case event.ApplicationEnded:
		e.Reason = hide(e.Reason)
		return e
	case event.JobStarted:
		e.Description, e.Group = hide(e.Description), hide(e.Group)
		return e
	case event.JobEnded:
		if e.Err != nil {
			if shown := hide(e.Err.Error()); shown != e.Err.Error() {
				e.Err = errors.New(shown)
			}
		}
		return e
	case event.StageCompleted:
		e.Failure = hide(e.Failure)
		return e
	case event.ExecutorRemoved:
		e.Reason = hide(e.Reason)
		return e
	case event.Warning:
		e.Message = hide(e.Message)
		return e
	}
	return e
}

func taskEnded(e event.TaskEnded) event.TaskEnded {
	e.Reason = conf.RedactText(e.Reason)
	if e.Failure != nil {
		failure := *e.Failure
		failure.Message, failure.Stack = conf.RedactText(failure.Message), conf.RedactText(failure.Stack)
		e.Failure = &failure
	}
	return e
}
