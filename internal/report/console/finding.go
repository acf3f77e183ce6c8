package console

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// These limits keep a finding on one screen. The report files hold all of it.
const (
	maxLineBytes   = 400
	maxDetailBytes = 4000
	maxTurns       = 16
	maxUserFrames  = 12
	maxLibraryRun  = 3
	maxRelated     = 5
)

// PrintFinding writes what went wrong, what led to it, and how to repeat it.
func PrintFinding(w io.Writer, f finding.Finding, color bool) {
	p := printer{color: color}
	p.printf("%s %s %s", styleOf(f).Paint(string(f.Level)+":", color),
		Bold.Paint(clip(f.Title), color), Dim.Paint("["+textsafe.Line(f.Rule)+"]", color))
	p.dialogue(abridge(f.Dialogue))
	if detail := strings.TrimRight(f.Detail, "\n"); detail != "" && detail != f.Title {
		for line := range strings.SplitSeq(textsafe.Block(textsafe.Clip(detail, maxDetailBytes)), "\n") {
			p.printf("  %s", line)
		}
	}
	p.stack(f.Stack)
	if excuse := Excuse(f); excuse != "" {
		p.printf("  does not fail: %s", textsafe.Line(excuse))
	} else {
		p.field("cause", SDKFault(f))
	}
	if flaky := Recurrence(f); flaky != "" {
		p.printf("  %s", Yellow.Paint(flaky, color))
	}
	p.field("target", strings.Join(append([]string{f.Target}, f.Also...), ", "))
	p.field("key", string(f.Key))
	p.field("case", f.Case)
	p.field("repeat", f.Replay)
	p.related(f.Related)
	p.flush(w)
}

// PrintDialogue writes every turn: → from the peer, ← from the target, ✗ before a blamed one.
func PrintDialogue(w io.Writer, lines []finding.Line, color bool) {
	p := printer{color: color}
	p.dialogue(lines)
	p.flush(w)
}

// A printer gathers lines for one write, so that no other output lands among them.
type printer struct {
	text  []byte
	color bool
}

func (p *printer) printf(format string, args ...any) {
	p.text = fmt.Appendf(p.text, format+"\n", args...)
}

func (p *printer) flush(w io.Writer) { _, _ = w.Write(p.text) }

func (p *printer) field(label, value string) {
	if value != "" {
		p.printf("  %s %s", Dim.Paint(fmt.Sprintf("%-7s", label+":"), p.color), textsafe.Line(value))
	}
}

func (p *printer) related(symptoms []finding.Finding) {
	if len(symptoms) > 0 {
		p.printf("  The same cause also shows as:")
	}
	for _, f := range symptoms[:min(len(symptoms), maxRelated)] {
		p.printf("    %s %s", clip(f.Title), Dim.Paint("["+textsafe.Line(string(f.Key))+"]", p.color))
	}
	if n := len(symptoms) - maxRelated; n > 0 {
		p.printf("    … %s", Count(n, "more symptom"))
	}
}

func (p *printer) dialogue(lines []finding.Line) {
	for _, l := range lines {
		text := clip(l.Text)
		switch l.From {
		case "peer":
			text = "→ " + text
		case "target":
			text = "← " + text
		default:
			text = "  (" + text + ")"
		}
		switch {
		case l.Blamed:
			p.printf("  %s", Red.Paint("✗ "+text, p.color))
		case l.From == "":
			p.printf("    %s", Dim.Paint(text, p.color))
		default:
			p.printf("    %s", text)
		}
	}
}

// abridge keeps the turns that lead up to the first blamed one, or else the last ones.
func abridge(lines []finding.Line) []finding.Line {
	const after = 3
	end := len(lines)
	if end <= maxTurns+2 {
		return lines
	}
	if i := slices.IndexFunc(lines, func(l finding.Line) bool { return l.Blamed }); i >= 0 {
		end = min(end, max(maxTurns, i+1+after))
	}
	gap := func(n int, when string) []finding.Line {
		if n == 0 {
			return nil
		}
		return []finding.Line{{Text: Count(n, when+" turn")}}
	}
	return slices.Concat(gap(end-maxTurns, "earlier"), lines[end-maxTurns:end], gap(len(lines)-end, "later"))
}

func (p *printer) stack(frames []finding.Frame) {
	shown := 0
	for i := 0; i < len(frames); {
		if shown == maxUserFrames {
			p.printf("  … %s", Count(len(frames)-i, "more frame"))
			return
		}
		if f := frames[i]; !f.Library {
			p.printf("  at %s  %s", Bold.Paint(function(f), p.color), place(f))
			i, shown = i+1, shown+1
			continue
		}
		n := slices.IndexFunc(frames[i:], func(f finding.Frame) bool { return !f.Library })
		if n < 0 {
			n = len(frames) - i
		}
		p.libraryFrames(frames[i : i+n])
		i += n
	}
}

// libraryFrames folds a long run, but for its top, which is nearest the fault.
func (p *printer) libraryFrames(frames []finding.Frame) {
	shown := frames
	if len(frames) > maxLibraryRun {
		shown = frames[:maxLibraryRun-1]
	}
	for _, f := range shown {
		p.printf("     %s", Dim.Paint("library "+function(f)+"  "+place(f), p.color))
	}
	if n := len(frames) - len(shown); n > 0 {
		p.printf("     %s", Dim.Paint("… "+Count(n, "more library frame"), p.color))
	}
}

// function drops the import path, which the file name repeats.
func function(f finding.Frame) string {
	return clip(f.Func[strings.LastIndexByte(f.Func, '/')+1:])
}

func place(f finding.Frame) string {
	file := f.File
	if _, inCache, ok := strings.Cut(file, "/pkg/mod/"); ok && f.Library {
		file = inCache
	}
	return fmt.Sprintf("%s:%d", clip(file), f.Line)
}

func clip(s string) string { return textsafe.Line(textsafe.Clip(s, maxLineBytes)) }
