// Package pass lists the fixed cases (the "pass"), which mcpfuzz check plays and every run begins with.
// The list depends only on what the target offers, and not on a random seed or the time.
package pass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// seed fixes the generated values.
const seed = 1

// Cases returns the fixed cases for a Go function, with those most likely to find something first. Calls of the target's
// handlers alternate with cases for the protocol. Those come from the shipped cases and the sweep, which changes one thing
// at a time in a normal session: first one of each kind, then a second of each, and so on.
func Cases(p *profile.Profile, shipped []*testcase.Case) []*testcase.Case {
	others := slices.DeleteFunc(slices.Clone(shipped), func(c *testcase.Case) bool { return c.Target != p.Side })
	others = append(others, testcase.Sweep(p.Side, p.Transport != profile.Stdio, seed)...)
	others = slices.DeleteFunc(others, func(c *testcase.Case) bool { return repeatsAnother(p, c) })
	if others = weave(spread(others), 3, features(p)); p.Side != schema.Server {
		// As for a server, what an application meets every day comes before what is odd.
		return distinct(p, withOAuth(p, append(testcase.SweepPages(), others...)))
	}
	others = alternate(protection(p), others)
	own := alternate(alternate(handlers(p), alternate(calls(p), sequences(p))), tasks(p))
	if p.RealClock != "" {
		return distinct(p, alternate(own, others))
	}
	// A function gets through its whole pass in seconds. A case for the protocol costs a fraction of one with many calls.
	return distinct(p, weave(others, 4, own))
}

// weave puts one of b before each n of a.
func weave[T any](a []T, n int, b []T) (all []T) {
	for some := range slices.Chunk(a, n) {
		next := min(len(b), 1)
		all, b = append(append(all, b[:next]...), some...), b[next:]
	}
	return append(all, b...)
}

// repeatsAnother reports whether a case would cost a start of a stdio server, and do the same to it as another does.
// On stdio most manners of cut are one, and a server that asks nothing gets no reply but a stray one.
func repeatsAnother(p *profile.Profile, c *testcase.Case) bool {
	if p.Transport != profile.Stdio || p.Side != schema.Server || p.RealClock == "" {
		return false
	}
	asks := slices.ContainsFunc(p.Callable(), func(t *profile.Tool) bool { return t.Asks != "" })
	idle := func(s testcase.Step) bool { return s.Verb == testcase.Reply && s.Method != testcase.AnyMethod && !asks }
	likeHalf := func(s testcase.Step) bool {
		return s.Verb == testcase.Cut && slices.Contains([]string{"stream", "delete", "lose", "stall"}, s.Get(testcase.How))
	}
	allIdle := len(c.Steps) > 0 && !slices.ContainsFunc(c.Steps, func(s testcase.Step) bool { return !idle(s) })
	return allIdle || slices.ContainsFunc(c.Steps, likeHalf)
}

func alternate[T any](a, b []T) (all []T) {
	n := min(len(a), len(b))
	for i := range n {
		all = append(all, a[i], b[i])
	}
	return slices.Concat(all, a[n:], b[n:])
}

// maxStarts bounds the cases of a pass that each start a process. Node takes half a second to start, and Python more.
const maxStarts = 120

// ForProcess splits the cases for a command into its fixed cases and the rest, which only a longer run gets to.
// The cases that can share a process come first.
func ForProcess(p *profile.Profile, cases []*testcase.Case) (pass, rest []*testcase.Case) {
	var alone []*testcase.Case
	for _, c := range cases {
		if SharesProcess(p, c) {
			pass = append(pass, c)
		} else {
			alone = append(alone, c)
		}
	}
	if p.Transport == profile.Stdio { // where each change of revision takes a new process
		first := p.Nearest(schema.Rev20251125)
		slices.SortStableFunc(pass, func(a, b *testcase.Case) int {
			return cmp.Or(compareBools(b.Revision == first, a.Revision == first), cmp.Compare(b.Revision, a.Revision))
		})
	}
	n := min(len(alone), maxStarts+oauthStarts(p)+featureStarts(p))
	return append(pass, alone[:n]...), alone[n:]
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// SharesProcess reports whether a case can be expected to leave a process fit for the next one.
// An HTTP server outlives its sessions. A stdio server has one, which lasts while it gets nothing but whole requests.
func SharesProcess(p *profile.Profile, c *testcase.Case) bool {
	if p.Side == schema.Client {
		return false
	}
	return p.Transport != profile.Stdio || !slices.ContainsFunc(c.Steps, endsSession)
}

func endsSession(s testcase.Step) bool {
	if s.Verb != testcase.Send || strings.HasPrefix(s.Method, "notifications/") ||
		s.Method == "initialize" || s.Method == "subscriptions/listen" {
		return true
	}
	return slices.ContainsFunc(s.Options, func(o testcase.Option) bool {
		insideParams := strings.HasPrefix(o.Value, "#") || strings.HasPrefix(o.Value, "params/arguments")
		fewAtOnce := o.Key == testcase.Repeat && s.Int(testcase.Repeat, 1) <= mostAtOnce && s.Method == "tools/call" && s.Form == testcase.JSON
		return !o.Reencodes() && !insideParams && !fewAtOnce && o.Key != testcase.Pages
	})
}

// distinct puts each case in a revision that the target speaks, and drops those that are then the same.
func distinct(p *profile.Profile, cases []*testcase.Case) (kept []*testcase.Case) {
	seen := map[string]bool{}
	for _, c := range cases {
		c = c.With(c.Steps)
		newerEra := c.Revision >= schema.Rev20260728 && p.Nearest(c.Revision) != c.Revision
		c.Revision, c.Comment = p.Nearest(c.Revision), ""
		steps := string(c.Encode()[1:])
		if seen[c.Hash()] || newerEra && seen[steps] {
			continue
		}
		seen[c.Hash()], seen[steps], kept = true, true, append(kept, c)
	}
	return kept
}

// spread orders cases so that each kind comes once before any comes twice.
func spread(cases []*testcase.Case) []*testcase.Case {
	round, count := map[*testcase.Case]int{}, map[string]int{}
	for _, c := range cases {
		round[c] = count[kind(c)]
		count[kind(c)]++
	}
	slices.SortStableFunc(cases, func(a, b *testcase.Case) int { return round[a] - round[b] })
	return cases
}

// kind names the verbs and options of a case. Each re-encoding and each manner of cut is a kind of its own.
func kind(c *testcase.Case) string {
	var words []string
	for _, s := range c.Steps {
		words = append(words, s.Verb.String())
		for _, o := range s.Options {
			if o.Reencodes() || o.Key == testcase.How {
				words = append(words, o.String())
			} else {
				words = append(words, string(o.Key))
			}
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}
