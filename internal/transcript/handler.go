package transcript

import (
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/exception"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file reads the requests that run a server's own handlers: calls of tools, prompts and resources.

// An Ending is how such a request went.
type Ending string

const (
	Succeeded Ending = "ok"
	// Rejected is an error that was meant, and FailedInside an exception or an internal error.
	Rejected     Ending = "rejected"
	FailedInside Ending = "failed"
	Unanswered   Ending = "unanswered"
	// Unfinished is a request that was given up, or that goes on with further input, or as a task that has given no result.
	Unfinished Ending = ""
)

// RunsHandler reports whether a message of the peer asks for a tool, a prompt or a resource.
func (m *Message) RunsHandler() bool {
	return m.Kind == Request && m.From == Peer && (m.Method == "tools/call" || m.Method == "prompts/get" || m.Method == "resources/read")
}

// Handler returns the name of the tool or prompt, or the URI.
func (m *Message) Handler() string {
	if m.Method == "resources/read" {
		return m.Params.Get("uri").Str()
	}
	return m.Params.Get("name").Str()
}

// SameRequest reports whether two requests ask for the same thing, whatever their ids and _meta.
func (m *Message) SameRequest(other *Message) bool {
	same := func(member string) bool { return m.Params.Get(member).Source() == other.Params.Get(member).Source() }
	return m.Method == other.Method && same("name") && same("uri") && same("arguments") && same("cursor")
}

// Final returns the response to a request or, if that is a task, the response that the task ended with. It may be nil.
func (m *Message) Final() *Message {
	if answer := m.Answer(); answer == nil || answer.createdTask() == nil {
		return answer
	}
	if m.Task == nil { // the task has no id
		return nil
	}
	return m.Task.Final()
}

// FinalResult returns the result in Final, or nil.
func (m *Message) FinalResult() *jsontree.Value {
	if final := m.Final(); final != nil {
		return final.Result
	}
	return nil
}

// Succeeded reports whether a request has a final result that is no error.
func (m *Message) Succeeded() bool {
	result := m.FinalResult()
	goesOn := result.Get("resultType").Str() == "input_required"
	return result != nil && !goesOn && result.Get("isError").Source() != "true"
}

// ErrorText returns the message of an error response, or the text of a result with isError. It reports whether the answer is either.
func (m *Message) ErrorText() (string, bool) {
	switch answer := m.Final(); {
	case answer == nil:
		return "", false
	case answer.Error != nil:
		return answer.Error.Get("message").Str(), true
	case answer.Result.Get("isError").Source() != "true":
		return "", false
	}
	for _, block := range m.FinalResult().Get("content").List() {
		if text := block.Get("text").Str(); text != "" {
			return text, true
		}
	}
	return "", true
}

// Ending returns how a request went, and the text of its error.
func (m *Message) Ending() (Ending, string) {
	switch text, failed := m.ErrorText(); {
	case m.Succeeded():
		return Succeeded, ""
	// Some SDKs refuse an invalid request as an internal error, before any handler runs.
	case failed && (m.Final().Code() == "-32603" && m.Flaw == Intact || exception.InMessage(text).Kind != ""):
		return FailedInside, text
	case failed:
		return Rejected, text
	case m.Final() == nil && m.Wait.Happened() && m.Flaw == Intact && !m.Cancelled.Happened():
		return Unanswered, ""
	}
	return Unfinished, ""
}

// A Walk is the requests by which the peer went through the pages of one list.
type Walk struct {
	Pages []*Message
	// Complete says that the last page was the end of the list.
	Complete bool
	// Controls ask for the same list in other ways: all at once, or from just before a cursor.
	Controls []*Message
}

// An Expectation is a check of the user's on the answer to a request.
type Expectation struct {
	Request *Message
	// Name tells it from other checks. Unmet says what is wrong, and is empty if the check holds.
	Name, Unmet string
}
