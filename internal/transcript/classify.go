package transcript

import (
	"errors"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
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
	Unnegotiated Flaw = "no-capability"
	Unrequested  Flaw = "unrequested" // a notification about something that nobody began or subscribed to
	ReusedToken  Flaw = "reused-token"
	StrayEvent   Flaw = "unagreed-event" // an event that this revision or transport does not have here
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

func (t *Transcript) sideOf(p Party) schema.Side {
	if p == Target {
		return t.Profile.Side
	}
	return t.Profile.Side.Other()
}

// Method returns the definition of a method that a party sends, or nil.
func (s *Session) Method(from Party, name string) *schema.Method {
	return s.methodIn(s.Revision, from, name)
}

func (s *Session) methodIn(rev schema.Revision, from Party, name string) *schema.Method {
	def := s.t.Protocol(rev).Method(s.t.sideOf(from), name)
	if def == nil && s.TasksExtension && rev >= schema.Rev20260728 {
		return schema.Tasks().Method(s.t.sideOf(from), name)
	}
	return def
}

func (s *Session) classify(m *Message) {
	s.noteExtension(m)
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
	invalid := &schema.Invalid{}
	if errors.As(err, &invalid) && invalid.Repeated && m.From == Target { // JSON allows that, and nothing says which member counts
		m.Flaw = Intact
		return
	}
	m.Why, m.Path = err.Error(), invalid.Path
}

// definition looks a client's message up in the era that the message itself is from.
func (s *Session) definition(m *Message) *schema.Method {
	rev := s.Revision
	if m.From == Target && s.t.Profile.Side == schema.Client && !s.Ready.Happened() {
		if rev = schema.Rev20251125; m.Meta("protocolVersion") != nil {
			rev = schema.Rev20260728
		}
	}
	return s.methodIn(rev, m.From, m.Method)
}

func (s *Session) envelopeFlaw(m *Message) (Flaw, string) {
	switch {
	case !utf8.ValidString(m.Value.Source()) || m.Value == nil && !utf8.ValidString(m.Frame):
		return NotUTF8, "the bytes are not UTF-8"
	case m.Kind == Junk:
		return NotMessage, "this is not a JSON-RPC message"
	case m.Value.Get("jsonrpc").Str() != "2.0":
		return BadVersion, `jsonrpc is not "2.0"`
	case m.Kind == Response:
		return responseFlaw(m)
	case !m.Value.Get("method").Is(jsontree.String) || m.Result != nil || m.Error != nil:
		return BadEnvelope, "the method is not a string, or stands beside a result or error"
	case m.Params != nil && !m.Params.Is(jsontree.Object):
		return BadEnvelope, "params is not an object"
	}
	def := s.definition(m)
	switch {
	case m.Kind == Request && def != nil && def.Notification:
		return NotificationID, "a notification has an id"
	case m.Kind == Request && !IsID(m.ID):
		return BadID, "the id is not a string or an integer"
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
		return BadEnvelope, "result is not an object"
	}
	return Intact, ""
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
