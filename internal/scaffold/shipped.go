package scaffold

import (
	"go/types"
	"iter"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

var allTransports = []profile.Transport{profile.Stdio, profile.HTTP, profile.SSE}

// transportNames holds how the SDKs' names for each transport begin, by side.
var transportNames = map[string]map[profile.Transport][]string{
	"server": {
		profile.Stdio: {"StdioTransport", "NewStdioTransport", "IOTransport", "ServeStdio", "NewStdioServer"},
		profile.HTTP:  {"NewStreamableHTTPHandler", "NewStreamableHTTPServer", "StreamableServerTransport"},
		profile.SSE:   {"NewSSEHandler", "NewSSEServer"},
	},
	"client": {
		profile.Stdio: {"CommandTransport", "NewCommandTransport", "IOTransport", "NewStdio", "NewIO"},
		profile.HTTP:  {"StreamableClientTransport", "NewStreamableClientTransport", "NewStreamableHTTP", "NewStreamableHttp"},
		profile.SSE:   {"SSEClientTransport", "NewSSE"},
	},
}

// shipped returns the transports that code with these names in it uses.
func (k *kit) shipped(mentioned iter.Seq[types.Object]) []profile.Transport {
	return slices.DeleteFunc(slices.Clone(allTransports), func(t profile.Transport) bool {
		for obj := range mentioned {
			if obj == nil || obj.Pkg() == nil {
				continue
			}
			path := obj.Pkg().Path()
			if (path == k.pkg || k == mcpGoClient && path == mcpGoTransport) && hasPrefix(obj.Name(), transportNames[k.side][t]...) {
				return false
			}
		}
		return true
	})
}

func title(t profile.Transport) string {
	if t == profile.Stdio {
		return "stdio"
	}
	return strings.ToUpper(string(t))
}

func titles(transports []profile.Transport) string {
	var names []string
	for _, t := range transports {
		names = append(names, title(t))
	}
	return strings.Join(names, " and ")
}
