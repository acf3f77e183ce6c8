package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// evidence is a finding on one target, with the case that led to it.
type evidence struct {
	finding.Finding
	script *testcase.Case
}

// A matcher tests one thing about a finding.
type matcher func(evidence) bool

func every(matchers ...matcher) matcher {
	return func(e evidence) bool {
		return !slices.ContainsFunc(matchers, func(m matcher) bool { return !m(e) })
	}
}

func either(matchers ...matcher) matcher {
	return func(e evidence) bool {
		return slices.ContainsFunc(matchers, func(m matcher) bool { return m(e) })
	}
}

func not(m matcher) matcher { return func(e evidence) bool { return !m(e) } }

func rule(ids ...string) matcher {
	return func(e evidence) bool { return slices.Contains(ids, e.Rule) }
}

// word matches a key in which some word is, as a whole, the pattern.
func word(pattern string) matcher {
	re := regexp.MustCompile("^(" + pattern + ")$")
	return func(e evidence) bool { return slices.ContainsFunc(strings.Fields(string(e.Key))[1:], re.MatchString) }
}

// frame matches a stack in which some function has the text in its name.
func frame(text string) matcher {
	return func(e evidence) bool {
		return slices.ContainsFunc(e.Stack, func(f finding.Frame) bool { return strings.Contains(f.Func, text) })
	}
}

// nilIn matches a nil dereference in the function itself.
func nilIn(function string) matcher {
	return every(rule("crash"), word("nil-dereference"), func(e evidence) bool {
		return len(e.Stack) > 0 && strings.HasSuffix(e.Stack[0].Func, function)
	})
}

// said matches a finding whose dialogue or detail has the pattern.
func said(pattern string) matcher {
	re := regexp.MustCompile(pattern)
	return func(e evidence) bool {
		return re.MatchString(e.Detail) || slices.ContainsFunc(e.Dialogue, func(l finding.Line) bool { return re.MatchString(l.Text) })
	}
}

// step matches a case in which one step, as text, has all the patterns.
func step(patterns ...string) matcher { return steps(1, patterns...) }

// steps is like step, but wants at least n of them, repeats included.
func steps(n int, patterns ...string) matcher {
	var res []*regexp.Regexp
	for _, pattern := range patterns {
		res = append(res, regexp.MustCompile(pattern))
	}
	return func(e evidence) bool {
		count := 0
		for _, s := range e.script.Steps {
			if !slices.ContainsFunc(res, func(re *regexp.Regexp) bool { return !re.MatchString(s.String()) }) {
				count += s.Int(testcase.Repeat, 1)
			}
		}
		return count >= n
	}
}
