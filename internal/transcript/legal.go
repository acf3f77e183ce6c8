package transcript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A proof is one thing that has to be shown of a message of the peer, and the flaw that it has otherwise.
type proof struct {
	holds     func(*Session, *Message) bool
	otherwise Flaw
}

// proofs hold the peer to more than the schema, the most basic first. A proof that is in doubt
// fails: that can only cost a finding, and never accuses.
var proofs = []proof{
	{func(_ *Session, m *Message) bool { return !hasLoneSurrogate(m.Frame) }, NotUTF8},
	{func(_ *Session, m *Message) bool { return !confusable(m.Params) }, BadEnvelope},
	{func(_ *Session, m *Message) bool { return m.Flaw != BadParams }, BadParams},
	{(*Session).inOrder, Early},
	{func(_ *Session, m *Message) bool { return plainEnvelope(m) }, BadEnvelope},
	{func(_ *Session, m *Message) bool { return m.Reuses == nil }, ReusedID},
	{func(_ *Session, m *Message) bool { return !m.complains() }, Complaint},
	{func(_ *Session, m *Message) bool { return m.Kind != Response || m.complains() || IsID(m.ID) }, BadID},
	{func(_ *Session, m *Message) bool { return m.Kind != Response || !IsID(m.ID) || m.Request.Answer() == m }, Stray},
	{func(_ *Session, m *Message) bool { return exactNumbers(m) }, HugeNumber},
	{func(_ *Session, m *Message) bool { return ordinary(m) }, Oversize},
	{(*Session).inRevision, OtherVersion},
	{(*Session).fitsSchema, BadParams},
	{(*Session).negotiated, Unnegotiated},
	{(*Session).taskNegotiated, Unnegotiated},
	{(*Session).requested, Unrequested},
	{(*Session).relatesToOwnTask, Unrequested},
	{(*Session).tokenIsFree, ReusedToken},
}

// prove records every defect of a message of the peer. It is legal if there is none.
func (s *Session) prove(m *Message, unseen []Flaw) {
	add := func(flaw Flaw, present bool) {
		if present && flaw != Intact && !slices.Contains(m.Flaws, flaw) {
			m.Flaws = append(m.Flaws, flaw)
		}
	}
	add(StrayBatch, m.Batched && m.Kind != Junk && !s.hasBatches())
	add(Oversize, slices.Contains(unseen, Oversize))
	add(m.Flaw, m.Flaw != BadParams)
	for _, flaw := range unseen {
		add(flaw, flaw != BadParams) // a target reads the envelope before the body
	}
	for _, p := range proofs {
		add(p.otherwise, m.Kind != Junk && !p.holds(s, m))
	}
	if add(BadParams, slices.Contains(unseen, BadParams)); len(m.Flaws) > 0 {
		m.Flaw = m.Flaws[0]
		s.addBadInput(BadInput{Flaws: m.Flaws, Message: m, Stream: m.Stream})
	}
}

func (s *Session) hasBatches() bool {
	return s.Revision == schema.Rev20250326 && s.Ready.Happened() && s.t.Profile.Transport != profile.SSE
}

// inOrder reports whether a correct peer could send the message at this point of the session.
func (s *Session) inOrder(m *Message) bool {
	asClient, shaken, ready := s.t.sideOf(Peer) == schema.Client, s.Handshake() != nil, s.Ready.Happened()
	switch {
	case asClient && s.Left.Happened() && m.Stream != nil:
		return false
	case m.Kind == Response:
		return !asClient || !s.Modern()
	case m.Method == "initialize":
		return asClient && !s.Modern() && !shaken && !m.Batched
	case m.Method == "notifications/initialized":
		return asClient && !s.Modern() && shaken && !ready
	case asClient:
		return ready || s.Modern() || m.Method == "ping"
	}
	return ready && (!s.Modern() || m.Kind == Notification)
}

var envelopeNames = []string{"jsonrpc", "id", "method", "params", "result", "error"}

// plainEnvelope rules out a member that is repeated or unknown, and a method that is named like the other
// kind of message. Decoders differ on those, and some read a member in another letter case as the real thing.
func plainEnvelope(m *Message) bool {
	for i, key := range m.Value.Keys {
		if !slices.Contains(envelopeNames, key) || slices.Index(m.Value.Keys, key) < i {
			return false
		}
	}
	return m.Kind == Response || (m.Kind == Notification) == strings.HasPrefix(m.Method, "notifications/")
}

// complains reports whether the message is an error about something whose id could not be read.
func (m *Message) complains() bool { return m.Error != nil && (m.ID == nil || m.ID.Is(jsontree.Null)) }

// exactNumbers rules out an id or token that a double cannot hold, and one such as 1e2,
// which is an integer to JSON Schema and none to many a decoder.
func exactNumbers(m *Message) bool {
	spelledAsFloat := m.Kind == Request && m.ID.Is(jsontree.Number) && IsID(m.ID) && strings.ContainsAny(m.ID.Text, ".eE")
	return !HugeID(m.ID) && !HugeID(m.Token()) && !spelledAsFloat
}

// No target can call a frame within these limits too large.
const ordinarySize, ordinaryDepth = 256 << 10, 64

func ordinary(m *Message) bool {
	fewBrackets := strings.Count(m.Frame, "[")+strings.Count(m.Frame, "{") <= ordinaryDepth
	return len(m.Frame) <= ordinarySize && (fewBrackets || m.Depth() <= ordinaryDepth)
}

func (s *Session) inRevision(m *Message) bool {
	version := m.Meta("protocolVersion")
	if !s.Modern() {
		return version == nil
	}
	asksForTask := m.Kind == Request && m.Params.Get("task") != nil // which is a result of 2025-11-25
	return (version == nil || version.Str() == string(s.Revision)) && !asksForTask
}

// fitsSchema checks what classify has not: the params behind a broken envelope, and those of a method that
// this revision lacks. Those go by the newest that has it, as they may in a target that speaks both.
func (s *Session) fitsSchema(m *Message) bool {
	if m.Kind == Response || m.Params != nil && !m.Params.Is(jsontree.Object) {
		return true
	}
	if def := s.definition(m); def != nil {
		return m.Flaw == Intact || check(def, false, m.Params) == nil
	}
	for _, rev := range slices.Backward(schema.Revisions()) {
		for _, side := range []schema.Side{schema.Client, schema.Server} {
			if def := schema.For(rev).Method(side, m.Method); def != nil {
				return check(def, false, m.Params) == nil
			}
		}
	}
	// No revision has the method, but _meta is the same for all.
	def, meta := s.Method(Peer, "tools/list"), m.Params.Get("_meta")
	if def == nil || m.Kind != Request {
		return true
	}
	if meta == nil {
		return !s.Modern()
	}
	return check(def, false, jsontree.MustParse(`{"_meta":`+meta.String()+"}")) == nil
}

func (s *Session) tokenIsFree(m *Message) bool {
	if m.Kind != Request || m.Token() == nil {
		return true
	}
	return !slices.ContainsFunc(s.Offering(Peer, m.Token()), func(r *Message) bool {
		return r.Answer() == nil || r.Task != nil && r.Task.End() == nil
	})
}

// OrderMatters reports whether a message has, at any depth, two members of which a decoder may keep only the last.
func (m *Message) OrderMatters() (found bool) {
	m.Value.Walk(func(v *jsontree.Value) { found = found || confusable(v) })
	return found
}

// confusable reports whether a strict decoder may take two members for one, or a member for _meta.
func confusable(params *jsontree.Value) bool {
	if !params.Is(jsontree.Object) {
		return false
	}
	seen := make(map[string]bool, len(params.Keys))
	for _, key := range params.Keys {
		folded := strings.ToLower(key)
		if seen[folded] || folded == "_meta" && key != folded {
			return true
		}
		seen[folded] = true
	}
	return false
}

// escapes matches each escape in a JSON string, a surrogate pair as one. Its group is a surrogate that stands alone.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// hasLoneSurrogate finds text that fits JSON's grammar and is no Unicode. RFC 8259 § 8.2 lets a parser refuse it.
func hasLoneSurrogate(frame string) bool {
	if !strings.Contains(frame, `\ud`) && !strings.Contains(frame, `\uD`) {
		return false
	}
	return slices.ContainsFunc(escapes.FindAllStringSubmatch(frame, -1), func(match []string) bool { return match[1] != "" })
}
