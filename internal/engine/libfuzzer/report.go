package libfuzzer

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// describe returns a finding for a person, and then for ClusterFuzz.
func describe(found triage.Confirmed) string {
	var text, b strings.Builder
	console.PrintFinding(&text, found.Finding, false)
	text.WriteString("\nThe case, for mcpfuzz replay --case:\n\n" + textsafe.Block(string(found.Script.Text())))
	for line := range strings.Lines(text.String()) {
		// Without the margin, a line from the target could pass for a panic or a frame.
		b.WriteString("| " + line)
	}
	return "\n" + b.String() + "\n" + traceback(found.Finding) + "\n"
}

// traceback writes a finding as Go writes a panic. ClusterFuzz files a report under the panic's
// message and the first frames, three lines in all, and folds two reports if two of those lines
// agree or all look alike. So a crash has the target's own frames, and any other finding has
// its key and two frames that are made from that.
func traceback(f finding.Finding) string {
	title, frames := "panic: "+string(f.Key), f.Stack
	if f.Level != finding.Crash || len(frames) == 0 {
		sum := sha256.Sum256([]byte(f.Key))
		frames = []finding.Frame{
			{Func: "key." + letters(sum[:16]), File: "key.go", Line: 1},
			{Func: "key." + letters(sum[16:]), File: "key.go", Line: 1},
		}
	} else if strings.HasPrefix(f.Title, "panic: runtime error: ") || strings.HasPrefix(f.Title, "fatal error: ") {
		title = f.Title // it knows these by name, and any other may quote the input
	}
	text := textsafe.Line(title) + "\n\ngoroutine 1 [running]:\n"
	for _, frame := range frames {
		// It passes over a frame with the brackets of a generic function.
		function := strings.ReplaceAll(frame.Func, "[...]", "")
		text += fmt.Sprintf("%s(...)\n\t%s:%d\n", textsafe.Line(function), textsafe.Line(frame.File), frame.Line)
	}
	return text
}

// letters spells a hash without digits, which ClusterFuzz would blank out.
func letters(hash []byte) string {
	spelled := make([]byte, len(hash))
	for i, b := range hash {
		spelled[i] = 'a' + b%26
	}
	return string(spelled)
}
