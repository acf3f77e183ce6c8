package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

func TestHeaderParams(t *testing.T) {
	const a = `{"type":"string","x-mcp-header":"A"}`
	for properties, want := range map[string]string{
		`"a":{"properties":{"b":` + a + `}}`:                      "[{Mcp-Param-A [a b] string}]",
		`"a":{"type":["integer","null"],"x-mcp-header":"a"}`:      "[{Mcp-Param-A [a] }]",
		`"x-mcp-header":{"default":` + a + `}`:                    "[] <nil>",
		`"a":{"type":"string","x-mcp-header":""}`:                 "is no header name",
		`"a":{"type":"string","x-mcp-header":"A\n"}`:              "is no header name",
		`"a":{"type":"string","x-mcp-header":true}`:               "is no header name",
		`"a":{"type":"number","x-mcp-header":"A"}`:                "is no string, integer or boolean",
		`"a":{"items":` + a + `}`:                                 "is not on a property",
		`"a":{"anyOf":[{"properties":{"b":` + a + `}}]}`:          "is not on a property",
		`"a":` + a + `,"b":{"type":"boolean","x-mcp-header":"a"}`: "is there twice",
	} {
		if got := fmt.Sprint(transcript.HeaderParams(jsontree.MustParse(`{"properties":{` + properties + "}}"))); !strings.Contains(got,
			want) {
			t.Errorf("%s: got %s, want %s", properties, got, want)
		}
	}
}
