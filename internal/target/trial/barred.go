package trial

import (
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// BarredTool returns a listed tool that a case names and may not call, or "". Such a case tests less than it says.
func BarredTool(p *profile.Profile, c *testcase.Case) string {
	for _, step := range c.AllSteps() {
		if step.Verb != testcase.Send || step.Method != "tools/call" || step.Form != testcase.JSON {
			continue
		}
		if name := jsontree.MustParse(step.Data).Get("name").Str(); p.Tool(name) != nil && !p.MayCall(name) {
			return name
		}
	}
	return ""
}
