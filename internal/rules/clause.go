package rules

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

type (
	message   = transcript.Message
	stream    = transcript.Stream
	moment    = transcript.Moment
	call      = transcript.Call
	probe     = transcript.Probe
	jsonValue = jsontree.Value
)

// A clause is one obligation: what it is about, the terms on which it is owed, and how to tell that it was not kept.
// The judge calls check only for what the ledger says is owed, so a check needs no excuses of its own.
type clause struct {
	scope Scope
	kind  ledger.Kind
	picks func(*ledger.Subject) bool
	terms ledger.Terms
	check func(*judge, *ledger.Subject)
}

// always is the terms of what is owed whatever the peer has done.
const always ledger.Need = 0

func newClause[T any](kind ledger.Kind, part func(*ledger.Subject) T, picks func(T) bool, needs ledger.Need, check func(*judge, T)) clause {
	return clause{
		kind: kind, terms: ledger.Terms{Needs: needs},
		picks: func(s *ledger.Subject) bool { return picks(part(s)) },
		check: func(j *judge, s *ledger.Subject) { check(j, part(s)) },
	}
}

func messageOf(s *ledger.Subject) *message { return s.Message }

func probeOf(s *ledger.Subject) *probe { return s.Probe }

// outputs is a clause on messages of the target.
func outputs(picks func(*message) bool, needs ledger.Need, check func(*judge, *message)) clause {
	return newClause(ledger.Outputs, messageOf, picks, needs, check)
}

// inputs is a clause on what the target makes of messages of the peer.
func inputs(picks func(*message) bool, needs ledger.Need, check func(*judge, *message)) clause {
	return newClause(ledger.Inputs, messageOf, picks, needs, check)
}

func exchanges(picks func(*stream) bool, needs ledger.Need, check func(*judge, *stream)) clause {
	return newClause(ledger.Exchanges, func(s *ledger.Subject) *stream { return s.Stream }, picks, needs, check)
}

func calls(picks func(*call) bool, needs ledger.Need, check func(*judge, *call)) clause {
	return newClause(ledger.Calls, func(s *ledger.Subject) *call { return s.Call }, picks, needs, check)
}

func probes(needs ledger.Need, check func(*judge, *probe)) clause {
	return newClause(ledger.Probes, probeOf, every, needs, check)
}

func greetings(needs ledger.Need, check func(*judge, *probe)) clause {
	return newClause(ledger.Greetings, probeOf, every, needs, check)
}

// session is a clause on a session as a whole.
func session(needs ledger.Need, check func(*judge)) clause {
	return clause{
		kind: ledger.Whole, picks: every[*ledger.Subject], terms: ledger.Terms{Needs: needs},
		check: func(j *judge, _ *ledger.Subject) { check(j) },
	}
}

// with makes the clause one about an input that has this defect and no other.
func (c clause) with(defect transcript.Flaw) clause {
	c.terms.Defect = defect
	return c
}

// on narrows the clause to a side or transport.
func (c clause) on(scope Scope) clause {
	c.scope = scope
	return c
}

func owes(clauses ...clause) []clause { return clauses }

func every[T any](T) bool { return true }

func requests(m *message) bool { return m.Kind == transcript.Request }

func responses(m *message) bool { return m.Kind == transcript.Response }

func answered(m *message) bool { return m.Answer() != nil }

func method(names ...string) func(*message) bool {
	return func(m *message) bool { return slices.Contains(names, m.Method) }
}

// answeredRequests picks the requests of some methods that have a response.
func answeredRequests(names ...string) func(*message) bool {
	return func(m *message) bool { return answered(m) && slices.Contains(names, m.Method) }
}
