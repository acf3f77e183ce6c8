package ledger

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file holds the conditions on tasks.

// TaskAllowance is the Allowance that a task's request would have had without a task.
func TaskAllowance(t *transcript.Transcript, task *transcript.Task) (time.Duration, bool) {
	unanswered := *task.Origin()
	unanswered.Answers = nil
	return Allowance(t, &unanswered)
}

// awaitedTask returns the task, of any session, whose result a request waits for, unless that is known to have ended.
func awaitedTask(t *transcript.Transcript, m *message) *transcript.Task {
	if m.Method != "tasks/result" {
		return nil
	}
	for _, s := range t.Sessions {
		if task := s.TaskOf(transcript.Target, m.Params.Get("taskId").Str()); task != nil && task.End() == nil {
			return task
		}
	}
	return nil
}

// taskKept holds for a subject that is about no task, too.
func (l *Ledger) taskKept(s *Subject) bool {
	task := s.Message.Task
	if task == nil {
		return true
	}
	cancels := func(m *message) bool { return m.Method == "tasks/cancel" && m.Params.Get("taskId").Str() == task.ID }
	byAnother := func(other *transcript.Session) bool {
		return other != l.Session && slices.ContainsFunc(other.Messages, cancels)
	}
	return !task.MayBeGone(s.settled) && !slices.ContainsFunc(l.Case.Sessions, byAnother)
}

var saysOverloaded = regexp.MustCompile(`(?i)\brate\b|rate.?limit|too many|too (?:fast|often|frequent)|` +
	`overload|\bbusy\b|limit (?:reached|exceeded)`)

// considered fails for an error that may stand for any request at all: one that speaks of load, or before 2026-07-28 one of HTTP.
func (l *Ledger) considered(s *Subject) bool {
	reply := s.Message.Answer()
	if reply == nil || reply.Error == nil {
		return true
	}
	return !saysOverloaded.MatchString(reply.Error.Get("message").Str()) && (l.Modern() || !reply.InErrorBody())
}

// mayAwaitTask reports whether the peer has said something unusual about a task of its own. The target may then poll for ever.
func mayAwaitTask(s *transcript.Session) bool {
	return slices.ContainsFunc(s.Messages, func(m *message) bool {
		if m.From != transcript.Peer || m.Plain {
			return false
		}
		return m.CreatedTask() != "" || m.Request != nil && strings.HasPrefix(m.Request.Method, "tasks/") ||
			m.Task != nil && m.Kind == transcript.Notification
	})
}

func (l *Ledger) plainTasks(*Subject) bool { return !mayAwaitTask(l.Session) }
