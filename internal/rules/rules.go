// Package rules judges a transcript. Each rule is one value, a pure function with
// its id, level, text and source; the docs and every report are made from those values.
package rules

import (
	"fmt"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Rule is one thing that a target must or should do.
type Rule struct {
	ID    string
	Level finding.Level
	// Doc states the correct behaviour, and Source where the specification asks for it.
	Doc, Source string
	Scope
	// Steady marks a rule that compares runs, and so holds only if its finding recurs every time.
	Steady bool
	// symptom marks rules that one fault tends to trip together. Only the first to fail is reported.
	symptom bool
	// whole marks a rule that looks at the transcript once, and not at each session.
	whole bool
	check func(*judge)
}

// A Scope says where a rule holds. Zero fields do not restrict.
type Scope struct {
	Side         string // "client" or "server"
	Via          []profile.Transport
	Since, Until schema.Revision
}

func (s Scope) in(since, until schema.Revision) Scope {
	s.Since, s.Until = since, until
	return s
}

func (s Scope) over(via ...profile.Transport) Scope {
	s.Via = via
	return s
}

// Reaches reports whether the scope takes in a target of this side and transport.
func (s Scope) Reaches(p *profile.Profile) bool {
	return (s.Side == "" || s.Side == p.Side.String()) && (s.Via == nil || slices.Contains(s.Via, p.Transport))
}

func (s Scope) holdsIn(rev schema.Revision) bool {
	return rev >= s.Since && (s.Until == "" || rev <= s.Until)
}

const (
	revB, revC = schema.Rev20250326, schema.Rev20250618
	revD, revE = schema.Rev20251125, schema.Rev20260728
)

var (
	both       = Scope{}
	server     = Scope{Side: "server"}
	client     = Scope{Side: "client"}
	httpServer = server.over(profile.HTTP).in(revB, "")
	httpClient = client.over(profile.HTTP).in(revB, "")
)

// all is in order of precedence. It is set in init, since one rule judges other runs by the rest.
var all []*Rule

func init() {
	all = slices.Concat(survivalRules, lossRules, callRules, recoveryRules, messageRules, lifecycleRules, featureRules,
		streamRules, sessionRules, httpClientRules, modernRules, modernHTTPRules)
}

// All returns every rule.
func All() []*Rule { return all }

// ByID returns a rule, or nil.
func ByID(id string) *Rule {
	if i := slices.IndexFunc(all, func(r *Rule) bool { return r.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

// A Verdict is a finding whose dialogue has not been written yet; most are repeats, and never need one.
type Verdict struct {
	finding.Finding
	Blamed []transcript.Moment
}

// Judge applies every rule. It adds to exercised, if that is not nil, the rules that had something to judge.
func Judge(t *transcript.Transcript, exercised map[string]int64) []Verdict {
	j := &judge{t: t}
	sessions := make([]*judge, len(t.Sessions))
	for i, s := range t.Sessions {
		sessions[i] = newJudge(t, s)
	}
	var verdicts []Verdict
	failed := false
	for i, rule := range all {
		// The peer stopped listening at a flood, so what the later rules would miss proves nothing.
		if i > 0 && all[i-1].ID == endlessTrafficID && t.Flood.Happened() {
			break
		}
		if !rule.Reaches(t.Profile) || rule.symptom && failed {
			continue
		}
		judges, before, used := sessions, len(verdicts), false
		if rule.whole {
			judges = []*judge{j}
		}
		for _, j := range judges {
			if j.Session == nil || rule.holdsIn(j.Revision) {
				j.rule, j.verdicts, j.exercised = rule, verdicts, false
				rule.check(j)
				verdicts, used = j.verdicts, used || j.exercised
			}
		}
		if used && exercised != nil {
			exercised[rule.ID]++
		}
		if len(verdicts) > before && (rule.Level == finding.Crash || rule.ID == "stops-serving") {
			break // whatever else went wrong came of it
		}
		failed = failed || rule.symptom && len(verdicts) > before && rule.Level.AtLeast(finding.Violation)
	}
	return verdicts
}

type (
	message = transcript.Message
	stream  = transcript.Stream
	moment  = transcript.Moment
)

// A judge applies one rule to one session.
type judge struct {
	t *transcript.Transcript
	*transcript.Session
	// said is what the target sent, less replays and HTTP error bodies; asked is the peer's requests.
	said, asked []*message

	rule      *Rule
	verdicts  []Verdict
	exercised bool
}

func newJudge(t *transcript.Transcript, s *transcript.Session) *judge {
	j := &judge{t: t, Session: s}
	for _, m := range s.Messages {
		switch {
		case m.Replays != nil:
		case m.From == transcript.Target && !m.InErrorBody():
			j.said = append(j.said, m)
		case m.From == transcript.Peer && m.Kind == transcript.Request:
			j.asked = append(j.asked, m)
		}
	}
	return j
}

// broken notes that the rule had something to judge, and passes on whether that was wrong.
func (j *judge) broken(wrong bool) bool {
	j.exercised = true
	return wrong
}

// An accusation is a verdict that the rule can still add to.
type accusation struct{ v *Verdict }

// accuse reports the rule as broken at a place, once for each place.
func (j *judge) accuse(where []word, format string, args ...any) accusation {
	key, departed := keyOf(j.rule.ID, where)
	if slices.ContainsFunc(j.verdicts, func(v Verdict) bool { return v.Key == key }) {
		return accusation{&Verdict{}}
	}
	title := textsafe.Clip(fmt.Sprintf(format, args...), 160)
	j.verdicts = append(j.verdicts, Verdict{Finding: finding.Finding{Rule: j.rule.ID, Level: j.rule.Level, Key: key, Departures: departed, Title: title, Detail: "want: " + j.rule.Doc}})
	return accusation{&j.verdicts[len(j.verdicts)-1]}
}

func (a accusation) at(moments ...moment) accusation {
	a.v.Blamed = moments
	return a
}

func (a accusation) got(text string) accusation {
	a.v.Detail = "got:  " + textsafe.Clip(text, 600) + "\n" + a.v.Detail
	return a
}

// waiting adds the stack of whatever held the case up.
func (a accusation) waiting(j *judge) { a.v.Stack = j.t.Waiting }

// softly lowers the verdict to a warning, where the revision says SHOULD.
func (a accusation) softly(should bool) accusation {
	if should {
		a.v.Level = finding.Warning
	}
	return a
}

// unspoiled reports whether the peer had sent nothing flawed by the moment.
func (j *judge) unspoiled(at moment) bool { return !j.Spoiled.Before(at) }

// onlyFlaw reports whether m is the first flawed thing that the peer sent, and has that flaw.
func (j *judge) onlyFlaw(m *message, flaw transcript.Flaw) bool {
	return m.Flaw == flaw && j.Spoiled.Seq == m.Seq-1 && !j.Left.Before(m.Moment) && !m.Batched
}

// inGoodOrder reports whether a request was valid, and was sent on a session in good order.
func (j *judge) inGoodOrder(m *message) bool {
	return m.Flaw == transcript.Intact && j.unspoiled(m.Moment) && !j.Left.Before(m.Moment) && !m.Cancelled.Happened()
}

const askingTool = "tool:that-asks"

// toolOf names the tool of a call for a key. Tools that ask the client something
// share a name, since they share the code that most often fails.
func (j *judge) toolOf(m *message) string {
	if m == nil || m.Method != "tools/call" {
		return ""
	}
	name := m.Params.Get("name").Str()
	if tool := j.t.Profile.Tool(name); tool != nil && tool.Asks != "" {
		return askingTool
	}
	return "tool:" + name
}

// subject names a message for a key: its method, or that of the request that it answers.
func subject(m *message) string {
	if m.Request != nil {
		return m.Request.Method
	}
	return m.Method
}

// formerly adds the key that the finding had in earlier releases, which a baseline may still list.
func (a accusation) formerly(rule string, where []word) accusation {
	if key, _ := keyOf(rule, where); key != a.v.Key {
		a.v.FormerKeys = append(a.v.FormerKeys, key)
	}
	return a
}

var unresponsive = []string{
	"stops-serving", "both-reply-types", "same-meaning", "batch-received", "request-answered", "exchange-hang", "call-hang",
	"reply-delivered", "session-dead", "session-lost", "other-session", "shutdown-hang", "session-closed",
}

// Unresponsive reports whether a rule is one of the ways in which a target is seen to stop answering, or to
// lose its session. One cause may move among them while its case is shrunk.
func Unresponsive(id string) bool { return slices.Contains(unresponsive, id) }
