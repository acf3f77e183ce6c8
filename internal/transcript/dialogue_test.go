package transcript

import (
	"strings"
	"testing"
)

func TestAnExcerptKeepsARoutineCancellation(t *testing.T) {
	s := readySession()
	s.Record(Peer, callWith("a"), nil)
	s.t.Routine = true
	s.Record(Peer, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`, nil)
	s.Record(Peer, `{"jsonrpc":"2.0","id":9,"method":"ping"}`, nil)
	lines := Excerpt(s.t.Turns())
	if last := lines[len(lines)-1].Text; !strings.Contains(last, "notifications/cancelled") {
		t.Errorf("the excerpt ends with %s", last)
	}
}
