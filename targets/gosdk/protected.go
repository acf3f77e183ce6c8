package gosdk

import (
	"context"
	"net/http"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/targets/gosdk/app"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/adapt"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
)

// HTTPServerProtected is HTTPServer with bearer tokens. That cannot be one of its settings: who may do what is learned once for a target.
var HTTPServerProtected = fuzz.HTTPServer(func(ctx context.Context) (http.Handler, error) {
	return app.HTTPProtected(fuzz.Settings[catalog.Settings](ctx)), nil
}, adapt.Users(app.BindsSessions)...)

// LibFuzzerHTTPServerProtected is its entry point for OSS-Fuzz.
func LibFuzzerHTTPServerProtected(data []byte) int { return HTTPServerProtected.LibFuzzer(data) }
