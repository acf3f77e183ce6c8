package trial

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// An Access is what exploring shows of whom a server lets in.
type Access struct {
	// SecondUser says that a plain handshake of the second user got through. SecondRefused is the status that turned it away.
	SecondUser    bool
	SecondRefused int
	// Guarded says that a handshake without the token was refused.
	Guarded bool
	// Protection is set if the metadata was looked for.
	Protection *profile.Protection `json:",omitempty"`
}

func observeAccess(t *transcript.Transcript) (a Access) {
	for _, s := range t.Sessions {
		if s.User == 1 && s.Greeting != nil {
			if a.SecondUser = s.Greeting.Passed(); s.Greeting.Failed() && s.Greeting.Exchange.Unauthorized() {
				a.SecondRefused = s.Greeting.Exchange.Status
			}
		}
		if len(s.Streams) == 0 || s.Streams[0].OtherToken() != testcase.NoToken {
			continue
		}
		first := s.Streams[0]
		a.Guarded = first.Status >= 300 && first.Status != http.StatusServiceUnavailable && !first.Throttled()
		if t.Discovery != nil && t.Discovery.Issuer != nil {
			a.Protection = protection(t.Discovery, first)
		}
	}
	return a
}

func protection(d *transcript.Discovery, anonymous *transcript.Stream) *profile.Protection {
	p := &profile.Protection{Bearer: true, NamedElsewhere: d.NamedElsewhere, WellKnown: d.AtWellKnownURI() != nil}
	if d.Named != nil {
		p.NamedPath = d.Named.Path
	}
	if d.Named != nil || p.WellKnown {
		p.Claim = profile.MetadataClaim
	} else if transcript.BearerChallenge(anonymous.Response) != nil && d.Issuer.Value.Get("token_endpoint") != nil {
		p.Claim = profile.IssuerClaim
	}
	return p
}

// noteAccess keeps what a revision has shown. The second user has to get in wherever the first does.
func (l *learner) noteAccess(rev schema.Revision, a Access) error {
	if a.SecondRefused != 0 {
		return fmt.Errorf("the server takes the first user's credentials, and answers HTTP %d to the second's", a.SecondRefused)
	}
	l.p.SecondUser = l.p.SecondUser || a.SecondUser
	if guarded := l.p.Protection.Guarded; a.Protection != nil {
		l.p.Protection = *a.Protection
		l.p.Protection.Guarded = guarded
	}
	if a.Guarded {
		l.p.Protection.Guarded = append(slices.Clip(l.p.Protection.Guarded), rev)
	}
	return nil
}
