package transcript

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// Names of the headers that MCP defines.
const (
	SessionHeader = "Mcp-Session-Id"
	VersionHeader = "Mcp-Protocol-Version"
	MethodHeader  = "Mcp-Method"
	NameHeader    = "Mcp-Name"
)

// MediaType returns the Content-Type without its parameters.
func MediaType(header http.Header) string {
	media, _, _ := strings.Cut(header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(media))
}

// namingMembers says, by method, which of the params goes in Mcp-Name.
var namingMembers = map[string]string{
	"tools/call": "name", "prompts/get": "name", "resources/read": "uri",
	"tasks/get": "taskId", "tasks/update": "taskId", "tasks/cancel": "taskId",
}

// Mirrored returns the headers that 2026-07-28 derives from the body of a request,
// not yet encoded. input is the schema of the tool that it calls, or nil.
func Mirrored(request, input *jsontree.Value) map[string]string {
	method, params := request.Get("method").Str(), request.Get("params")
	headers := map[string]string{}
	if method != "" {
		headers[MethodHeader] = method
	}
	if version := params.Get("_meta", MetaPrefix+"protocolVersion"); version.Is(jsontree.String) {
		headers[VersionHeader] = version.Str()
	}
	member := namingMembers[method]
	if name := params.Get(member); member != "" && name.Is(jsontree.String) {
		headers[NameHeader] = name.Str()
	}
	if method == "tools/call" {
		mirrorArguments(headers, input, params.Get("arguments"))
	}
	return headers
}

func mirrorArguments(headers map[string]string, schema, value *jsontree.Value) {
	if name := schema.Get("x-mcp-header").Str(); name != "" && !strings.ContainsAny(name, "\r\n :") {
		switch name = http.CanonicalHeaderKey("Mcp-Param-" + name); {
		case value.Is(jsontree.String):
			headers[name] = value.Str()
		case value.Is(jsontree.Number) || value.Is(jsontree.Bool):
			headers[name] = IDKey(value)
		}
	}
	for name, property := range schema.Get("properties").Members() {
		mirrorArguments(headers, property, value.Get(name))
	}
}

// EncodeHeader wraps a value in base64 if a header cannot carry it as it is.
func EncodeHeader(value string) string {
	unsafe := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(value) != value || DecodeHeader(value) != value {
		return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(value)) + "?="
	}
	return value
}

// DecodeHeader undoes EncodeHeader.
func DecodeHeader(value string) string {
	encoded, wrapped := strings.CutPrefix(value, "=?base64?")
	if encoded, ended := strings.CutSuffix(encoded, "?="); wrapped && ended {
		plain, _ := base64.StdEncoding.DecodeString(encoded)
		return string(plain)
	}
	return value
}
