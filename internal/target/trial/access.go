package trial

import "github.com/mcpfuzz/mcpfuzz/internal/transcript"

// An Access is what a case shows of whom a server lets in.
type Access struct {
	// SecondUser says that a plain handshake of the second user got through. SecondRefused is the status that turned it away.
	SecondUser    bool
	SecondRefused int
}

func observeAccess(t *transcript.Transcript) (a Access) {
	for _, s := range t.Sessions {
		if s.User != 1 {
			continue
		}
		if a.SecondUser = s.Greeting.Passed(); s.Greeting.Failed() && s.Greeting.Exchange.Unauthorized() {
			a.SecondRefused = s.Greeting.Exchange.Status
		}
	}
	return a
}
