package main

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

var (
	program         = []string{nodeTarget}
	plainHTTPServer = []string{"FuzzHTTPServer"}
)

// wrongAnswer stands in for a rule where a bug's symptom is the content of a message. It names none,
// so that a rule which is added later can find the bug.
func wrongAnswer(e evidence) bool { return e.Level == finding.Violation || e.Level == finding.Warning }

// oneAtATime refuses a case whose calls overlap. Races have other causes, such as M10, and can pass the control by luck.
var oneAtATime = not(either(rule("lost-write"), step(` (hold|batch|repeat=)`)))

// publicCauses has the targets and the matcher of each bug in public/list.json. Each is written from the bug's fix.
var publicCauses = map[string]bug{
	// The fixed release recovers from the panic, which breaks the rule "crash" too.
	"P01": {targets: stdioServer, ruleStays: true, cause: every(
		rule("crash"), frame("mcpgo.greet"), not(about(`internal panic|recovered`)),
	)},
	"P02": {targets: httpClient, cause: step(`^reply (GET|\*) `, ` (respell=media|header=(?i:content-type):text/event-stream(;|%20))`)},
	"P03": {targets: httpClient, cause: every(
		step(`^reply (GET|\*) `, ` (header=(?i:content-type):|noheader=(?i:content-type))`),
		either(rule("endless-traffic"), about(`(?i)content.type|reopen|reconnect`)),
	)},
	"P04": {targets: plainHTTPServer, cause: every(wrongAnswer, roundsOrder, not(rule("id-precision", "invalid-arguments-accepted")))},
	"P05": {targets: plainHTTPServer, cause: every(
		wrongAnswer, calls("count"), about(`(?i)progress`), not(rule("schema-valid")), oneAtATime,
	)},
	"P06": {targets: plainHTTPServer, cause: every(
		calls("refresh"), rule("stream-has-response", "reply-content-type", "request-answered"),
		either(word("tools/call|tool:refresh"), about(`tools/call`)),
	)},
	"P07": {targets: plainHTTPServer, cause: every(wrongAnswer, about(`(?i)subscri`), said(`resources/(un)?subscribe not found`))},
	"P08": {targets: httpClient, cause: every(wrongAnswer, step(`^reply (tools/call|prompts/get|\*) `, `content.*_meta`), about(`_meta`))},
	"P09": {targets: program, cause: every(
		step(`^reply (GET|\*) `, ` forever`), either(every(rule("endless-traffic"), word("GET")), about(`(?i)reopen|reconnect`)),
	)},
	"P10": {targets: program, cause: rule("exit-on-eof", "shutdown-hang", "process-leak")},
	"P11": {targets: program, cause: either(
		every(rule("schema-valid"), word("notifications/progress"), word("progressToken")), rule("progress-known-token"),
	)},
	"P12": {targets: program, cause: every(wrongAnswer, oneAtATime, step(`"name":"edit_file"`, `"newText":"([^"\\]|\\.)*\$[$&'\x60]`))},
	"P13": {targets: program, cause: every(
		wrongAnswer, oneAtATime, calls("create_relations"), calls("(open|search)_nodes"), about(`(?i)relation`),
	)},
	"P14": {targets: program, cause: rule("ping-reply")},
	"P15": {targets: program, cause: every(
		word("sse:untyped"), either(unanswered, rule("both-reply-types", "same-meaning", "reply-delivered", "call-hang")),
	)},
}

// calls matches a finding whose case or dialogue has a call of the tool.
func calls(tool string) matcher {
	pattern := `"name":"` + tool + `"`
	return either(step(`^send tools/call`, pattern), said(pattern))
}

// about matches a finding whose key, title or detail has the pattern.
func about(pattern string) matcher {
	re := regexp.MustCompile(pattern)
	return func(e evidence) bool {
		return slices.ContainsFunc([]string{string(e.Key), e.Title, e.Detail}, re.MatchString)
	}
}

var orderID = regexp.MustCompile(`"name":"order".*"arguments":\{[^}]*"id":(-?\d+)[,}]`)

// roundsOrder matches a case that asks for an order whose id a float64 cannot hold.
func roundsOrder(e evidence) bool {
	for _, s := range e.script.Steps {
		if m := orderID.FindStringSubmatch(s.String()); m != nil {
			rounded, _ := strconv.ParseFloat(m[1], 64)
			if strconv.FormatFloat(rounded, 'f', 0, 64) != m[1] {
				return true
			}
		}
	}
	return false
}
