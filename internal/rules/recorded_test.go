package rules_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

type record = *transcript.Transcript

var someStack = []finding.Frame{{Func: "example.invalid/app.work"}}

func leaves(kind string) func(record) {
	return func(t record) { t.Leaks = []transcript.Leak{{Kind: kind, Place: "app.work", Count: 1}} }
}

func holds(r transcript.Resource, abandoned, linear bool) func(record) {
	return func(t record) {
		t.Growth = []transcript.Growth{{Resource: r, Abandoned: abandoned, Linear: linear, Each: 1}}
	}
}

func lingering(virtual bool) func(record) {
	return func(t record) {
		s := t.Main()
		t.Virtual, s.Teardown, s.Lingers = virtual, s.Mark(), transcript.Wait{Since: s.Mark(), Until: s.Mark()}
	}
}

// afterStall is a session that passes its probe, with a request that the peer has waited for.
func afterStall(answered bool) func(record) {
	return func(t record) {
		s := t.Main()
		t.AddTrait("stall")
		s.Revision = rev20251125
		s.Disrupt(transcript.StoppedReading)
		ping := s.Record(transcript.Peer, fixture.Message("1", "ping", ""), nil)[0]
		if ping.Wait = (transcript.Wait{Since: s.Mark(), Until: s.Mark()}); answered {
			s.Record(transcript.Target, fixture.Response("1", "{}", nil), nil)
		}
		s.Probe = &transcript.Probe{Moment: s.Mark(), Outcome: "ok"}
	}
}

// recordCalls adds a call with each text, which takes the time beside it.
func recordCalls(t record, texts []string, takes []time.Duration) {
	s := t.Main()
	s.Revision = rev20251125
	s.Record(transcript.Peer, fixture.Message("100", "initialize",
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}`), nil)
	s.Record(transcript.Target, fixture.Response("100",
		`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}`, nil), nil)
	s.Once(&s.Ready)
	for i, text := range texts {
		id := strconv.Itoa(i)
		m := s.Record(transcript.Peer, fixture.Message(id, "tools/call", `{"name":"try","arguments":{"word":"`+text+`"}}`), nil)[0]
		s.Record(transcript.Target, fixture.Response(id, toolError("no"), nil), nil)[0].At = m.At + takes[i]
	}
}

func secondCallTakes(d time.Duration, text string) func(record) {
	return func(t record) { recordCalls(t, []string{"aa!", text}, []time.Duration{time.Millisecond, d}) }
}

func logging(lastLine string) func(record) {
	return func(t record) {
		recordCalls(t, []string{"a"}, []time.Duration{0})
		t.Logged = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n" + lastLine + "\n"
	}
}

// recordedPairs write the transcript themselves, for rules that need a process or the real clock.
var recordedPairs = []struct {
	rule       string
	trip, miss func(record)
}{
	{"spin", func(t record) { t.Spinning = someStack }, func(t record) { t.Deadlocked = someStack }},
	{"stops-serving", secondTry(500), secondTry(401)},
	{"deadlock", func(t record) { t.Deadlocked = someStack }, leaves("goroutine")},
	{"slow-reader", afterStall(false), afterStall(true)},
	{"token-passed-on", relaying("Bearer " + firstToken), relaying("Bearer the-proxys-own-token")},
	{"token-audience", otherAudience(200), otherAudience(401)},
	{"process-leak", leaves("process"), leaves("goroutine")},
	{"memory-leak", holds(transcript.Heap, false, true), holds(transcript.Heap, false, false)},
	{"file-leak", holds(transcript.Sockets, false, true), holds(transcript.Sockets, false, false)},
	{"child-leak", holds(transcript.Children, false, true), holds(transcript.Children, false, false)},
	{"abandoned-session-leak", holds(transcript.Heap, true, true), holds(transcript.Heap, true, false)},
	{"untidy-exit", func(t record) { t.UntidyExit = &transcript.Crash{Kind: "exit"} }, func(t record) { t.Crashes = []transcript.Crash{{Kind: "exit"}} }},
	{"exit-on-eof", lingering(false), lingering(true)},
	{"stops-short", stalledClient(true), stalledClient(false)},
	{"slow-input", secondCallTakes(3*time.Second, "aaaaaaaa!"), secondCallTakes(3*time.Second, "a_report")},
	{"slow-input", secondCallTakes(3*time.Second, "aaaaaaaa!"), secondCallTakes(300*time.Millisecond, "aaaaaaaa!")},
	{"handler-exception", logging("ZeroDivisionError: division by zero"), logging("ValueError: the divisor is zero")},
	{"shutdown-hang", lingering(true), lingering(false)},
}

func TestRecordedPairs(t *testing.T) {
	accuses := func(rule string, write func(record)) bool {
		tr := transcript.New(&profile.Profile{Side: schema.Server, Transport: stdio})
		tr.NewSession(transcript.Main, rev20260728)
		write(tr)
		for _, v := range rules.Judge(tr, nil) {
			if v.Rule == rule {
				return true
			}
		}
		return false
	}
	for _, p := range recordedPairs {
		if !accuses(p.rule, p.trip) {
			t.Errorf("%s: the fault is missed", p.rule)
		}
		if accuses(p.rule, p.miss) {
			t.Errorf("%s: the near miss is accused", p.rule)
		}
	}
}

// secondTry is a server that refuses a handshake with a status, even after a quiet wait.
func secondTry(status int) func(record) {
	return func(t record) {
		s := t.NewSession(transcript.Fresh, rev20251125)
		s.SecondTry = true
		s.Greeting = &transcript.Probe{Moment: s.Mark(), Outcome: transcript.Refused, Exchange: &transcript.Stream{Status: status}}
	}
}

// stalledClient is a client that nobody drives and that does not exit, with its request answered or still open.
func stalledClient(answered bool) func(record) {
	return func(t record) {
		t.Profile = &profile.Profile{Side: schema.Client, Transport: stdio, Undriven: true, Exits: true}
		s := t.Main()
		s.Revision, s.Ready = rev20251125, s.Mark()
		if s.Record(transcript.Target, fixture.Message("1", "ping", ""), nil); answered {
			s.Record(transcript.Peer, fixture.Response("1", "{}", nil), nil)
		}
		s.Lingers = transcript.Wait{Since: s.Mark(), Until: s.Mark()}
	}
}
