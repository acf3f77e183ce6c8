package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const heading = `# Accepted findings: they are reported, and do not fail a run.
# A line excuses exactly its key. One that ends in * excuses every key that has its words.
`

// Accept adds findings under a target's name to a baseline file, and keeps what is in it. An empty name means every target.
func Accept(path, target string, findings []finding.Finding) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data = fmt.Appendf(nil, "%sformat %d\n", heading, Format)
	} else if err != nil {
		return err
	}
	f, err := parse(path, data)
	if err != nil {
		return err
	}
	listed := f.entries().For(target)
	var added []line
	for _, found := range findings {
		if !listed.Excuses(found) {
			listed = append(listed, Entry{Key: found.Key})
			added = append(added, line{text: string(found.Key) + "  # " + textsafe.Line(found.Title)})
		}
	}
	if len(added) == 0 {
		return nil
	}
	f.migrate()
	f.insert(target, added)
	return atomicfile.Write(path, f.text())
}

// migrate brings a file of format 1 to format 2, where its entries need a mark to go on covering.
func (f *file) migrate() {
	if f.format == Format {
		return
	}
	version := fmt.Sprint("format ", Format)
	for i, l := range f.lines {
		content, _, _ := strings.Cut(l.text, "#")
		content = strings.TrimRight(content, " \t")
		switch rest := l.text[len(content):]; {
		case l.kind == formatLine:
			f.lines[i].text = version + rest
		case l.kind == entryLine && !l.Covering:
			f.lines[i].text = content + " " + coverMark + rest
		}
	}
	if f.format == 0 {
		f.lines = slices.Insert(f.lines, 0, line{kind: formatLine, text: version})
	}
	f.format = Format
}

// insert puts lines after the last one of the first part of the file that is for the target.
func (f *file) insert(target string, lines []line) {
	end := slices.IndexFunc(f.lines, func(l line) bool { return l.Section == target })
	if end < 0 && target != "" {
		f.lines = slices.Concat(f.lines, []line{{}, {text: formatSection(target)}}, lines)
		return
	}
	end = max(end, 0)
	for i := end; i < len(f.lines) && f.lines[i].Section == target; i++ {
		if f.lines[i].kind != remarkLine {
			end = i + 1
		}
	}
	f.lines = slices.Insert(f.lines, end, lines...)
}

func (f *file) text() (text []byte) {
	for _, l := range f.lines {
		text = append(text, l.text+"\n"...)
	}
	return text
}
