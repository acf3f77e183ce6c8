package transcript

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// readySession is a session with a stdio server that offers tools and nothing else.
func readySession() *Session {
	s := New(&profile.Profile{Side: schema.Server, Transport: profile.Stdio}).NewSession(Main, schema.Rev20251125)
	const about = `"protocolVersion":"2025-11-25","capabilities":{"tools":{}},`
	s.Record(Peer, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{`+about+`"clientInfo":{"name":"a","version":"1"}}}`, nil)
	s.Record(Target, `{"jsonrpc":"2.0","id":1,"result":{`+about+`"serverInfo":{"name":"b","version":"1"}}}`, nil)
	s.Record(Peer, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, nil)
	s.Once(&s.Ready)
	return s
}

func callWith(text string) string {
	return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"t","arguments":{"a":"` + text + `"}}}`
}

func TestEveryDefectOfThePeerIsRecorded(t *testing.T) {
	for _, tt := range []struct {
		frame string
		want  []Flaw
	}{
		{callWith("é"), nil},
		{callWith(`\ud83d\ude00`), nil},
		{callWith(`\\ud800`), nil},
		{callWith(`\ud800`), []Flaw{NotUTF8}},
		{callWith(`\ude00\ud83d`), []Flaw{NotUTF8}},
		{callWith("\xff"), []Flaw{NotUTF8}},
		{callWith(strings.Repeat("a", ordinarySize)), []Flaw{Oversize}},
		{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, []Flaw{ReusedID}},
		{`{"jsonrpc":"1.0","id":1,"method":"tools/call"}`, []Flaw{BadVersion, ReusedID, BadParams}},
		{`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`, []Flaw{HugeNumber}},
		{`{"jsonrpc":"2.0","id":2,"method":"prompts/list"}`, []Flaw{Unnegotiated}},
		{`{"jsonrpc":"2.0","id":7,"result":{}}`, []Flaw{Stray}},
		{`[{"jsonrpc":"2.0","id":2,"method":"ping"}]`, []Flaw{StrayBatch}},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}`, []Flaw{Early}},
	} {
		s := readySession()
		if got := s.Record(Peer, tt.frame, nil)[0].Flaws; !slices.Equal(got, tt.want) || s.Spoiled().Happened() != (tt.want != nil) {
			t.Errorf("%.100s has the flaws %q, want %q", tt.frame, got, tt.want)
		}
	}
}

func TestAResponseIsPairedWithTheRequestOfItsID(t *testing.T) {
	s := readySession()
	byNumber := s.Record(Peer, `{"jsonrpc":"2.0","id":5,"method":"ping"}`, nil)[0]
	byString := s.Record(Peer, `{"jsonrpc":"2.0","id":"5","method":"ping"}`, nil)[0]
	answer := s.Record(Target, `{"jsonrpc":"2.0","id":5.0,"result":{}}`, nil)[0]
	if byNumber.Answer() != answer || byString.Answer() != nil {
		t.Errorf("5.0 answers %v, want the request with the number 5", answer.Request.ID.Text)
	}
}

func TestAContinuedSessionKeepsItsHandshakeAndCountsOnlyWhatIsNew(t *testing.T) {
	old := readySession()
	next := New(old.t.Profile)
	s := next.Continue(old)
	if m := s.Record(Peer, callWith("a"), nil)[0]; m.Flaw != Intact || next.Sent() != 1 {
		t.Errorf("the call has the flaw %q, and %d messages count as sent", m.Flaw, next.Sent())
	}
}
