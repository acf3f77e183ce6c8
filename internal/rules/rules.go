// Package rules judges a transcript. Each rule is one value, a pure function with
// its id, level, text and source; the docs and every report are made from those values.
package rules

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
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
	// Own marks a rule about what the user has written, whose findings no SDK is blamed for.
	Own bool
	// symptom marks rules that one fault tends to trip together. Only the first to fail is reported.
	symptom bool
	// overrides marks rules whose failure explains whatever else went wrong in its case. So does any crash.
	overrides bool
	// clauses are the obligations that the rule sets in each session.
	clauses []clause
	// whole stands in for them in a rule about the process, or about several runs.
	whole func(*judge)
}

// policy is the Source of a rule that fails a run although no MUST of the specification asks for it.
const policy = "mcpfuzz's own policy"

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
	rev20250326, rev20250618 = schema.Rev20250326, schema.Rev20250618
	rev20251125, rev20260728 = schema.Rev20251125, schema.Rev20260728
)

var (
	both       = Scope{}
	server     = Scope{Side: "server"}
	client     = Scope{Side: "client"}
	httpServer = server.over(profile.HTTP).in(rev20250326, "")
	httpClient = client.over(profile.HTTP).in(rev20250326, "")
)

// all is in order of precedence. It is set in init, since one rule judges other runs by the rest.
var all []*Rule

func init() {
	all = slices.Concat(
		survivalRules,
		[]*Rule{slowInput},
		isolationRules,
		answerRules,
		callRules,
		recoveryRules,
		messageRules,
		lifecycleRules,
		featureRules,
		streamRules,
		sessionRules,
		protectionRules,
		deliveryRules,
		httpClientRules,
		oauthRules,
		modernRules,
		modernHTTPRules,
		taskRules,
		serverQuestionRules,
		clientAnswerRules,
		retryRules,
		endingRules,
		cacheRules,
		paramHeaderRules,
		dialectRules,
		fetchRules,
		metadataRules,
		catalogRules,
		handlerRules,
		effectRules,
		growthRules,
	)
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

// AboutSignInOrTasks reports whether a rule can only fail on a target that has authorization or tasks.
func AboutSignInOrTasks(id string) bool {
	return slices.Contains(slices.Concat(protectionRules, oauthRules, []*Rule{oauthLoop}, taskRules), ByID(id))
}

var unresponsive = []string{
	"stops-serving", "both-reply-types", "same-meaning", "batch-received", "request-answered", "exchange-hang", "call-hang", "stops-short",
	"reply-delivered", "session-dead", "session-lost", "other-session", "shutdown-hang", "session-closed",
}

// Unresponsive reports whether a rule is one of the ways in which a target is seen to stop answering, or to
// lose its session. One cause may move among them while its case is shrunk.
func Unresponsive(id string) bool { return slices.Contains(unresponsive, id) }
