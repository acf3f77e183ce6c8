package mcpgo

import "testing"

func FuzzStdioServer(f *testing.F)         { StdioServer.Fuzz(f) }
func FuzzHTTPServer(f *testing.F)          { HTTPServer.Fuzz(f) }
func FuzzHTTPServerJSON(f *testing.F)      { HTTPServerJSON.Fuzz(f) }
func FuzzHTTPServerStateless(f *testing.F) { HTTPServerStateless.Fuzz(f) }
func FuzzSSEServer(f *testing.F)           { SSEServer.Fuzz(f) }
func FuzzStdioClient(f *testing.F)         { StdioClient.Fuzz(f) }
func FuzzHTTPClient(f *testing.F)          { HTTPClient.Fuzz(f) }
func FuzzHTTPClientStateless(f *testing.F) { HTTPClientStateless.Fuzz(f) }
func FuzzHTTPClientOAuth(f *testing.F)     { HTTPClientOAuth.Fuzz(f) }
func FuzzSSEClient(f *testing.F)           { SSEClient.Fuzz(f) }
