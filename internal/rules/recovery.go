package rules

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// recoveryRules come after the rules on calls, which say more about the same faults.
var recoveryRules = []*Rule{
	{
		ID: "session-dead", Level: finding.Recovery, symptom: true, Source: policy,
		Doc:     "A session that stays open still answers an ordinary request.",
		clauses: owes(probes(ledger.Attended, sessionDead)),
	},
	{
		ID: "session-lost", Level: finding.Recovery, symptom: true, Source: policy,
		Doc: "After valid messages only, the session still answers an ordinary request.",
		clauses: owes(probes(ledger.Orderly|stillWelcome, func(j *judge, p *probe) {
			if j.Role == transcript.Main && j.broken(turnedAway(p)) {
				j.accuse(j.cause(), "the session ends, although every message was valid").at(p.Moment).got(p.Detail)
			}
		})),
	},
	{
		ID: "other-session", Level: finding.Recovery, symptom: true, Source: policy,
		Doc: "Nothing that happens in one session harms another, or keeps a new one from starting.",
		clauses: owes(probes(ledger.ValidInput|ledger.Undisturbed|ledger.LastTry|stillWelcome, func(j *judge, p *probe) {
			role := j.Role
			if j.PlaysSteps() { // to the key, any client beside the first is the same
				role = transcript.Bystander
			}
			if j.Role != transcript.Main && j.broken(p.Failed()) {
				j.accuse(j.cause(string(role)), "what one session does stops another from working (the %s)", j.Role.Describe()).
					at(p.Moment).got(p.Detail)
			}
		})),
	},
	{
		ID: "shutdown-hang", Level: finding.Hang, Scope: server, symptom: true, Source: policy,
		Doc: "A server finishes with a session once its input has ended or it is deleted.",
		clauses: owes(
			session(ledger.HandlersDone|ledger.VirtualClock, shutdownHang).on(server.over(profile.Stdio)),
			session(ledger.HandlersDone, shutdownHang).on(server.over(profile.HTTP, profile.SSE)),
		),
	},
	{
		ID: "exit-on-eof", Level: finding.Warning, Scope: server.over(profile.Stdio), Source: "basic/transports/stdio § Shutdown",
		Doc: "A server exits soon after its stdin is closed.",
		clauses: owes(session(ledger.HandlersDone, func(j *judge) {
			if !j.t.Virtual && j.broken(j.Lingers.Happened()) {
				j.accuse(j.lingeringCause(), "the server is still running after its stdin was closed").at(j.Lingers.Until)
			}
		})),
	},
	{
		ID: "untidy-exit", Level: finding.Warning, Scope: server.over(profile.Stdio),
		Doc: "A server whose only client has closed its stdin and stdout exits without an error.",
		whole: func(j *judge) {
			if exit := j.t.UntidyExit; j.broken(exit != nil) {
				v := j.accuse(nil, "after its client closed stdin and stdout: %s", exit.Title).v
				v.Detail, v.Stack = exit.Text, exit.Stack
			}
		},
	},
	{
		ID: "session-closed", Level: finding.Warning, symptom: true,
		Doc:     "A session outlives one invalid message, HTTP error or cut stream. MCP allows it to close.",
		clauses: owes(probes(ledger.Attended|ledger.Connected|stillWelcome, sessionClosed)),
	},
	leakRule("goroutine", "Every goroutine that a case starts ends with it, beyond those that an ordinary session leaves."),
	leakRule("body", "A client closes each HTTP response body, or reads it to the end."),
	leakRule("process", "No child process of the target outlives it."),
	{
		ID: "connection-leak", Level: finding.Leak, Scope: client.over(profile.HTTP, profile.SSE), symptom: true, Source: policy,
		clauses: owes(session(ledger.Orderly, connectionLeak)),
		Doc:     "A client reuses or closes its connections; it does not lose one with each message.",
	},
}

// stillWelcome is a session that the server has no reason of its own to refuse.
const stillWelcome = ledger.Unexpired | ledger.Admitted

func turnedAway(p *probe) bool {
	return p.Outcome == transcript.Ended || p.Outcome == transcript.Refused
}

func sessionDead(j *judge, p *probe) {
	if j.Role != transcript.Main || !j.broken(p.Outcome == transcript.Silent) {
		return
	}
	where := j.cause()
	if j.Spoiled().Happened() {
		where = departures(j.FlawClasses()...)
	}
	j.accuse(where, "the session is open, but no longer answers").at(p.Moment).
		softly(!j.IsServer() && !j.meets(ledger.Orderly)).waiting(j)
}

func shutdownHang(j *judge) {
	if j.Teardown.Happened() && j.broken(j.Lingers.Happened()) {
		j.accuse(j.lingeringCause(), "the server never finishes with the session").at(j.Lingers.Until).waiting(j)
	}
}

func (j *judge) lingeringCause() []word {
	if ledger.AwaitsPeer(j.Session) {
		return place("awaiting-reply")
	}
	inFlight := func(m *message) bool {
		refused := m.Stream != nil && m.Stream.Answered.Happened() && !m.Stream.Accepted()
		return m.Answer() == nil && m.Flaw == transcript.Intact && !refused
	}
	if i := slices.IndexFunc(j.Asked, inFlight); i >= 0 {
		if j.hasTrait("stall") { // it may wait for the answer to a request that the peer never read
			return append(place("in-flight"), departures("stall")...)
		}
		return place("in-flight", j.Asked[i].Method, j.toolOf(j.Asked[i]))
	}
	return place("idle")
}

// sessionClosed takes over where session-lost is not owed.
func sessionClosed(j *judge, p *probe) {
	if j.Role != transcript.Main || j.meets(ledger.Orderly) || !j.broken(turnedAway(p)) {
		return
	}
	if flaws := j.FlawClasses(); j.Spoiled().Happened() {
		where := departures(slices.Concat(flaws, j.roughness())...)
		j.accuse(where, "the session does not recover from invalid input (%s)", strings.Join(flaws, ", ")).at(p.Moment).got(p.Detail)
	} else {
		j.accuse(departures(j.roughness()...), "the session does not recover from an HTTP error, a broken connection or a burst of messages").
			at(p.Moment).got(p.Detail)
	}
}

// roughness picks from the traits those that disrupt.
func (j *judge) roughness() []string {
	traits := j.traits()
	for i, trait := range traits {
		if trait == "cut:half" || trait == "cut:reset" {
			traits[i] = "cut:close"
		}
	}
	return slices.DeleteFunc(traits, func(trait string) bool {
		if trait == "batch" && j.Had(transcript.StrayBatch) {
			return true
		}
		kind, _, _ := strings.Cut(trait, ":")
		disrupts := slices.Contains([]string{"cut", "status", "stall", "never", "repeat", "batch"}, kind)
		return !disrupts && trait != "reply:GET" && !strings.HasPrefix(trait, "sse:poll")
	})
}

func stopsServing(j *judge, greeting *probe) {
	served := slices.ContainsFunc(j.t.Sessions, func(s *transcript.Session) bool { return s.Ready.Happened() })
	if j.broken(j.SecondTry && greeting.Failed() && !served) {
		j.accuse(nil, "the server no longer accepts new sessions").at(greeting.Moment).got(greeting.Detail)
	}
}
