package baseline

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Format is the version of the file that Accept writes.
const Format = 2

// coverMark ends the key of a covering entry.
const coverMark = "*"

// A file is a baseline line by line, so that it can be added to and stay as its author wrote it.
type file struct {
	// format is 0 if no line gives one, which reads as format 1.
	format int
	lines  []line
}

type lineKind int

const (
	remarkLine lineKind = iota // blank, or only a comment
	formatLine
	sectionLine
	entryLine
)

type line struct {
	kind lineKind
	text string
	// Entry is as the line itself spells it. Only Section is set on a line that is no entry.
	Entry
}

func parse(name string, data []byte) (file, error) {
	texts, err := textfile.Lines(name, data)
	if err != nil {
		return file{}, err
	}
	var f file
	for i, text := range texts {
		if err := f.parseLine(text); err != nil {
			return file{}, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return f, nil
}

func (f *file) parseLine(text string) (err error) {
	l := line{text: text}
	if len(f.lines) > 0 {
		l.Section = f.lines[len(f.lines)-1].Section
	}
	content, comment, _ := strings.Cut(text, "#")
	switch words := strings.Fields(content); {
	case len(words) == 0:
	case strings.HasPrefix(words[0], "["):
		l.kind = sectionLine
		l.Section, err = parseSection(text)
	case strings.EqualFold(words[0], "format"):
		l.kind = formatLine
		err = f.setFormat(strings.Join(words[1:], " "))
	default:
		l.kind, l.Comment = entryLine, strings.TrimSpace(comment)
		l.Key, l.Covering, err = parseKey(words)
	}
	f.lines = append(f.lines, l)
	return err
}

func (f *file) setFormat(value string) error {
	if err := textfile.CheckFormat(value, Format); err != nil {
		return err
	}
	format, _ := strconv.Atoi(value) // CheckFormat has read it
	if f.format != 0 && f.format != format {
		return fmt.Errorf("format %d, but an earlier line says format %d: a file has one", format, f.format)
	}
	f.format = format
	return nil
}

// A name ends at the first ] that only a comment follows, so it may hold brackets and #.
// One that this would misread is written as a quoted string.
var (
	quotedSection = regexp.MustCompile(`^\[("(?:[^"\\]|\\.)*")\]\s*(?:#|$)`)
	plainSection  = regexp.MustCompile(`^\[(.*?)\]\s*(?:#|$)`)
)

func parseSection(text string) (string, error) {
	text = strings.TrimSpace(text)
	if found := quotedSection.FindStringSubmatch(text); found != nil {
		if name, err := strconv.Unquote(found[1]); err == nil {
			return name, nil
		}
	}
	if found := plainSection.FindStringSubmatch(text); found != nil {
		return strings.TrimSpace(found[1]), nil
	}
	return "", errors.New("a section line ends with ]")
}

func formatSection(name string) string {
	plain := "[" + name + "]"
	unprintable := strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) })
	if again, _ := parseSection(plain); again != name || unprintable || strings.ToValidUTF8(name, "") != name {
		return "[" + strconv.Quote(name) + "]"
	}
	return plain
}

func parseKey(words []string) (key finding.Key, covering bool, err error) {
	if len(words) > 1 && strings.EqualFold(words[0], "key:") { // copied with its label from a report
		words = words[1:]
	}
	rule, place := strings.ToLower(words[0]), words[1:]
	if rules.ByID(rule) == nil {
		return "", false, fmt.Errorf("unknown rule %q: a line starts with a rule, as in the key of a finding", words[0])
	}
	if covering = len(place) > 0 && place[len(place)-1] == coverMark; covering {
		place = place[:len(place)-1]
	}
	return finding.NewKey(rule, place...), covering, nil
}

func (f *file) entries() (list List) {
	for _, l := range f.lines {
		if l.kind == entryLine {
			l.Covering = l.Covering || f.format < 2
			list = append(list, l.Entry)
		}
	}
	return list
}
