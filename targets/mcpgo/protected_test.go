package mcpgo

import "testing"

func FuzzHTTPServerProtected(f *testing.F) { HTTPServerProtected.Fuzz(f) }
