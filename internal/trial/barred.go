package trial

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
)

// BarredTool returns a listed tool that a case names and may not call, or "". Such a case tests less than it says.
func BarredTool(p *profile.Profile, c *script.Case) string {
	steps := slices.Clone(c.Steps)
	for _, earlier := range c.Before {
		steps = append(steps, earlier.Steps...)
	}
	for _, step := range steps {
		if step.Verb != script.Send || step.Method != "tools/call" || step.Form != script.JSON {
			continue
		}
		if name := jsontree.MustParse(step.Data).Get("name").Str(); p.Tool(name) != nil && !p.MayCall(name) {
			return name
		}
	}
	return ""
}
