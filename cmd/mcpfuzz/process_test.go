package main

import "github.com/mcpfuzz/mcpfuzz/internal/testutil/fixtureproc"

// In a script, "mcpfuzz fixture ..." is a server, client or proxy to test.
func init() { fixtureproc.Main() }
