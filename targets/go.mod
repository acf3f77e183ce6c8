module github.com/mcpfuzz/mcpfuzz/targets

go 1.25.5

require (
	github.com/mark3labs/mcp-go v1.10.0
	github.com/mcpfuzz/mcpfuzz v0.0.0
	github.com/modelcontextprotocol/go-sdk v1.9.1
)

replace github.com/mcpfuzz/mcpfuzz => ../
