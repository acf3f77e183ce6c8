package ledger

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file says whether a flood of traffic is the target's own doing.

// manyLines is how many lines of junk in one frame make a flood of errors the peer's doing.
const manyLines = 200

func (l *Ledger) unprovoked(*Subject) bool {
	repeats := l.hasTrait("repeat")
	long := func(m *message) bool { return m.From == transcript.Peer && strings.Count(m.Frame, "\n") > manyLines }
	switch {
	case l.pages() || mayAwaitTask(l.Session):
		return false
	case !l.Case.Flood.Happened():
		return !repeats
	case l.Case.Bulky && (l.Case.AskedForBulk() || repeats): // large answers add up, and so does what comes with each repeat
		return false
	case repeats && l.mayHaveAskedForMuch():
		return false
	}
	return !l.answersJunk() || !slices.ContainsFunc(l.Messages, long)
}

// pages reports whether most of a client's messages follow a cursor. Cursors are opaque, so it has to, even an empty or repeated one.
func (l *Ledger) pages() bool {
	following := 0
	for _, m := range l.Said {
		if m.Params.Get("cursor") != nil {
			following++
		}
	}
	return 2*following > len(l.Said)
}

func (l *Ledger) undisputed(*Subject) bool { return !l.mayHaveAskedForMuch() && !l.answersJunk() }

// mayHaveAskedForMuch reports whether a handler may be at work on a million notifications, or a huge result.
func (l *Ledger) mayHaveAskedForMuch() bool {
	return l.IsServer() && slices.ContainsFunc(l.Asked, func(m *message) bool { return m.Answer() == nil && largestAsk(l.Case, m) > 0 })
}

// answersJunk reports whether the target's last word is an error for unparsable input. Whether to send one is disputed.
func (l *Ledger) answersJunk() bool {
	junk := l.Had(transcript.NotMessage) || l.Had(transcript.NotUTF8)
	return junk && len(l.Said) > 0 && l.Said[len(l.Said)-1].Error != nil
}
