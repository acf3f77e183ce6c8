package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// recoveryRules come after the rules on calls, which say more about the same faults.
var recoveryRules = []*Rule{
	{
		ID: "session-dead", Level: finding.Recovery, symptom: true,
		Doc: "A session that stays open still answers the probe.",
		check: func(j *judge) {
			if j.Role == transcript.Main && j.Probe != nil && !j.Left.Before(j.Probe.Moment) && j.broken(j.Probe.Outcome == "silent") {
				where := j.cause()
				if j.Spoiled.Happened() {
					where = departures(j.Flaws...)
				}
				j.accuse(where, "the session is open, but the probe gets no answer").at(j.Probe.Moment).softly(!j.isServer() && !j.Calm(j.Probe.Moment)).waiting(j)
			}
		},
	},
	{
		ID: "session-lost", Level: finding.Recovery, symptom: true,
		Doc: "After legal traffic the session still answers the probe.",
		check: func(j *judge) {
			if j.Role == transcript.Main && j.Probe != nil && j.Calm(j.Probe.Moment) && j.broken(j.probeRefused() && !j.mayHaveExpired()) {
				j.accuse(j.cause(), "the session ends after legal traffic").at(j.Probe.Moment).got(j.Probe.Detail)
			}
		},
	},
	{
		ID: "other-session", Level: finding.Recovery, symptom: true,
		Doc: "Nothing that happens in one session harms another, or keeps a new one from starting.",
		check: func(j *judge) {
			if j.Role != transcript.Main && j.Probe != nil && !j.Disrupted.Before(j.Probe.Moment) && j.broken(!j.Probe.Passed() && !j.mayHaveExpired() && !j.Probe.Exchange.Unauthorized() && !j.recovered()) {
				j.accuse(j.cause(string(j.Role)), "the %s session fails its probe", j.Role).at(j.Probe.Moment).got(j.Probe.Detail)
			}
		},
	},
	{
		ID: "shutdown-hang", Level: finding.Hang, Scope: server, symptom: true, check: shutdownHang,
		Doc: "A server finishes with a session once its input has ended or it is deleted.",
	},
	{
		ID: "exit-on-eof", Level: finding.Warning, Scope: server.over(profile.Stdio), Source: "basic/transports/stdio § Shutdown",
		Doc: "A server exits soon after its input ends. This stands in for shutdown-hang on the real clock, which cannot tell slow from stuck.",
		check: func(j *judge) {
			if !j.t.Virtual && j.broken(j.Lingers.Happened()) {
				j.accuse(j.lingeringCause(), "the server is still running after its input ended").at(j.Lingers)
			}
		},
	},
	{
		ID: "untidy-exit", Level: finding.Warning, Scope: server.over(profile.Stdio), whole: true,
		Doc: "A server whose only client has closed the pipes exits in good order. One that fails instead has lost nothing.",
		check: func(j *judge) {
			if exit := j.t.UntidyExit; j.broken(exit != nil) {
				v := j.accuse(nil, "after its client closed the pipes: %s", exit.Title).v
				v.Detail, v.Stack = exit.Text, exit.Stack
			}
		},
	},
	{
		ID: "session-closed", Level: finding.Warning, symptom: true, check: sessionClosed,
		Doc: "A session outlives one invalid message, HTTP error or cut stream. MCP allows it to close.",
	},
	leakRule("goroutine", "Every goroutine that a case starts ends with it, beyond those that a plain session leaves."),
	leakRule("body", "A client closes each HTTP response body, or reads it to the end."),
	leakRule("process", "No child process of the target outlives it."),
	{
		ID: "connection-leak", Level: finding.Leak, Scope: client.over(profile.HTTP, profile.SSE), symptom: true, check: connectionLeak,
		Doc: "A client reuses or closes its connections; it does not lose one with each message.",
	},
}

func (j *judge) probeRefused() bool {
	return (j.Probe.Outcome == "closed" || j.Probe.Outcome == "refused") && !j.Probe.Exchange.Unauthorized()
}

// mayHaveExpired reports whether an HTTP session was idle for long enough that ending it is the server's choice.
func (j *judge) mayHaveExpired() bool {
	return j.isServer() && j.t.Profile.Transport != profile.Stdio && j.Probe.Outcome != "silent" && j.Ready.Happened() && j.Probe.At-j.Ready.At > 4*time.Second
}

func shutdownHang(j *judge) {
	if (j.t.Virtual || j.t.Profile.Transport != profile.Stdio) && j.Teardown.Happened() && j.broken(j.Lingers.Happened()) {
		j.accuse(j.lingeringCause(), "the server never finishes with the session").at(j.Lingers).waiting(j)
	}
}

func (j *judge) lingeringCause() []word {
	if j.AwaitsPeer() {
		return place("awaiting-reply")
	}
	inFlight := func(m *message) bool {
		refused := m.Stream != nil && m.Stream.Answered.Happened() && !m.Stream.Accepted()
		return m.Answer() == nil && m.Flaw == transcript.Intact && !refused
	}
	if i := slices.IndexFunc(j.asked, inFlight); i >= 0 {
		if slices.Contains(j.t.Traits, "stall") { // it may wait for the answer to a request that the peer never read
			return append(place("in-flight"), departures("stall")...)
		}
		return place("in-flight", j.asked[i].Method, j.toolOf(j.asked[i]))
	}
	return place("idle")
}

func sessionClosed(j *judge) {
	if j.Role != transcript.Main || j.Probe == nil || j.Calm(j.Probe.Moment) || j.Left.Before(j.Probe.Moment) {
		return
	}
	// A client is right to give up on a handshake that fails, or that it cannot follow.
	if !j.isServer() && (len(j.Calls) == 0 || j.Calls[0].Failed || slices.Contains(j.Flaws, string(transcript.OtherVersion))) || !j.broken(j.probeRefused() && !j.mayHaveExpired()) {
		return
	}
	if j.Spoiled.Happened() {
		j.accuse(departures(slices.Concat(j.Flaws, j.roughness())...), "the session does not recover from invalid input (%s)", strings.Join(j.Flaws, ", ")).at(j.Probe.Moment).got(j.Probe.Detail)
	} else {
		j.accuse(departures(j.roughness()...), "the session does not recover from an HTTP error, a cut or a burst").at(j.Probe.Moment).got(j.Probe.Detail)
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
		if trait == "batch" && slices.Contains(j.Flaws, string(transcript.StrayBatch)) {
			return true
		}
		kind, _, _ := strings.Cut(trait, ":")
		return !slices.Contains([]string{"cut", "status", "stall", "never", "repeat", "batch"}, kind) && trait != "reply:GET" && !strings.HasPrefix(trait, "sse:poll")
	})
}

// recovered reports whether a second try got through the handshake that this session failed.
func (j *judge) recovered() bool {
	return j.Greeting.Failed() && slices.ContainsFunc(j.t.Sessions, func(s *transcript.Session) bool { return s.SecondTry && s.Greeting.Passed() })
}

func stopsServing(j *judge) {
	served := slices.ContainsFunc(j.t.Sessions, func(s *transcript.Session) bool { return s.Ready.Happened() })
	if g := j.Greeting; g != nil && !g.Exchange.Unauthorized() && !g.Exchange.Throttled() && j.broken(j.SecondTry && g.Failed() && !served) {
		j.accuse(nil, "the server no longer gets through a plain handshake").at(g.Moment).got(g.Detail)
	}
}
