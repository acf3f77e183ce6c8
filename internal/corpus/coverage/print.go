package coverage

import (
	"fmt"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

func (c Count) String() string {
	return fmt.Sprintf("%5.1f%% %6d of %-6d", 100*float64(c.Covered)/float64(max(c.Statements, 1)), c.Covered, c.Statements)
}

// Text returns the report for a terminal, if asked with the lines that were not reached.
func (r *Report) Text(unreached bool) string {
	var b strings.Builder
	for _, t := range r.Targets {
		fmt.Fprintf(&b, "%s: %s", textsafe.Line(t.Name), console.Count(t.Cases, "case"))
		if t.Crashes > 0 {
			fmt.Fprintf(&b, ", %d of which crashed it", t.Crashes)
		}
		if t.Kinds > 0 {
			fmt.Fprintf(&b, ", %s of response", console.Count(t.Kinds, "kind"))
		}
		b.WriteString("\n")
	}
	for _, p := range r.Packages {
		fmt.Fprintf(&b, "%v %s\n", p.Count, textsafe.Line(p.Name))
		for _, f := range p.Files {
			fmt.Fprintf(&b, "%v   %s", f.Count, textsafe.Line(f.Name))
			for i := 0; unreached && i < len(f.Unreached); i++ {
				fmt.Fprintf(&b, " %d-%d", f.Unreached[i][0], f.Unreached[i][1])
			}
			b.WriteString("\n")
		}
	}
	if len(r.Packages) > 0 {
		fmt.Fprintf(&b, "%v %s in all\n", r.Count, map[bool]string{true: "lines", false: "statements"}[len(r.profiles) == 0])
	}
	return b.String()
}

// Profile returns the report for go tool cover.
func (r *Report) Profile() []byte {
	out := []byte("mode: set\n")
	for _, p := range r.profiles {
		for _, b := range p.Blocks {
			out = fmt.Appendf(out, "%s:%d.%d,%d.%d %d %d\n", p.FileName, b.StartLine, b.StartCol, b.EndLine, b.EndCol, b.NumStmt, min(b.Count, 1))
		}
	}
	return out
}
