// Package baseline reads and writes lists of findings that do not fail a run:
// the user's accepted ones, and the known faults of the SDKs.
package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/textfile"
	"github.com/mcpfuzz/mcpfuzz/internal/textsafe"
)

// Format is the version of the file that Accept writes.
const Format = 1

// An Entry is one line: a key, and the comment after it.
type Entry struct {
	// Section holds the words between the brackets above the line. All must be labels of a target for the entry to apply to it.
	Section []string
	Key     finding.Key
	Comment string
}

// A List is the entries of one file.
type List []Entry

// Read reads a baseline. A file that does not exist is an empty one.
func Read(path string) (List, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parse(path, data)
}

func parse(name string, data []byte) (list List, err error) {
	lines, err := textfile.Lines(name, data)
	if err != nil {
		return nil, err
	}
	var section []string
	for i, line := range lines {
		text, comment, _ := strings.Cut(line, "#")
		words := strings.Fields(text)
		switch {
		case len(words) == 0:
		case strings.HasPrefix(words[0], "["):
			inner, closed := strings.CutSuffix(strings.TrimSpace(text)[1:], "]")
			if section = strings.Fields(inner); !closed {
				err = errors.New("a section line ends with ]")
			}
		case strings.EqualFold(words[0], "format"):
			err = textfile.CheckFormat(strings.Join(words[1:], " "), Format)
		case rules.ByID(strings.ToLower(words[0])) == nil:
			err = fmt.Errorf("unknown rule %q: a line starts with a rule, as in the key of a finding", words[0])
		default:
			list = append(list, Entry{section, finding.NewKey(strings.ToLower(words[0]), words[1:]...), strings.TrimSpace(comment)})
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return list, nil
}

// For returns the entries that apply to a target with these labels.
func (l List) For(labels ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool {
		return slices.ContainsFunc(e.Section, func(word string) bool {
			return !slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, word) })
		})
	})
}

// Covers reports whether the entry excuses a finding, in any letter case.
func (e Entry) Covers(key finding.Key) bool {
	return finding.Key(strings.ToLower(string(e.Key))).Covers(finding.Key(strings.ToLower(string(key))))
}

// Match returns the entry for the first of the keys that has one.
func (l List) Match(keys ...finding.Key) (Entry, bool) {
	for _, key := range keys {
		if i := slices.IndexFunc(l, func(e Entry) bool { return e.Covers(key) }); i >= 0 {
			return l[i], true
		}
	}
	return Entry{}, false
}

// Accept adds findings under a target's name to a baseline file, and keeps what is in it. An empty name means every target.
func Accept(path, target string, findings []finding.Finding) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data = fmt.Appendf(nil, "# Accepted findings: they are reported, and do not fail a run.\nformat %d\n", Format)
	} else if err != nil {
		return err
	}
	list, err := parse(path, data)
	if err != nil {
		return err
	}
	list = list.For(target)
	lines, _ := textfile.Lines(path, data) // parse has read them
	header, before := "["+target+"]", len(list)
	at := slices.IndexFunc(lines, func(line string) bool { return strings.EqualFold(strings.TrimSpace(line), header) })
	if target == "" { // after the last line that is in no section
		at = slices.IndexFunc(append(lines, "["), func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "[") }) - 1
		for at >= 0 && strings.TrimSpace(lines[at]) == "" {
			at--
		}
	} else if at < 0 {
		lines = append(lines, "", header)
		at = len(lines) - 1
	}
	for _, f := range findings {
		if _, listed := list.Match(f.Key); !listed {
			list, at = append(list, Entry{Key: f.Key}), at+1
			lines = slices.Insert(lines, at, string(f.Key)+"  # "+textsafe.Line(f.Title))
		}
	}
	if len(list) == before {
		return nil
	}
	return atomicfile.Write(path, []byte(strings.Join(lines, "\n")+"\n"))
}
