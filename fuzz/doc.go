// Package fuzz turns an MCP server or client into a native Go fuzz target.
//
// A [Target] is tested with cases: short lists of steps that mcpfuzz plays as the other side of a
// session, over an in-memory connection and on a virtual clock. Each case ends with a simple request,
// such as ping, to see that the target still works. The record of the session is then checked for
// crashes, hangs, leaks and violations of the protocol.
//
//	func FuzzServer(f *testing.F) {
//		fuzz.StdioServer(func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
//			return newServer().Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
//		}).Fuzz(f)
//	}
//
// With -fuzz, go test fuzzes until a finding fails, prints it, and saves its case
// under testdata/mcpfuzz/FuzzServer. Without -fuzz it replays those cases and the
// shipped corpus. Cases run in child copies of the test binary, so the fuzz function,
// and TestMain if there is one, run once in each.
//
// Fuzzing calls real handlers. Only tools marked readOnlyHint are called, unless
// [Tools] allows more.
package fuzz
