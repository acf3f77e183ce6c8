package transcript

// These paths are where the peer points a client that must not go there. A request for one is recorded as a Stream.
// They are well-known paths so that the peer's HTTP server never takes them for its MCP endpoint.
const (
	SchemaPath      = "/.well-known/mcpfuzz/schema.json"
	ElicitationPath = "/.well-known/mcpfuzz/elicitation"
)
