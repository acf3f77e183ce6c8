package transcript

import "github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"

// MaxBulk bounds the messages of one case, those of both parties together.
const MaxBulk = 96 << 20

// Bulk follows memory, where a parsed 0 takes far more room than its text.
const messageBulk, valueBulk = 1024, 64

// weigh counts a message against the case's room.
func (s *Session) weigh(m *Message) {
	bulk := messageBulk + len(m.Frame)
	if m.Batched {
		bulk = messageBulk + len(m.Value.Text)
	}
	m.Value.Walk(func(*jsontree.Value) { bulk += valueBulk })
	t := s.t
	if t.bulk += bulk; m.From == Peer || m.Request.Answer() == m {
		t.askedBulk += bulk
	}
	if t.bulk > t.Room {
		s.Overflow()
	}
}

// Overflow cuts the case short for the size of its messages.
func (s *Session) Overflow() {
	if t := s.t; !t.Flood.Happened() {
		t.Flood, t.Bulky = s.Remark("the messages pass the limit of %d MiB for a case", t.Room>>20), true
	}
}

// AskedForBulk reports whether the peer's messages and their answers take much of the room.
func (t *Transcript) AskedForBulk() bool { return t.askedBulk > t.Room/4 }
