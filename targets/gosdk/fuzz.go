// Package gosdk fuzzes github.com/modelcontextprotocol/go-sdk.
package gosdk

import (
	"context"
	"net/http"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/targets/gosdk/app"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/adapt"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// The targets. Package app says how each is set up.
var (
	StdioServer         = fuzz.StdioServer(app.ServeStdio)
	HTTPServer          = fuzz.HTTPServer(withSettings)
	HTTPServerJSON      = fuzz.HTTPServer(app.HTTPJSON)
	HTTPServerStateless = fuzz.HTTPServer(app.HTTPStateless)
	SSEServer           = fuzz.SSEServer(app.SSE)
	StdioClient         = fuzz.StdioClient(adapt.Connect(app.ConnectStdio))
	HTTPClient          = fuzz.HTTPClient(adapt.Connect(app.ConnectHTTP))
	HTTPClientOAuth     = fuzz.HTTPClient(adapt.Connect(signingIn))
	SSEClient           = fuzz.SSEClient(adapt.Connect(app.ConnectSSE))
)

func withSettings(ctx context.Context) (http.Handler, error) {
	return app.HTTPWith(fuzz.Settings[catalog.Settings](ctx)), nil
}

func signingIn(ctx context.Context, hc *http.Client, url string) (*session.Session, error) {
	return app.ConnectHTTPOAuth(ctx, hc, url, fuzz.Authorize)
}

// The entry points for OSS-Fuzz, whose compile_go_fuzzer does not read test files.

func LibFuzzerStdioServer(data []byte) int         { return StdioServer.LibFuzzer(data) }
func LibFuzzerHTTPServer(data []byte) int          { return HTTPServer.LibFuzzer(data) }
func LibFuzzerHTTPServerJSON(data []byte) int      { return HTTPServerJSON.LibFuzzer(data) }
func LibFuzzerHTTPServerStateless(data []byte) int { return HTTPServerStateless.LibFuzzer(data) }
func LibFuzzerSSEServer(data []byte) int           { return SSEServer.LibFuzzer(data) }
func LibFuzzerStdioClient(data []byte) int         { return StdioClient.LibFuzzer(data) }
func LibFuzzerHTTPClient(data []byte) int          { return HTTPClient.LibFuzzer(data) }
func LibFuzzerHTTPClientOAuth(data []byte) int     { return HTTPClientOAuth.LibFuzzer(data) }
func LibFuzzerSSEClient(data []byte) int           { return SSEClient.LibFuzzer(data) }
