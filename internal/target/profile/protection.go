package profile

import "github.com/mcpfuzz/mcpfuzz/schema"

// A Protection is what is known of how an HTTP server treats callers without a token. It is learned only if the peer has one.
type Protection struct {
	// Bearer says that the first user has a bearer token.
	Bearer bool
	Claim  Claim
	// Guarded are the revisions in which a handshake without the token is refused.
	Guarded []schema.Revision
	// NamedPath is the path of the protected resource metadata that the refusal names. NamedElsewhere says that it names another origin.
	NamedPath      string
	NamedElsewhere bool
	// WellKnown says that the metadata is served at a well-known URI.
	WellKnown bool
}

// A Claim is the way in which a server shows that it follows the specification's authorization flow.
type Claim uint8

const (
	// NoClaim is that of a server with a scheme of its own, such as a static key.
	NoClaim Claim = iota
	// IssuerClaim is a Bearer challenge from an origin that has an authorization server, as in 2025-03-26. That may serve something else.
	IssuerClaim
	// MetadataClaim is protected resource metadata that is named or served.
	MetadataClaim
)
