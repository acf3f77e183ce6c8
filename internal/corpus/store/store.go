// Package store reads and writes corpora in every form that they are kept in: text
// cases, bundles, archives, and the folders and zips of Go's engine and of libFuzzer.
package store

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// An Entry is a text case, or else an input of an engine, which does not say what side it is for.
type Entry struct {
	Path  string
	Case  *testcase.Case
	Input []byte

	// side is set if the user has said what an input is for.
	side *schema.Side
}

// Entries returns the entries of text cases.
func Entries(files []testcase.File) []Entry {
	entries := make([]Entry, len(files))
	for i, f := range files {
		entries[i] = Entry{Path: f.Path, Case: f.Case}
	}
	return entries
}

// Folders returns the names of the two folders that the entry is in, the outer one first.
// A campaign names them after its target.
func (e Entry) Folders() []string {
	dir := filepath.Dir(e.Path)
	return []string{filepath.Base(filepath.Dir(dir)), filepath.Base(dir)}
}

// fuzzerNames are the names that tools derive from that of a fuzzer. Any other may mention a server by chance.
var fuzzerNames = regexp.MustCompile(`^Fuzz|^clusterfuzz-testcase-|_seed_corpus\.zip$`)

// Side returns the side that the entry is for, if it or the name of its fuzzer tells.
func (e Entry) Side() (side schema.Side, known bool) {
	if e.Case != nil {
		return e.Case.Target, true
	}
	if e.side != nil {
		return *e.side, true
	}
	for _, name := range []string{filepath.Base(e.Path), e.Folders()[1]} {
		server, client := strings.Contains(strings.ToLower(name), "server"), strings.Contains(strings.ToLower(name), "client")
		if fuzzerNames.MatchString(name) && server != client {
			return map[bool]schema.Side{true: schema.Server, false: schema.Client}[server], true
		}
	}
	return side, false
}

// OfSide drops the entries that are for the other side, and takes the rest to be for this one.
func OfSide(entries []Entry, side schema.Side) (kept []Entry) {
	for _, e := range entries {
		if own, known := e.Side(); !known || own == side {
			e.side = &side
			kept = append(kept, e)
		}
	}
	return kept
}

// For returns the case that a target of the side is given, or nil. That of an input has yet to be tamed.
func (e Entry) For(side schema.Side) *testcase.Case {
	switch {
	case e.Case == nil:
		return trial.Trim(testcase.Decode(e.Input, side))
	case e.Case.Target == side:
		return e.Case
	}
	return nil
}

// Distinct returns each case once, in an order that depends on nothing but their content.
func Distinct(cases []*testcase.Case) []*testcase.Case {
	type named struct {
		name string
		*testcase.Case
	}
	all := make([]named, len(cases))
	for i, c := range cases {
		all[i] = named{fmt.Sprint(c.Target, c.Hash()), c}
	}
	// Of two that do the same, the one that says more about it stays.
	slices.SortFunc(all, func(a, b named) int {
		return cmp.Or(cmp.Compare(a.name, b.name), testcase.CompareNotes(a.Case, b.Case))
	})
	var distinct []*testcase.Case
	for _, n := range slices.CompactFunc(all, func(a, b named) bool { return a.name == b.name }) {
		distinct = append(distinct, n.Case)
	}
	return distinct
}
