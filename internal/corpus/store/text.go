package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

// Text returns each entry as a text case. An input becomes the case that its engine played: trimmed, and tamed.
func Text(entries []Entry) ([]testcase.File, error) {
	files := make([]testcase.File, len(entries))
	for i, e := range entries {
		side, known := e.Side()
		if !known {
			return nil, fmt.Errorf("%s: an engine's input does not say whether it is for a server or a client: corpus import takes --side", e.Path)
		}
		if files[i] = (testcase.File{Path: e.Path, Case: e.For(side)}); e.Case == nil {
			files[i].Case = peer.Tame(files[i].Case, &profile.Profile{})
		}
	}
	return files, nil
}

// Summary counts the distinct cases by side and revision, and their steps by verb and method.
func Summary(cases []*testcase.Case) string {
	cases = Distinct(cases)
	counts, size := map[string]int{}, 0
	for _, c := range cases {
		size += len(c.Text())
		counts[fmt.Sprint(c.Target, " cases")]++
		counts[fmt.Sprint(c.Target, " cases in ", c.Revision)]++
		steps := slices.Clone(c.Steps)
		for _, earlier := range c.Before {
			steps = append(steps, earlier.Steps...)
		}
		if len(c.Before) > 0 {
			counts[fmt.Sprint(c.Target, " cases with earlier sessions")]++
		}
		for _, s := range steps {
			counts[fmt.Sprint(c.Target, " steps: ", testcase.Step{Verb: s.Verb, Method: s.Method})]++
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s, %s of text\n", console.Count(len(cases), "case"), console.Count(size, "byte"))
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&b, "%7d %s\n", counts[name], name)
	}
	return b.String()
}
