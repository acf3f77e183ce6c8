package main

// These are held at one version, so that a buggy and a fixed release run on the same SDK.
const sdkPackage, zodPackage = "@modelcontextprotocol/sdk@1.29.0", "zod@4.6.7"

var (
	asHTTPClient = []string{"--client", "http"}
	// No tool of the servers that get this runs a command.
	allTools = []string{"--tools", "*"}
)

// publicPrograms says, by package, what a campaign of the public part runs.
var publicPrograms = map[string]release{
	"github.com/mark3labs/mcp-go":            {pkg: "./bench/public/testdata/mcpgo"},
	"github.com/modelcontextprotocol/go-sdk": {pkg: goSDK.pkg, funcs: httpClient},

	"@modelcontextprotocol/sdk": {node: &nodeProgram{
		packages: []string{zodPackage}, script: []string{"sdk-client.mjs"}, flags: asHTTPClient,
	}},
	"@ai-sdk/mcp": {node: &nodeProgram{packages: []string{zodPackage}, script: []string{"ai-client.mjs"}, flags: asHTTPClient}},
	"fastmcp":     {node: &nodeProgram{packages: []string{sdkPackage}, script: []string{"fastmcp-server.mjs"}}},
	"@modelcontextprotocol/server-filesystem": {node: &nodeProgram{
		packages: []string{sdkPackage}, flags: allTools, confined: true,
		script: []string{"node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", "{scratch}"},
	}},
	"@modelcontextprotocol/server-memory": {node: &nodeProgram{
		packages: []string{sdkPackage}, flags: append([]string{"--env", "MEMORY_FILE_PATH={scratch}/memory.jsonl"}, allTools...),
		script: []string{"node_modules/@modelcontextprotocol/server-memory/dist/index.js"},
	}},
}
