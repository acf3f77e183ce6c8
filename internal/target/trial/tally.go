package trial

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A Tally counts what was tried.
type Tally struct {
	Cases, Messages int64
	// Served counts the cases that got through their handshake, and Unserved those that tested nothing, since a plain one failed.
	Served, Unserved int64
	// Checked counts the cases of the fixed pass.
	Checked int64
	// Parsed counts the cases in which a step's message drew a reply that shows that it was parsed.
	Parsed                int64
	Methods, Tools, Rules map[string]int64
	Outcomes              map[Handler]*Outcomes `json:",omitempty"`
}

// NewTally returns an empty tally.
func NewTally() *Tally {
	return &Tally{Methods: map[string]int64{}, Tools: map[string]int64{}, Rules: map[string]int64{}}
}

// Count adds one run.
func (t *Tally) Count(run *peer.Run) {
	t.Cases++
	t.Messages += int64(run.Sent())
	s := run.Main()
	if s != nil && s.Ready.Happened() {
		t.Served++
	} else if run.Case.PlainHandshake() {
		t.Unserved++
	}
	if s == nil {
		return
	}
	parsed, orderly := false, !s.Spoiled().Happened() && !s.Disrupted().Happened() && !s.Left.Before(s.Teardown)
	for _, m := range s.Messages {
		if m.From != transcript.Peer {
			continue
		}
		name, from := m.Method, m.From
		if m.Request != nil {
			name, from = m.Request.Method, m.Request.From
		}
		if s.Method(from, name) != nil {
			t.Methods[name]++
		}
		if tool := m.Params.Get("name").Str(); m.Method == "tools/call" && run.Profile.Tool(tool) != nil {
			t.Tools[tool]++
		}
		// A call that the peer itself kept from its end says nothing of the handler.
		if h := handlerOf(run.Profile, m); h != "" && (m.Answer() != nil || orderly && !ledger.AwaitsPeer(s)) {
			t.Of(h).count(m)
		}
		parsed = parsed || m.Step >= 0 && wasParsed(s, m)
	}
	if parsed {
		t.Parsed++
	}
}

// wasParsed looks for the target's own evidence: a response with the message's id, a
// call that returned it, an HTTP answer that is no parse error, or a session that went on.
func wasParsed(s *transcript.Session, m *transcript.Message) bool {
	returned := func(c *transcript.Call) bool {
		return c.Returned.Happened() && !c.Failed && slices.Contains(c.Requests, m.Request)
	}
	switch st := m.Stream; {
	case m.Kind == transcript.Junk:
		return false
	case m.Answer() != nil:
		return m.Answer().Code() != "-32700"
	case st != nil && slices.Contains(st.Up, m):
		return st.Accepted() || st.Status == http.StatusBadRequest && m.Flaw == transcript.Intact
	}
	return s.Probe.Passed() || slices.ContainsFunc(s.Calls, returned)
}

// Add adds another tally.
func (t *Tally) Add(other *Tally) {
	t.Cases, t.Messages, t.Parsed = t.Cases+other.Cases, t.Messages+other.Messages, t.Parsed+other.Parsed
	t.Served, t.Unserved, t.Checked = t.Served+other.Served, t.Unserved+other.Unserved, t.Checked+other.Checked
	for h, outcomes := range other.Outcomes {
		t.Of(h).add(outcomes)
	}
	for _, pair := range [][2]map[string]int64{{t.Methods, other.Methods}, {t.Tools, other.Tools}, {t.Rules, other.Rules}} {
		for name, n := range pair[1] {
			pair[0][name] += n
		}
	}
}

// leastServed is how many cases a pass has to rest on.
const leastServed = 10

// Insufficient says why the cases are too few for a pass, or returns nil. timeFlag names the flag that gives a run more.
func (t *Tally) Insufficient(p *profile.Profile, timeFlag string) error {
	advice := "Give it more " + timeFlag + ", or use mcpfuzz check"
	switch {
	case t.Unserved > t.Served:
		return fmt.Errorf("the target failed an ordinary handshake in %d of %d cases", t.Unserved, t.Cases)
	case t.Served < leastServed:
		return fmt.Errorf("too little was tested: the target served %d cases, and a run needs %d to pass. %s", t.Served, leastServed, advice)
	case len(p.Callable()) > 0 && len(t.Tools) == 0:
		return fmt.Errorf("too little was tested: the run ended before it had called any tool. %s", advice)
	}
	return nil
}
