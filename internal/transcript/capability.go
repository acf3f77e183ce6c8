package transcript

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// This file proves that the peer uses only what was negotiated, and notifies only of what was asked for.

// Capability names what the receiver of a request must have declared, or is "" for a method that needs nothing.
func Capability(method string) string {
	switch feature, _, _ := strings.Cut(method, "/"); feature {
	case "tools", "prompts", "resources", "logging", "tasks", "sampling", "elicitation", "roots":
		return feature
	case "completion":
		return "completions"
	}
	return ""
}

// Declares reports whether a side has the capability at a path.
func (s *Session) Declares(side schema.Side, path ...string) bool {
	return declared(s.Capabilities(side), path...)
}

func declared(capabilities *jsontree.Value, path ...string) bool {
	v := capabilities.Get(path...)
	return v.Is(jsontree.Object) || v.Source() == "true"
}

func (s *Session) negotiated(m *Message) bool {
	own := s.t.sideOf(Peer)
	switch {
	case s.Modern(): // where only a client declares what it can be asked, and does so in each request
		for _, ask := range m.Result.Get("inputRequests").Members() {
			if m.Request != nil && !s.mayAsk(m.Request.Meta("clientCapabilities"), ask.Get("method").Str(), ask.Get("params")) {
				return false
			}
		}
		return m.Result.Get("resultType").Str() != "input_required" || m.Request == nil || MayNeedInput(m.Request.Method)
	case m.Kind == Request:
		// A server that lists tools has them, and capability-declared reports that it does not say so.
		listed := Capability(m.Method) == "tools" && len(s.t.Profile.Tools) > 0
		return listed || s.mayAsk(s.Capabilities(own.Other()), m.Method, m.Params)
	case m.Method == "notifications/message":
		return s.Declares(own, "logging")
	case strings.HasSuffix(m.Method, "/list_changed"):
		return s.Declares(own, strings.Split(m.Method, "/")[1], "listChanged")
	}
	return true
}

// MayNeedInput reports whether a request of the method may get input_required.
func MayNeedInput(method string) bool {
	return method == "tools/call" || method == "prompts/get" || method == "resources/read"
}

// mayAsk reports whether a receiver with these capabilities has offered all that a request uses.
func (s *Session) mayAsk(capabilities *jsontree.Value, method string, params *jsontree.Value) bool {
	feature := Capability(method)
	has := func(path ...string) bool { return declared(capabilities, path...) }
	switch {
	case method == "tasks/list" || method == "tasks/cancel":
		return has(strings.Split(method, "/")...)
	case feature == "tasks": // a side that only asks for tasks may declare the capability too
		return has(feature, "requests")
	case feature == "" || feature == "completions" && s.Revision == schema.Rev20241105:
		return true
	case method == "resources/subscribe" || method == "resources/unsubscribe":
		return has(feature, "subscribe")
	case feature == "sampling" && (params.Get("tools") != nil || params.Get("toolChoice") != nil):
		return has(feature, "tools")
	case feature == "elicitation" && params.Get("mode").Str() == "url":
		return has(feature, "url")
	}
	return has(feature)
}

// requested reports whether a notification is about something that exists, for a target that wants to hear of it.
func (s *Session) requested(m *Message) bool {
	if m.Kind != Notification {
		return true
	}
	switch m.Method {
	case "notifications/progress":
		r := s.reportedOn(m)
		return r != nil && r.Answer() == nil && (len(r.Progress) == 0 || r.Progress[len(r.Progress)-1].Amount() < m.Amount())
	case "notifications/cancelled":
		if s.Modern() && s.t.sideOf(Peer) == schema.Server {
			return s.Subscription(m.Params.Get("requestId")) != nil
		}
		return slices.ContainsFunc(s.Requests(Peer, m.Params.Get("requestId")), func(r *Message) bool { return r.Method != "initialize" })
	case "notifications/tasks/status":
		return s.TaskOf(Peer, m.Params.Get("taskId").Str()) != nil
	case "notifications/elicitation/complete":
		return s.sent(Peer, func(r *Message) bool {
			return r.Kind == Request && SameID(r.Params.Get("elicitationId"), m.Params.Get("elicitationId"))
		})
	case "notifications/message":
		return !s.Modern() || s.sent(Target, func(r *Message) bool { return r.Meta("logLevel") != nil && r.Answer() == nil })
	}
	switch filter := m.Filter(); {
	case filter == "":
		return true
	case s.Modern():
		listen := s.Subscription(m.Meta("subscriptionId"))
		return listen != nil && (filter == Acknowledgment || listen.Wants(filter))
	case filter == resourceFilter:
		return s.sent(Target, func(r *Message) bool {
			return r.Method == "resources/subscribe" && SameID(r.Params.Get("uri"), m.Params.Get("uri"))
		})
	default:
		return filter != Acknowledgment
	}
}

func (s *Session) sent(from Party, match func(*Message) bool) bool {
	return slices.ContainsFunc(s.Messages, func(m *Message) bool { return m.From == from && match(m) })
}

// Acknowledgment is the Filter of the notification that opens every subscription.
const Acknowledgment = "acknowledged"

const resourceFilter = "resourceSubscriptions"

// Filter names the member of a listen request's filter that asks for the notification, or is "".
func (m *Message) Filter() string {
	switch m.Method {
	case "notifications/tools/list_changed", "notifications/prompts/list_changed", "notifications/resources/list_changed":
		return strings.Split(m.Method, "/")[1] + "ListChanged"
	case "notifications/resources/updated":
		return resourceFilter
	case "notifications/tasks":
		return "taskIds"
	case "notifications/subscriptions/acknowledged":
		return Acknowledgment
	}
	return ""
}

// Wants reports whether a listen request asks for a kind of notification.
func (m *Message) Wants(filter string) bool {
	wanted := m.Params.Get("notifications", filter)
	return wanted.Source() == "true" || len(wanted.List()) > 0
}

// Subscription returns the client's listen request with the id, or nil.
func (s *Session) Subscription(id *jsontree.Value) *Message {
	client := Peer
	if s.t.Profile.Side == schema.Client {
		client = Target
	}
	for _, m := range s.Requests(client, id) {
		if m.Method == "subscriptions/listen" {
			return m
		}
	}
	return nil
}
