package peer

import (
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// wideText has characters of every UTF-8 length, each of which a reader can break in its own way.
const wideText = "héllo ✓ 𝄞"

// callWithText makes params a call with text beyond ASCII, of the callable tool whose number
// follows the selector, or else of the first quick one that takes such text. It reports false if there is none.
func (s *session) callWithText(selector string, params *jsontree.Value) bool {
	tools := s.p.Profile.Callable()
	if n, err := strconv.Atoi(strings.TrimPrefix(selector, testcase.TextTool+":")); err == nil && n >= 0 && n < len(tools) {
		tools = tools[n : n+1]
	}
	for _, tool := range tools {
		if len(tools) > 1 && tool.Slow() {
			continue
		}
		if arguments := s.textArguments(tool); arguments != nil {
			params.Set("name", jsontree.NewString(tool.Name))
			params.Set("arguments", arguments)
			return true
		}
	}
	return false
}

// textArguments returns the plain arguments of a tool with wideText in the first string that its schema lets have it, or nil.
func (s *session) textArguments(tool *profile.Tool) *jsontree.Value {
	input, _ := tool.Schemas()
	doc, _ := jsontree.Parse(string(tool.Input))
	for name := range doc.Get("properties").Members() {
		arguments := s.plainCall(tool).Get("arguments")
		if input == nil || !arguments.Is(jsontree.Object) {
			return nil
		}
		if arguments.Set(name, jsontree.NewString(wideText)); input.Validate([]byte(arguments.String())) == nil {
			return arguments
		}
	}
	return nil
}
