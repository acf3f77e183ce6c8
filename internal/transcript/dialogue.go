package transcript

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// An event is one entry in the order of a transcript. Its text is made only when somebody reads it.
type event struct {
	from    Party
	role    Role
	routine bool
	aside   bool // from neither party
	message *Message
	text    func() string
}

// A Turn is a line of the dialogue, and whether it is mere routine.
type Turn struct {
	finding.Line
	Routine bool
	// Aside marks the routine of a session other than the main one.
	Aside bool
}

func (s *Session) add(e event) Moment {
	t := s.t
	e.role, e.routine = s.Role, t.Routine || e.routine
	t.events = append(t.events, e)
	if t.Watch != nil {
		if turn := e.turn(); turn.Text != "" {
			turn.Text = t.SentCredentials.Hide(turn.Text)
			t.Watch(turn)
		}
	}
	return Moment{len(t.events), t.Now()}
}

// Mark returns the present moment.
func (s *Session) Mark() Moment { return s.add(event{}) }

// Say records an act of one party that is no message.
func (s *Session) Say(from Party, format string, args ...any) Moment {
	return s.add(event{from: from, text: func() string { return strings.TrimRight(fmt.Sprintf(format, args...), " ") }})
}

// Remark records something that neither party did, such as time passing.
func (s *Session) Remark(format string, args ...any) Moment {
	return s.add(event{aside: true, text: func() string { return strings.TrimRight(fmt.Sprintf(format, args...), " ") }})
}

// resumeHeader is spelled as net/http does, to compare with the names of altered headers.
const resumeHeader = "Last-Event-Id"

// Open records the head of an HTTP request. altered is as in Stream.
func (s *Session) Open(from Party, verb, path string, header http.Header, altered []string) *Stream {
	st := &Stream{Number: len(s.Streams) + 1, Verb: verb, Path: path, Request: header, Altered: altered}
	s.Streams = append(s.Streams, st)
	if slices.ContainsFunc(altered, func(what string) bool { return what != "cut" }) {
		s.addBadInput(BadInput{Flaws: []Flaw{BadHTTP}, Stream: st})
	}
	st.Opened = s.add(event{from: from, routine: verb == "POST" && len(altered) == 0, text: func() string {
		shown := altered
		if header.Get(resumeHeader) != "" && !slices.Contains(shown, resumeHeader) {
			shown = append(slices.Clone(shown), resumeHeader)
		}
		return fmt.Sprintf("%s #%d%s", verb, st.Number, describe(header, shown))
	}})
	return st
}

// Respond records the head of an HTTP response.
func (s *Session) Respond(from Party, st *Stream, status int, header http.Header) {
	st.Status, st.Response = status, header
	altered := len(st.Altered) > 0
	st.Answered = s.add(event{from: from, routine: st.Accepted() && st.Verb == "POST" && !altered, text: func() string {
		text := fmt.Sprintf("HTTP %d to %s #%d", status, st.Verb, st.Number)
		if from == Peer {
			return text + describe(header, st.Altered)
		}
		if len(st.Down) == 0 && st.Body != "" {
			text += ": " + strings.TrimSpace(st.Body)
		}
		return text
	}})
}

// describe shows the named headers only, so credentials never reach a dialogue.
func describe(header http.Header, names []string) (text string) {
	for _, name := range names {
		if values := header.Values(name); len(values) > 0 {
			text += fmt.Sprintf(", %s: %s", name, strings.Join(values, " | "))
		} else if name != strings.ToLower(name) {
			text += ", no " + name
		}
	}
	return text
}

// End records the end of an exchange, if it has not ended.
func (s *Session) End(by Party, st *Stream, broken bool) {
	if st.Ended.Happened() {
		return
	}
	st.EndedBy, st.Broken = by, broken
	expected := !broken && st.Answered.Happened() && (st.Verb != "GET" || !st.Accepted())
	for _, m := range st.Up {
		expected = expected && (m.Kind != Request || m.Answer() != nil || !st.Accepted())
	}
	st.Ended = s.add(event{from: by, routine: expected, text: func() string {
		if broken {
			return fmt.Sprintf("breaks off %s #%d", st.Verb, st.Number)
		}
		return fmt.Sprintf("ends %s #%d", st.Verb, st.Number)
	}})
}

// lineLimit keeps one frame to about two lines of a terminal.
const lineLimit = 200

func (e event) turn() Turn {
	turn := Turn{Routine: e.routine, Aside: e.routine && e.role != Main}
	switch {
	case e.message != nil && e.message.Value != nil && e.message.Batched:
		turn.Text = "in a batch: " + e.message.Value.Text
	case e.message != nil && strings.TrimSpace(e.message.Frame) != e.message.Frame || e.message != nil && e.message.Frame == "":
		turn.Text = fmt.Sprintf("%q", textsafe.Clip(e.message.Frame, lineLimit))
	case e.message != nil:
		turn.Text = brief(e.message)
	case e.text != nil:
		turn.Text = e.text()
	default:
		return turn
	}
	if turn.Text = textsafe.Clip(turn.Text, lineLimit); e.role != Main {
		turn.Text = e.role.Describe() + ": " + turn.Text
	}
	// A cancellation is often the cause of what follows, even where it is routine to send one.
	if e.message != nil && e.message.Method == "notifications/cancelled" && e.role == Main {
		turn.Routine = false
	}
	if !e.aside {
		turn.From = [...]string{"peer", "target"}[e.from]
	}
	return turn
}

// Describe names the session of a role for a reader.
func (r Role) Describe() string {
	switch r {
	case Second, Third:
		return string(r) + " client"
	case Bystander:
		return "other session"
	case Fresh:
		return "new session"
	}
	return string(r) + " session"
}

// brief folds the members that every message of 2026-07-28 repeats, so that a
// line has room for what differs.
func brief(m *Message) string {
	text := m.Frame
	if m.Flaw != Intact {
		return text
	}
	for _, body := range []string{"params", "result"} {
		if meta := m.Value.Get(body, "_meta").Source(); len(meta) > 80 && strings.Contains(meta, MetaPrefix) {
			text = strings.Replace(text, meta, "{…}", 1)
		}
	}
	return text
}

// Turns returns the whole dialogue, with the turn at each blamed moment marked.
func (t *Transcript) Turns(blamed ...Moment) []Turn {
	var turns []Turn
	for i, e := range t.events {
		if turn := e.turn(); turn.Text != "" {
			turn.Blamed = slices.ContainsFunc(blamed, func(m Moment) bool { return m.Seq == i+1 })
			turns = append(turns, turn)
		}
	}
	return turns
}

// Excerpt picks the few turns that matter: no routine, and little after the last blamed one.
func Excerpt(turns []Turn) []finding.Line {
	const head, tail = 5, 7
	for i, turn := range slices.Backward(turns) {
		if turn.Blamed {
			turns = turns[:i+1]
			break
		}
	}
	var lines []finding.Line
	for _, turn := range turns {
		if !turn.Routine || turn.Blamed {
			lines = append(lines, turn.Line)
		}
	}
	if len(lines) == 0 { // the routine itself went wrong
		for _, turn := range turns[max(0, len(turns)-3):] {
			lines = append(lines, turn.Line)
		}
	}
	if len(lines) <= head+tail+1 {
		return lines
	}
	middle := lines[head : len(lines)-tail]
	kept := slices.DeleteFunc(slices.Clone(middle), func(l finding.Line) bool { return !l.Blamed })
	gap := finding.Line{Text: fmt.Sprintf("%d lines left out", len(middle)-len(kept))}
	if len(middle)-len(kept) < 2 {
		return lines
	}
	return slices.Concat(lines[:head], kept, []finding.Line{gap}, lines[len(lines)-tail:])
}
