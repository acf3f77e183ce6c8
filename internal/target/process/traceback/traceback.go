// Package traceback reads the report of an uncaught error from what a process wrote to its standard error.
package traceback

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Uncaught returns the error that ended a process, if its runtime reported one. An error
// that the program caught and logged does not count, where the two can be told apart.
func Uncaught(stderr string) (transcript.Crash, bool) {
	if crash, _, found := gostack.FindCrash(stderr); found && (crash.Stack != nil || strings.Contains(stderr, "\ngoroutine ")) {
		return crash, true
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(stderr, "\r\n", "\n")), "\n")
	for _, read := range []func([]string) (string, []finding.Frame){node, python, others} {
		if title, stack := read(lines); title != "" {
			return transcript.Crash{Kind: "exit", Title: "uncaught " + title, Stack: stack[:min(len(stack), maxFrames)]}, true
		}
	}
	return transcript.Crash{}, false
}

const maxFrames = 30

// Stack returns the frames of the last traceback that a process which lives on has logged, innermost first.
func Stack(log string) (stack []finding.Frame) {
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, "\r\n")
		if found := pythonFrame.FindStringSubmatch(line); found != nil {
			stack = slices.Insert(stack, 0, frame(found[3], found[1], found[2]))
		} else if found := nodeFrame.FindStringSubmatch(line); found != nil {
			stack = append(stack, frame(found[1], found[2], found[3]))
		} else if strings.Contains(line, "Traceback (most recent call last)") ||
			len(stack) > 0 && strings.HasSuffix(stack[0].File, "js") && nodeError.MatchString(line) {
			stack = nil
		}
	}
	return stack[:min(len(stack), maxFrames)]
}

var served = regexp.MustCompile(`http: panic serving \S+: (.*)\n(goroutine (?s:.*?)\ncreated by .*\n.*\n)`)

// Recovered returns the first panic that Go's HTTP server has logged in full, and lived through.
func Recovered(stderr string) (transcript.Crash, bool) {
	if !strings.Contains(stderr, "http: panic serving") {
		return transcript.Crash{}, false
	}
	found := served.FindStringSubmatch(stderr)
	if found == nil {
		return transcript.Crash{}, false
	}
	return gostack.Recovered(found[1], []byte(found[2])), true
}

func frame(function, file, line string) finding.Frame {
	n, _ := strconv.Atoi(line)
	return Frame(function, file, n)
}

// Frame returns a frame of Node, Python or Go, named after its file if its function has no name.
func Frame(function, file string, n int) finding.Frame {
	file = strings.TrimPrefix(file, "file://")
	if function == "" {
		function = file[strings.LastIndexAny(file, `/\`)+1:]
	}
	library := slices.ContainsFunc([]string{"node_modules", "node:", "site-packages", "/lib/python"}, func(s string) bool {
		return strings.Contains(file, s)
	})
	if strings.HasSuffix(file, ".go") {
		library = gostack.InLibrary(file)
	}
	return finding.Frame{Func: function, File: file, Line: n, Library: library}
}

var (
	nodeFrame = regexp.MustCompile(`^\s+at (?:async )?(?:(.+?) \()?(.+?):(\d+):\d+\)?(?: \{)?$`)
	nodeError = regexp.MustCompile(`^[\w.]*(?:Error|Exception)\b`)
	nodeCaret = regexp.MustCompile(`^\s*\^+\s*$`)
)

// node knows an uncaught error by the version that Node prints last. The report starts at a caret under the source.
func node(lines []string) (title string, stack []finding.Frame) {
	if !strings.HasPrefix(lines[len(lines)-1], "Node.js v") {
		return "", nil
	}
	for _, line := range lines[last(lines, nodeCaret.MatchString)+1:] {
		if found := nodeFrame.FindStringSubmatch(line); found != nil {
			stack = append(stack, frame(found[1], found[2], found[3]))
		} else if title == "" && nodeError.MatchString(line) {
			title = line
		}
	}
	if own := slices.DeleteFunc(slices.Clone(stack), func(f finding.Frame) bool { return strings.HasPrefix(f.File, "node:") }); len(own) > 0 {
		stack = own
	}
	if title == "" {
		title = "exception"
	}
	return title, stack
}

var (
	pythonFrame = regexp.MustCompile(`^[ |]+File "(.+)", line (\d+), in (.+)$`)
	pythonError = regexp.MustCompile(`^(?:[ |]*\| )?([A-Za-z_][\w.]*(?::.*)?)$`)
)

// pythonSlack is how many lines may follow the last frame: its source, a long message, the border of a group.
const pythonSlack = 12

// python takes the last traceback, which in an exception group is a leaf, if nothing much comes after it.
func python(lines []string) (title string, stack []finding.Frame) {
	start := last(lines, func(line string) bool { return strings.HasSuffix(line, "Traceback (most recent call last):") })
	end := last(lines, pythonFrame.MatchString)
	if start < 0 || end < start || len(lines)-end > pythonSlack {
		return "", nil
	}
	for _, line := range slices.Backward(lines[start : end+1]) {
		if found := pythonFrame.FindStringSubmatch(line); found != nil {
			stack = append(stack, frame(found[3], found[1], found[2]))
		}
	}
	for _, line := range lines[end+1:] {
		if found := pythonError.FindStringSubmatch(line); found != nil {
			return found[1], stack
		}
	}
	return "", nil
}

// otherStart matches the first line of a report by .NET, the JVM or Rust.
var otherStart = regexp.MustCompile(`^(?:Unhandled exception\. |Exception in thread "main" |thread '.*' (?:\(\d+\) )?(panicked at ))(.*)`)

func others(lines []string) (string, []finding.Frame) {
	i := last(lines, otherStart.MatchString)
	if i < 0 {
		return "", nil
	}
	found := otherStart.FindStringSubmatch(lines[i])
	if found[1] != "" {
		return "panic at " + strings.TrimSuffix(found[2], ":"), nil
	}
	return found[2], nil
}

func last(lines []string, match func(string) bool) int {
	for i, line := range slices.Backward(lines) {
		if match(line) {
			return i
		}
	}
	return -1
}
