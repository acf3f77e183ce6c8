// Package capture writes a played session out in full, so that a test in any language
// can play the peer's part again with nothing but a JSON parser.
package capture

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// An Event is one act. docs/corpora.md describes its JSON form.
type Event struct {
	// From is "peer", "target", or "caller" for the code that drives a client.
	From string `json:"from"`
	// Type is "request", "response", "frame", "end" or "call".
	Type   string `json:"type"`
	Millis int64  `json:"ms"`
	// Exchange numbers the HTTP request that the event belongs to.
	Exchange int `json:"exchange,omitempty"`

	Verb    string      `json:"verb,omitempty"`
	Path    string      `json:"path,omitempty"`
	Status  int         `json:"status,omitempty"`
	Headers http.Header `json:"headers,omitempty"`

	// A frame is in Text, or in Bytes if it is not UTF-8.
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"base64,omitempty"`
	Flaw  string `json:"flaw,omitempty"`

	Broken bool   `json:"broken,omitempty"`
	Method string `json:"method,omitempty"`

	seq int
}

// Of returns the events of the main session, in order.
func Of(t *transcript.Transcript) (events []Event) {
	s := t.Main()
	if s == nil {
		return nil
	}
	add := func(at transcript.Moment, from transcript.Party, e Event) {
		if e.From == "" {
			e.From = [...]string{transcript.Peer: "peer", transcript.Target: "target"}[from]
		}
		if e.Millis, e.seq = at.At.Milliseconds(), at.Seq; at.Happened() {
			events = append(events, e)
		}
	}
	client, server := transcript.Peer, transcript.Target
	if t.Profile.Side == schema.Client {
		client, server = server, client
	}
	for _, st := range s.Streams {
		path, _, _ := strings.Cut(st.Path, "?") // the query may hold a key
		add(st.Opened, client, Event{Type: "request", Exchange: st.Number, Verb: st.Verb, Path: path, Headers: public(st.Request, s.ID)})
		add(st.Answered, server, Event{Type: "response", Exchange: st.Number, Status: st.Status, Headers: public(st.Response, s.ID)})
		add(st.Ended, st.EndedBy, Event{Type: "end", Exchange: st.Number, Broken: st.Broken})
	}
	for i, m := range s.Messages {
		if i > 0 && m.Batched && s.Messages[i-1].Batched && s.Messages[i-1].Frame == m.Frame {
			continue
		}
		e := Event{Type: "frame", Text: m.Frame, Flaw: string(m.Flaw)}
		if !utf8.ValidString(m.Frame) {
			e.Text, e.Bytes = "", []byte(m.Frame)
		}
		if m.Stream != nil {
			e.Exchange = m.Stream.Number
		}
		add(m.Moment, m.From, e)
	}
	for _, c := range s.Calls {
		add(c.Started, client, Event{From: "caller", Type: "call", Method: c.Method, Text: c.Params})
	}
	add(s.Left, transcript.Peer, Event{Type: "end"})
	add(s.Closed, transcript.Target, Event{Type: "end"})
	slices.SortStableFunc(events, func(a, b Event) int { return a.seq - b.seq })
	return events
}

// public keeps the headers of the protocol, since any other may be a credential.
func public(header http.Header, session string) http.Header {
	kept := http.Header{}
	for name, values := range header {
		switch name := http.CanonicalHeaderKey(name); {
		case name == "Mcp-Session-Id" && slices.Equal(values, []string{session}):
			kept[name] = []string{"$session"}
		case strings.HasPrefix(name, "Mcp-") || slices.Contains([]string{"Accept", "Content-Type", "Last-Event-Id", "Origin"}, name):
			kept[name] = values
		}
	}
	return kept
}
