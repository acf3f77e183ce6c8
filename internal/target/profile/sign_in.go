package profile

// A SignIn says when an HTTP client signs in with OAuth.
type SignIn string

const (
	// SignsInWhenAsked is a client that connects without a token, and gets one after a 401.
	SignsInWhenAsked SignIn = "when asked"
	// SignsInAlways is one that cannot connect without an authorization server.
	SignsInAlways SignIn = "always"
)
