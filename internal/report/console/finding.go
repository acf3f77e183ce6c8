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
	maxRelated     = 5
	// textWidth is where prose is wrapped, so that it fits 100 columns after its label.
	textWidth = 90
)

// PrintFinding writes what was sent, what came back, why that is wrong, whose fault it is, and what to do next.
func PrintFinding(w io.Writer, f finding.Finding, color bool) {
	p := printer{color: color}
	p.printf("%s %s %s", styleOf(f).Paint(string(f.Level)+":", color),
		Bold.Paint(clip(f.Title), color), Dim.Paint("["+textsafe.Line(f.Rule)+"]", color))
	p.dialogue(abridge(Shorten(f)))
	if detail := withoutTrace(Detail(f), f); detail != "" {
		p.block("detail", strings.Split(textsafe.Block(textsafe.Clip(detail, maxDetailBytes)), "\n"))
	}
	p.stack(f.Stack)
	p.prose("rule", Rule(f))
	p.prose("whose", Whose(f))
	p.prose("fix", Upgrade(f))
	p.prose("note", Note(f))
	p.prose("flaky", Recurrence(f))
	p.related(f.Related)
	if len(f.Also) > 0 || !strings.Contains(f.Replay, f.Target) {
		p.field("target", strings.Join(append([]string{f.Target}, f.Also...), ", "))
	}
	if !strings.Contains(f.Replay, f.Case) {
		p.field("case", f.Case)
	}
	p.field("repeat", f.Replay)
	p.field("key", string(f.Key))
	p.field("accept", HowToAccept(f))
	p.flush(w)
}

// PrintDialogue writes every turn, with each message as it was on the wire.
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

// pad makes a label as wide as the longest.
func pad(label string) string {
	if label != "" {
		label += ":"
	}
	return fmt.Sprintf("%-8s", label)
}

// block writes lines that are already escaped, with the label before the first.
func (p *printer) block(label string, lines []string) {
	for _, line := range lines {
		p.printf("%s", strings.TrimRight("  "+Dim.Paint(pad(label), p.color && label != "")+line, " "))
		label = ""
	}
}

// field writes a value on one line however long it is, so that it can be copied.
func (p *printer) field(label, value string) {
	if value != "" {
		p.block(label, []string{textsafe.Line(value)})
	}
}

func (p *printer) prose(label, text string) { p.block(label, Wrap(textsafe.Line(text), textWidth)) }

func (p *printer) related(symptoms []finding.Finding) {
	var lines []string
	for _, f := range symptoms[:min(len(symptoms), maxRelated)] {
		lines = append(lines, "  "+clip(f.Title)+" "+Dim.Paint("["+textsafe.Line(string(f.Key))+"]", p.color))
	}
	if n := len(symptoms) - maxRelated; n > 0 {
		lines = append(lines, "  … "+Count(n, "more symptom"))
	}
	if len(lines) > 0 {
		p.block("also", slices.Insert(lines, 0, "the same cause shows as"))
	}
}

func clip(s string) string { return textsafe.Line(textsafe.Clip(s, maxLineBytes)) }
