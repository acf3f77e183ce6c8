package testcase

// The values of the token option: what a request has in place of the user's bearer token.
const (
	NoToken       = "none"
	MadeUpToken   = "made-up"
	AlteredToken  = "altered"
	HalfToken     = "half"
	EmptyToken    = "empty"
	SpacedToken   = "spaced"
	OtherScheme   = "basic"
	OtherAudience = "other-audience"
	LessScope     = "less-scope"
)

// Tokens lists the values of the token option.
var Tokens = []string{NoToken, MadeUpToken, AlteredToken, HalfToken, EmptyToken, SpacedToken, OtherScheme, OtherAudience, LessScope}
