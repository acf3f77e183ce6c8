// Package gostack reads what the Go runtime prints: goroutine dumps, panics,
// fatal errors and race reports. It keeps the frames of the target and no others.
package gostack

import (
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Goroutine is one entry of a dump.
type Goroutine struct {
	ID int
	// State is what it waits for, such as "chan receive".
	State             string
	InBubble, Durable bool
	// Frames are the target's calls, innermost first, and then the call that started the goroutine.
	Frames []finding.Frame
	// Harness is set if the innermost code that is not the standard library's is ours.
	Harness bool
}

// Busy reports whether the goroutine has work to do now.
func (g Goroutine) Busy() bool {
	return g.State == "running" || g.State == "runnable" || strings.HasPrefix(g.State, "GC ") ||
		g.State == "preempted" || g.State == "copystack"
}

// WantsLock reports whether the goroutine waits for a mutex.
func (g Goroutine) WantsLock() bool {
	return strings.Contains(g.State, "Mutex") || g.State == "semacquire"
}

// Dump returns every goroutine of this process but the caller.
func Dump() []Goroutine {
	// Each try formats every stack, so the first has to be large enough.
	for size := max(32<<10, runtime.NumGoroutine()*2<<10); ; size *= 4 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size || size > 32<<20 {
			return Parse(string(buf[:n]))[1:]
		}
	}
}

// From Go 1.27 on, a header may end in pprof labels.
var header = regexp.MustCompile(`^goroutine (\d+) (?:[^\[]* )?\[([^\]]*)\](?: \{.*\})?:$`)

// Parse reads the goroutines in a traceback.
func Parse(text string) []Goroutine {
	var all []Goroutine
	for block := range strings.SplitSeq(text, "\n\n") {
		first, rest, _ := strings.Cut(strings.TrimLeft(block, "\n"), "\n")
		found := header.FindStringSubmatch(first)
		if found == nil {
			continue
		}
		state, _, _ := strings.Cut(found[2], ",")
		g := Goroutine{InBubble: strings.Contains(found[2], "synctest bubble"), Durable: strings.Contains(state, "(durable)")}
		g.ID, _ = strconv.Atoi(found[1])
		g.State = strings.TrimSuffix(state, " (durable)")
		g.Frames, g.Harness = frames(rest)
		all = append(all, g)
	}
	return all
}

const maxFrames = 30

// frames reads pairs of lines: a call, and its indented place.
func frames(text string) (kept []finding.Frame, harness bool) {
	lines, calledTarget := strings.Split(text, "\n"), false
	for i := 0; i+1 < len(lines) && len(kept) < maxFrames; i++ {
		where, _, _ := strings.Cut(strings.TrimSpace(lines[i+1]), " +0x")
		colon := strings.LastIndex(where, ".go:")
		if colon < 0 || strings.Contains(lines[i], ".go:") {
			continue
		}
		f := finding.Frame{Func: funcName(lines[i]), File: where[:colon+3]}
		number, _, _ := strings.Cut(where[colon+4:], " ")
		f.Line, _ = strconv.Atoi(number)
		f.Library = InLibrary(f.File)
		switch pkg := strings.TrimPrefix(f.Func, module); {
		case f.Func == "panic": // what came before is a deferred call that saw the panic
			kept, harness, calledTarget = nil, false, false
		case standard(f.Func):
		case pkg == f.Func || !ours(pkg, f.File):
			kept = append(kept, f)
		case strings.HasPrefix(pkg, "internal/target/gofunc/inproc.") || strings.HasPrefix(pkg, "fuzz."):
			calledTarget = true
		case !strings.HasPrefix(pkg, "internal/wire.") && !strings.HasPrefix(pkg, "internal/target/gofunc/gostack.") && !calledTarget:
			harness = true // what is above was called by the harness, for its own ends
		}
	}
	if harness {
		return nil, true
	}
	return kept, false
}

// InLibrary reports whether a source file belongs to a dependency.
func InLibrary(file string) bool {
	return strings.Contains(file, "@v") || strings.Contains(file, "/vendor/")
}

func funcName(line string) string {
	line = strings.TrimSpace(line)
	if creator, ok := strings.CutPrefix(line, "created by "); ok {
		creator, _, _ = strings.Cut(creator, " in goroutine")
		return creator
	}
	if i := strings.LastIndex(line, "("); i > 0 && strings.HasSuffix(line, ")") {
		return line[:i]
	}
	return line
}

const module = "github.com/mcpfuzz/mcpfuzz/"

// ours tells the harness from the targets and fixtures that share its module path.
func ours(pkg, file string) bool {
	return !strings.HasPrefix(pkg, "targets/") && !strings.HasPrefix(pkg, "internal/testutil/fixture") && !strings.HasSuffix(file, "_test.go")
}

var standardRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database embed encoding errors
	expvar fmt go hash html image internal io iter log maps math mime net os path reflect regexp runtime simd slices sort strconv
	strings sync syscall testing text time unicode unique uuid vendor weak`)

func standard(function string) bool {
	root, _, _ := strings.Cut(function, "/")
	if root == function {
		root, _, _ = strings.Cut(root, ".")
	}
	return slices.Contains(standardRoots, root)
}

var crashStart = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)`)

// FindCrash reads the first crash in a Go process's stderr. harness reports that the fault is ours.
func FindCrash(stderr string) (crash transcript.Crash, harness, found bool) {
	at := crashStart.FindStringIndex(stderr)
	if at == nil {
		return crash, false, false
	}
	text := strings.ReplaceAll(stderr[at[0]:], "\r\n", "\n")
	first, rest, _ := strings.Cut(text, "\n")
	first, _, _ = strings.Cut(first, " [recovered")
	crash = transcript.Crash{Kind: transcript.CrashKind(first), Title: strings.TrimPrefix(first, "WARNING: ")}
	if crash.Kind == "data-race" {
		report, _, _ := strings.Cut(rest, "\n\nGoroutine ")
		access, previous, _ := strings.Cut(report, "\n\n")
		crash.Stack, harness = frames(access)
		other, _ := frames(previous)
		// Either access may be the one that is caught, and both must give one key.
		if len(other) > 0 && (len(crash.Stack) == 0 || other[0].Func < crash.Stack[0].Func) {
			crash.Stack, other, harness = other, crash.Stack, false
		}
		if len(other) > 0 {
			crash.Text = "races with " + other[0].Func + " at " + other[0].File + ":" + strconv.Itoa(other[0].Line)
		}
		return crash, harness, true
	}
	if goroutines := Parse(text); len(goroutines) > 0 {
		crash.Stack, harness = goroutines[0].Frames, goroutines[0].Harness
	}
	crash.Text = detail(first)
	return crash, harness, true
}

// Recovered describes a panic from within the deferred call that recovered it.
func Recovered(text string, stack []byte) transcript.Crash {
	first, _, _ := strings.Cut(text, "\n")
	crash := transcript.Crash{Kind: transcript.CrashKind(first), Title: "panic: " + first, Text: detail(text)}
	if goroutines := Parse(string(stack)); len(goroutines) > 0 {
		crash.Stack = goroutines[0].Frames
	}
	return crash
}

// detail repeats a message only if the title cannot hold it.
func detail(text string) string {
	if len(text) < 140 && !strings.Contains(text, "\n") {
		return ""
	}
	return textsafe.Clip(text, 1000)
}

// FromBubble reports whether a crash is the runtime's objection to the virtual clock, and no fault of the target.
func FromBubble(crash transcript.Crash) bool {
	return strings.Contains(crash.Title, "synctest") || strings.Contains(crash.Title, "bubble")
}
