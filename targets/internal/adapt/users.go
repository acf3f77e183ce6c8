package adapt

import (
	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// Users gives a protected server its tokens. There is a second only if the SDK can tie a session to its user.
func Users(bindsSessions bool) []fuzz.Option {
	options := []fuzz.Option{fuzz.Header("Authorization", "Bearer "+catalog.FirstToken)}
	if bindsSessions {
		options = append(options, fuzz.SecondHeader("Authorization", "Bearer "+catalog.SecondToken))
	}
	return options
}
