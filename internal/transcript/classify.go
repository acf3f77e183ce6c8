package transcript

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Flaw is what keeps a message from being valid and in order.
type Flaw string

const (
	Intact Flaw = ""

	// Flaws of shape, found in the messages of both parties.
	NotUTF8        Flaw = "not-utf8"
	NotMessage     Flaw = "junk"
	BadVersion     Flaw = "bad-version"
	BadID          Flaw = "bad-id"
	NotificationID Flaw = "notification-id"
	NotOneOutcome  Flaw = "not-one-outcome"
	BadError       Flaw = "bad-error"
	BadEnvelope    Flaw = "bad-envelope"
	BadParams      Flaw = "bad-params"
	BadResult      Flaw = "bad-result"

	// Flaws of the peer only: well-shaped, but nothing that a target has to put up with.
	Early        Flaw = "out-of-order"
	ReusedID     Flaw = "reused-id"
	Stray        Flaw = "stray-response"
	Complaint    Flaw = "error-without-id"
	StrayBatch   Flaw = "unagreed-batch"
	OtherVersion Flaw = "other-version"
	Oversize     Flaw = "oversize"
	HugeNumber   Flaw = "huge-id"
	BadHTTP      Flaw = "bad-http"
	BadFraming   Flaw = "bad-framing"
)

// Class folds the flaws that one piece of code usually rejects into one word for keys.
func (f Flaw) Class() string {
	switch f {
	case BadVersion, BadID, NotificationID, NotOneOutcome, BadError:
		return string(BadEnvelope)
	case NotUTF8:
		return string(NotMessage)
	}
	return string(f)
}

const clientSide = schema.Client

func (t *Transcript) sideOf(p Party) schema.Side {
	if p == Target {
		return t.Profile.Side
	}
	return t.Profile.Side.Other()
}

// Method returns the definition of a method that a party sends, or nil.
func (s *Session) Method(from Party, name string) *schema.Method {
	return s.t.Protocol(s.Revision).Method(s.t.sideOf(from), name)
}

func (s *Session) classify(m *Message) {
	if m.Flaw, m.Why = s.envelopeFlaw(m); m.Flaw != Intact {
		return
	}
	var err error
	switch {
	case m.Kind != Response:
		if def := s.definition(m); def != nil {
			m.Flaw, err = BadParams, check(def, false, m.Params)
		}
	case m.Result != nil && m.Request != nil:
		def := s.definition(m.Request)
		if settled := schema.Revision(m.Result.Get("protocolVersion").Str()); m.Request.Method == "initialize" && schema.For(settled) != nil {
			def = s.t.Protocol(settled).Method(schema.Client, "initialize")
		}
		if def != nil && !def.Notification {
			m.Flaw, err = BadResult, check(def, true, m.Result)
		}
	}
	if err == nil {
		m.Flaw = Intact
		return
	}
	m.Why = err.Error()
	if invalid := (*schema.Invalid)(nil); errors.As(err, &invalid) {
		m.Path = invalid.Path
	}
}

// definition looks a client's message up in the era that the message itself is from.
func (s *Session) definition(m *Message) *schema.Method {
	rev := s.Revision
	if m.From == Target && s.t.Profile.Side == schema.Client && !s.Ready.Happened() {
		if rev = schema.Rev20251125; m.Meta("protocolVersion") != nil {
			rev = schema.Rev20260728
		}
	}
	return s.t.Protocol(rev).Method(s.t.sideOf(m.From), m.Method)
}

func (s *Session) envelopeFlaw(m *Message) (Flaw, string) {
	switch {
	case !utf8.ValidString(m.Value.Source()) || m.Value == nil && !utf8.ValidString(m.Frame):
		return NotUTF8, "the bytes are not UTF-8"
	case m.Kind == Junk:
		return NotMessage, "this is no JSON-RPC message"
	case m.Value.Get("jsonrpc").Str() != "2.0":
		return BadVersion, `jsonrpc is not "2.0"`
	case m.Kind == Response:
		return responseFlaw(m)
	case !m.Value.Get("method").Is(jsontree.String) || m.Result != nil || m.Error != nil:
		return BadEnvelope, "the method is no string, or stands beside a result or error"
	case m.Params != nil && !m.Params.Is(jsontree.Object):
		return BadEnvelope, "params is no object"
	}
	def := s.definition(m)
	switch {
	case m.Kind == Request && def != nil && def.Notification:
		return NotificationID, "a notification has an id"
	case m.Kind == Request && !IsID(m.ID):
		return BadID, "the id is no string or integer"
	case m.Kind == Notification && def != nil && !def.Notification:
		return BadID, "a request has no id"
	}
	return Intact, ""
}

func responseFlaw(m *Message) (Flaw, string) {
	code := m.Error.Get("code")
	switch {
	case (m.Result == nil) == (m.Error == nil):
		return NotOneOutcome, "a response needs exactly one of result and error"
	case m.Error != nil && (!code.Is(jsontree.Number) || !IsID(code) || !m.Error.Get("message").Is(jsontree.String)):
		return BadError, "error needs an integer code and a string message"
	case m.Result != nil && !m.Result.Is(jsontree.Object):
		return BadEnvelope, "result is no object"
	}
	return Intact, ""
}

// ordinarySize is the largest frame that no target can call too large.
const ordinarySize = 256 << 10

// classifyOwn holds the peer to more than the schema. When in doubt it calls its
// own message flawed: that can only cost a finding, never accuse.
func (s *Session) classifyOwn(m *Message, flaw Flaw) {
	version := m.Meta("protocolVersion")
	switch {
	case m.Batched && m.Kind != Junk && (s.Revision != schema.Rev20250326 || !s.Ready.Happened() || s.t.Profile.Transport == profile.SSE):
		m.Flaw = StrayBatch
	case flaw == Oversize:
		m.Flaw = flaw
	case m.Reuses != nil && m.Flaw == BadParams:
		m.Flaw = ReusedID
	case (m.Flaw == Intact || m.Flaw == BadParams) && m.Replays == nil && (flaw == Intact || flaw == BadParams) && confusable(m.Params):
		m.Flaw = BadEnvelope
	case m.Flaw != Intact:
	case flaw != Intact && flaw != BadParams || m.Replays != nil: // a target reads the envelope before the body
		m.Flaw = flaw
	case oddEnvelope(m.Value):
		m.Flaw = BadEnvelope
	case m.Kind != Response && (m.Kind == Request) == strings.HasPrefix(m.Method, "notifications/"):
		m.Flaw = BadEnvelope
	case m.Reuses != nil:
		m.Flaw = ReusedID
	case m.Error != nil && (m.ID == nil || m.ID.Is(jsontree.Null)):
		m.Flaw = Complaint
	case m.Kind == Response && !IsID(m.ID):
		m.Flaw = BadID
	case m.Kind == Response && (m.Request == nil || len(m.Request.Answers) > 1):
		m.Flaw = Stray
	case m.Kind == Request && s.Modern() && s.t.Profile.Side == schema.Client: // a server of this era asks nothing
		m.Flaw = Early
	case HugeID(m.ID) || HugeID(m.Params.Get("_meta", "progressToken")):
		m.Flaw = HugeNumber
	case m.Kind == Request && m.ID.Is(jsontree.Number) && strings.ContainsAny(m.ID.Text, ".eE"):
		m.Flaw = HugeNumber // 1e2 is an integer to JSON Schema, and none to many a decoder
	case len(m.Frame) > ordinarySize:
		m.Flaw = Oversize
	case version != nil && (!s.Modern() || version.Str() != string(s.Revision)):
		m.Flaw = OtherVersion
	case s.Modern() && m.Kind == Request && m.Params.Get("task") != nil:
		m.Flaw = OtherVersion // it asks for a result of 2025-11-25
	case flaw == BadParams || m.Kind != Response && !s.validWhereKnown(m):
		m.Flaw = BadParams
	}
	if m.Flaw != Intact {
		s.Spoil(m.Flaw)
	}
}

// validWhereKnown checks a method that this revision lacks against the newest that has it:
// a target that speaks both may well do the same.
func (s *Session) validWhereKnown(m *Message) bool {
	if s.definition(m) != nil {
		return true
	}
	for _, rev := range slices.Backward(schema.Revisions()) {
		for _, side := range []schema.Side{schema.Client, schema.Server} {
			if def := schema.For(rev).Method(side, m.Method); def != nil {
				return check(def, false, m.Params) == nil
			}
		}
	}
	// No revision has the method, but _meta is the same for all.
	if def := s.Method(Peer, "tools/list"); def != nil && m.Kind == Request && (s.Modern() || m.Params.Get("_meta") != nil) {
		meta := m.Params.Get("_meta")
		return meta != nil && check(def, false, jsontree.MustParse(`{"_meta":`+meta.String()+"}")) == nil
	}
	return true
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

var envelopeNames = []string{"jsonrpc", "id", "method", "params", "result", "error"}

// oddEnvelope reports a member that is repeated or unknown. Decoders differ on
// those, and some read one in another letter case as the real thing.
func oddEnvelope(v *jsontree.Value) bool {
	for i, key := range v.Keys {
		if !slices.Contains(envelopeNames, key) || slices.Index(v.Keys, key) < i {
			return true
		}
	}
	return false
}

// verdicts caches validation: handshakes, probes and lists repeat in every case.
var verdicts = struct {
	sync.Mutex
	of map[verdictKey]error
}{of: map[verdictKey]error{}}

type verdictKey struct {
	def    *schema.Method
	result bool
	text   string
}

const maxVerdicts, maxCachedText = 2048, 16 << 10

func check(def *schema.Method, result bool, v *jsontree.Value) error {
	key := verdictKey{def, result, v.Source()}
	verdicts.Lock()
	err, known := verdicts.of[key]
	verdicts.Unlock()
	switch {
	case known || len(key.text) > 4*ordinarySize:
		return err
	case result:
		err = def.CheckResult([]byte(key.text))
	case v == nil:
		err = def.CheckParams(nil)
	default:
		err = def.CheckParams([]byte(key.text))
	}
	if len(key.text) <= maxCachedText {
		key.text = strings.Clone(key.text)
		verdicts.Lock()
		defer verdicts.Unlock()
		if len(verdicts.of) >= maxVerdicts {
			clear(verdicts.of)
		}
		verdicts.of[key] = err
	}
	return err
}
