package triage

import (
	"iter"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A reduction lists cases that are smaller than c in one way.
type reduction func(c *testcase.Case) iter.Seq[*testcase.Case]

// withoutSome lists a slice without all of it, then without each half, and so on down to single items.
func withoutSome[T any](items []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for n := len(items); n > 0; n /= 2 {
			for end := len(items); end > 0; end -= n {
				if !yield(slices.Delete(slices.Clone(items), max(end-n, 0), end)) {
					return
				}
			}
		}
	}
}

func fewerSteps(c *testcase.Case) iter.Seq[*testcase.Case] {
	return func(yield func(*testcase.Case) bool) {
		for steps := range withoutSome(c.Steps) {
			if !yield(c.With(steps)) {
				return
			}
		}
	}
}

// fewerSettings drops the settings, and then each of their members.
func fewerSettings(c *testcase.Case) iter.Seq[*testcase.Case] {
	return func(yield func(*testcase.Case) bool) {
		if c.Settings.Form != testcase.JSON {
			return
		}
		smaller := []testcase.Settings{{}}
		for name := range jsontree.MustParse(c.Settings.Data).Members() {
			v := jsontree.MustParse(c.Settings.Data)
			v.Delete(name)
			smaller = append(smaller, testcase.Settings{Form: testcase.JSON, Data: v.String()})
		}
		for _, settings := range smaller {
			other := c.With(c.Steps)
			if other.Settings = settings; !yield(other) {
				return
			}
		}
	}
}

// fewerSessions drops earlier sessions, and then moves the steps of the last one into the case itself.
func fewerSessions(c *testcase.Case) iter.Seq[*testcase.Case] {
	return func(yield func(*testcase.Case) bool) {
		for before := range withoutSome(c.Before) {
			smaller := c.With(c.Steps)
			if smaller.Before = before; !yield(smaller) {
				return
			}
		}
		if n := len(c.Before); n > 0 && c.Before[n-1].Times == 1 {
			joined := c.With(slices.Concat(c.Before[n-1].Steps, c.Steps))
			joined.Before, joined.Revision = c.Before[:n-1], c.Before[n-1].Revision
			yield(joined)
		}
	}
}

// inEachSession applies a reduction of steps to the case, and to the sessions before it if those are few.
// A session that is the same as the case stays so.
func inEachSession(reduce reduction) reduction {
	const mostSessions = 4
	return func(c *testcase.Case) iter.Seq[*testcase.Case] {
		return func(yield func(*testcase.Case) bool) {
			withEarlier := func(c *testcase.Case, i int, steps []testcase.Step) *testcase.Case {
				c = c.With(c.Steps)
				c.Before = slices.Clone(c.Before)
				c.Before[i].Steps = steps
				return c
			}
			repetition := len(c.Before) == 1 && testcase.SameSteps(c.Before[0].Steps, c.Steps)
			for smaller := range reduce(c) {
				if repetition {
					smaller = withEarlier(smaller, 0, smaller.Steps)
				}
				if !yield(smaller) {
					return
				}
			}
			for i := 0; i < len(c.Before) && len(c.Before) <= mostSessions && !repetition; i++ {
				for smaller := range reduce(&testcase.Case{Target: c.Target, Revision: c.Before[i].Revision, Steps: c.Before[i].Steps}) {
					if !yield(withEarlier(c, i, smaller.Steps)) {
						return
					}
				}
			}
		}
	}
}

func eachStep(variants func(*testcase.Case, testcase.Step) []testcase.Step) reduction {
	return func(c *testcase.Case) iter.Seq[*testcase.Case] {
		return func(yield func(*testcase.Case) bool) {
			for i, step := range c.Steps {
				for _, variant := range variants(c, step) {
					steps := slices.Clone(c.Steps)
					if steps[i] = variant; !yield(c.With(steps)) {
						return
					}
				}
			}
		}
	}
}

// plainerStep drops options, and tries the probe in place of the step's own message.
func plainerStep(c *testcase.Case, s testcase.Step) (variants []testcase.Step) {
	if len(s.Options) > 1 {
		variants = append(variants, s.Without(func(testcase.Option) bool { return true }))
	}
	for _, o := range s.Options {
		variants = append(variants, s.Without(func(other testcase.Option) bool { return other == o }))
	}
	probe := "ping"
	if c.Revision >= schema.Rev20260728 {
		probe = "server/discover"
	}
	if (s.Verb == testcase.Send || s.Verb == testcase.Call || s.Verb == testcase.Reply && c.Target == schema.Client) && s.Method != probe {
		variants = append(variants, testcase.Step{Verb: s.Verb, Method: probe, Options: s.Options})
	}
	if s.Verb == testcase.Send && strings.HasPrefix(s.Method, "notifications/") && s.Method != testcase.PlainNotification {
		variants = append(variants, testcase.Step{Verb: s.Verb, Method: testcase.PlainNotification, Options: s.Options})
	}
	if s.Form != testcase.Plain && s.Verb != testcase.Raw && s.Method != "tools/call" || s.Verb == testcase.Reply && s.Form != testcase.Plain {
		variants = append(variants, testcase.Step{Verb: s.Verb, Method: s.Method, Options: s.Options})
	}
	if s.Form == testcase.JSON && s.Method == "tools/call" && s.Verb != testcase.Reply {
		variants = append(variants, testcase.Step{Verb: s.Verb, Method: s.Method, Options: s.Options})
	}
	return variants
}

func smallerValues(_ *testcase.Case, s testcase.Step) (variants []testcase.Step) {
	for i, o := range s.Options {
		for _, value := range o.Smaller() {
			variant := s
			variant.Options = slices.Clone(s.Options)
			variant.Options[i].Value = value
			variants = append(variants, variant)
		}
	}
	with := func(data string) {
		variants = append(variants, testcase.Step{Verb: s.Verb, Method: s.Method, Options: s.Options, Form: s.Form, Data: data})
	}
	if s.Form == testcase.Bytes && len(s.Data) > 8 {
		with(s.Data[:len(s.Data)/2])
		with(s.Data[len(s.Data)/2:])
	}
	if s.Form != testcase.JSON || len(s.Data) > 1<<20 {
		return variants
	}
	const maxPlaces = 60
	count := min(len(jsontree.MustParse(s.Data).Places()), maxPlaces)
	for _, remove := range []bool{true, false} {
		for i := range count {
			v := jsontree.MustParse(s.Data)
			place := v.Places()[i]
			if simpler := simplerValue(place.Value()); remove && place.Path != "name" {
				place.Remove()
			} else if !remove && simpler != nil && place.Path != "name" {
				place.Replace(simpler)
			} else {
				continue
			}
			with(v.String())
		}
	}
	return variants
}

func simplerValue(v *jsontree.Value) *jsontree.Value {
	switch {
	case v.Is(jsontree.Number) && v.Text != "0" && v.Text != "1":
		return jsontree.MustParse("1")
	case strings.Contains(v.Str(), "${"):
		return jsontree.NewString("a") // half a reference would be none
	case v.Is(jsontree.String) && len(v.Str()) > 12:
		return jsontree.NewString(strings.ToValidUTF8(v.Str()[:len(v.Str())/2], ""))
	case v.Is(jsontree.String) && v.Str() != "" && v.Str() != "a":
		return jsontree.NewString("a")
	}
	return nil
}
