package app

import (
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// HTTPProtected is HTTPWith behind a check of bearer tokens, which the SDK leaves to its user.
func HTTPProtected(settings catalog.Settings) http.Handler {
	endpoint := HTTPWith(settings).(*server.StreamableHTTPServer)
	bindSessions(endpoint)
	return catalog.Protected(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if userOf(r) == "" {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+catalog.MetadataURL+`"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		endpoint.ServeHTTP(w, r)
	}), resourceMetadata())
}

func userOf(r *http.Request) string {
	if token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); isBearer {
		return catalog.Users[token]
	}
	return ""
}
