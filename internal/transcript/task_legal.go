package transcript

import (
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file proves that the peer uses tasks only as they were negotiated.

// TaskSupport returns what the server has listed about running the tool of a call as a task, if it runs any that way.
func (s *Session) TaskSupport(tool string) profile.TaskSupport {
	listed := s.t.Profile.CatalogIn(s.Revision).Tool(tool)
	if listed == nil || !s.RunsAsTask(schema.Server, "tools/call") {
		return profile.TaskForbidden
	}
	return listed.TaskSupport
}

func (s *Session) taskNegotiated(m *Message) bool {
	asks := m.Params.Get("task") != nil
	switch {
	case m.createdTask() != nil && s.Modern():
		return m.Request.Method == "tools/call" && m.Request.TakesTasks()
	case m.createdTask() != nil:
		return m.Request.Params.Get("task") != nil && s.RunsAsTask(s.t.sideOf(Peer), m.Request.Method)
	case m.Kind != Request || s.Modern():
		return true
	case m.Method == "tools/call":
		support := s.TaskSupport(m.Handler())
		return support == profile.TaskOptional || asks == (support == profile.TaskRequired)
	}
	return !asks || s.RunsAsTask(s.t.sideOf(Target), m.Method)
}

// relatesToOwnTask rules out a request that claims to belong to a task which the peer does not run. Its answer may wait with that task.
func (s *Session) relatesToOwnTask(m *Message) bool {
	return m.Kind != Request || m.RelatedTask() == "" || s.TaskOf(Peer, m.RelatedTask()) != nil
}
