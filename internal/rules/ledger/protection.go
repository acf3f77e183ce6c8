package ledger

import (
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// This file holds the conditions on a server that wants a bearer token.

// Claim says how the server has shown that it follows the specification's authorization flow.
func (l *Ledger) Claim() profile.Claim {
	refuses := func(st *stream) bool { return st.Status == http.StatusUnauthorized }
	switch t := l.Case; {
	case t.Upstream != nil && t.Discovery != nil && describesItself(t.Discovery):
		return profile.MetadataClaim
	case t.Upstream != nil: // a proxy's challenge may be that of its upstream
		return profile.NoClaim
	case slices.ContainsFunc(l.Streams, func(st *stream) bool { return st.Unauthorized() && st.NamedMetadata() != "" }):
		return profile.MetadataClaim
	case t.Reconfigured && !slices.ContainsFunc(l.Streams, refuses): // these settings may have switched it off
		return profile.NoClaim
	}
	return l.Case.Profile.Protection.Claim
}

// describesItself tells a proxy's own metadata from what it has passed on for its upstream.
func describesItself(d *transcript.Discovery) bool {
	doc := d.AtWellKnownURI()
	if doc == nil {
		return false
	}
	resource, err := d.Endpoint.Parse(doc.Value.Get("resource").Str())
	return err == nil && transcript.SameOrigin(resource, d.Endpoint)
}

func (l *Ledger) protected(*Subject) bool { return l.Claim() != profile.NoClaim }

// tokenNeeded holds if the server lets nobody shake hands without a token, or has refused this very request without one.
func (l *Ledger) tokenNeeded(s *Subject) bool {
	if !l.Case.Reconfigured && slices.Contains(l.Case.Profile.Protection.Guarded, l.Revision) {
		return true
	}
	return slices.ContainsFunc(l.Streams, func(st *stream) bool {
		return st.OtherToken() == testcase.NoToken && st.Status == http.StatusUnauthorized && sameRequest(st, s.Stream)
	})
}

// sameRequest reports whether two exchanges ask for the same thing.
func sameRequest(a, b *stream) bool {
	if a.Verb != b.Verb || a.Request.Get(transcript.SessionHeader) != b.Request.Get(transcript.SessionHeader) {
		return false
	}
	return slices.EqualFunc(a.Up, b.Up, (*message).SameRequest)
}

func (l *Ledger) unthrottled(s *Subject) bool { return !s.Stream.Throttled() }
