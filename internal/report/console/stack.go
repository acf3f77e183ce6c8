package console

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	maxUserFrames    = 6
	maxLibraryFrames = 3
)

// traceLines match the frames that Node and Python print, with the lines around them that say nothing.
// The end of a log may begin inside a frame.
var traceLines = regexp.MustCompile(`(?m)^(?:[ \t]+at .*|(?:[ |]+File "|\A[ |]{4,}).*(?:\n[ |]{4,}.*)*|` +
	`Traceback .*|Node\.js v.*|file:///.*:\d+|[ \t]*)(?:\n|\z)`)

// withoutTrace takes from the output of a script that has died what the title and the stack of f repeat.
func withoutTrace(detail string, f finding.Finding) string {
	if len(f.Stack) == 0 || strings.HasSuffix(f.Stack[0].File, ".go") {
		return detail
	}
	lines := strings.Split(strings.TrimRight(traceLines.ReplaceAllString(detail, ""), "\n"), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(f.Title, line) }), "\n")
}

func isUsers(f finding.Frame) bool { return !f.Library }

// stack writes the user's frames, after the library frames above them, which are nearest the fault.
func (p *printer) stack(frames []finding.Frame) {
	top := slices.IndexFunc(frames, isUsers)
	if top < 0 {
		top = len(frames)
	}
	var lines []string
	for _, f := range frames[:min(top, maxLibraryFrames)] {
		lines = append(lines, Dim.Paint(describeFrame(f)+" (library)", p.color))
	}
	if n := top - maxLibraryFrames; n > 0 {
		lines = append(lines, Dim.Paint("… "+Count(n, "more library frame"), p.color))
	}
	own := slices.DeleteFunc(slices.Clone(frames), func(f finding.Frame) bool { return f.Library })
	for _, f := range own[:min(len(own), maxUserFrames)] {
		lines = append(lines, Bold.Paint(describeFrame(f), p.color))
	}
	if n := len(own) - maxUserFrames; n > 0 {
		lines = append(lines, "… "+Count(n, "more frame"))
	}
	p.block("at", lines)
}

// describeFrame drops a function's import path, which the file name repeats.
func describeFrame(f finding.Frame) string {
	if f.Func == "" {
		return Place(f)
	}
	return Place(f) + " in " + clip(f.Func[strings.LastIndexByte(f.Func, '/')+1:])
}

// Place returns the file and line of a frame, without the folders that say nothing.
func Place(f finding.Frame) string {
	file := linecov.Shorten(f.File)
	for _, folder := range []string{"/pkg/mod/", "/node_modules/", "/site-packages/"} {
		if i := strings.LastIndex(filepath.ToSlash(f.File), folder); i >= 0 && f.Library {
			file = f.File[i+len(folder):]
		}
	}
	return fmt.Sprintf("%s:%d", clip(file), f.Line)
}
