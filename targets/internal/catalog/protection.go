package catalog

import (
	"encoding/json"
	"net/http"
)

// The bearer tokens of the two users of a protected server.
const (
	FirstToken  = "token-of-the-first-user"
	SecondToken = "key-for-a-second-person"
)

// Users names the user of each valid token.
var Users = map[string]string{FirstToken: "first", SecondToken: "second"}

// What a protected server says of itself. The origin is the one at which a fuzz function is served, and nothing contacts the issuer.
const (
	ProtectedResource = "http://127.0.0.1:8080/mcp"
	MetadataPath      = "/.well-known/oauth-protected-resource/mcp"
	MetadataURL       = "http://127.0.0.1:8080" + MetadataPath
	Issuer            = "https://issuer.invalid"
	Scope             = "mcp"
)

// ServeMetadata is for the releases of an SDK that have no handler for protected resource metadata.
func ServeMetadata(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"resource": ProtectedResource, "authorization_servers": []string{Issuer}})
}

// Protected serves a server's endpoint and its metadata.
func Protected(endpoint, metadata http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/mcp", endpoint)
	mux.Handle(MetadataPath, metadata)
	return mux
}
