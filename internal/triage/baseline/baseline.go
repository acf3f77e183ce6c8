// Package baseline reads and writes lists of findings that do not fail a run:
// the user's accepted ones, and the known faults of the SDKs.
package baseline

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// An Entry is one line: a key, and the comment after it.
type Entry struct {
	// Section is the name between the brackets above the line. An entry without one is for every target.
	Section string `json:"-"`
	Key     finding.Key
	// Covering makes the entry excuse any key that has its rule and all its words, in any letter case.
	// The line ends in " *", or its file is of format 1.
	Covering bool
	Comment  string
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
	f, err := parse(path, data)
	return f.entries(), err
}

// For returns the entries that apply to a target. With no name, those are the ones for every target.
func (l List) For(target string) List {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return !e.appliesTo(target) })
}

func (e Entry) appliesTo(target string) bool {
	if e.Section == "" || e.Section == target {
		return true
	}
	return e.Covering && slices.EqualFunc(strings.Fields(e.Section), strings.Fields(target), strings.EqualFold)
}

// Excuses reports whether the entry matches a finding.
func (e Entry) Excuses(f finding.Finding) bool {
	if e.Covering {
		return e.covers(f.Key) || slices.ContainsFunc(f.FormerKeys, e.covers)
	}
	return e.Key.Names(f.Key)
}

func (e Entry) covers(key finding.Key) bool {
	return finding.Key(strings.ToLower(string(e.Key))).Covers(finding.Key(strings.ToLower(string(key))))
}

// Excuses reports whether one of the entries matches a finding.
func (l List) Excuses(f finding.Finding) bool {
	return slices.ContainsFunc(l, func(e Entry) bool { return e.Excuses(f) })
}
