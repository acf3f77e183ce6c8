package triage

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// shrink makes a case smaller for as long as it gives the same finding: first by
// steps, then by options, then by values.
func (d *Desk) shrink(ctx context.Context, best Confirmed, job trial.Job, effort time.Duration) Confirmed {
	deadline := time.Now().Add(effort)
	// On the real clock one try can take all the time, and a key is only as short as its case.
	least := 0
	if best.Failing && d.Profile().RealClock != "" && len(best.Script.Steps) > 1 {
		least = 6
	}
	job.Fresh = false
	job.Patient = best.Level == finding.Leak
	job.Quick = best.Rule != "other-session"
	tried := map[string]bool{best.Script.Hash(): true}
	improve := func(pass func(*script.Case) iter.Seq[*script.Case]) bool {
		for job.Case = range pass(best.Script) {
			if time.Now().After(deadline) && len(tried) > least || ctx.Err() != nil {
				return false
			}
			if hash := job.Case.Hash(); !tried[hash] {
				tried[hash] = true
				result, _ := d.Run(ctx, job)
				if f, ok := match(result, best.Finding); ok {
					best = Confirmed{Finding: f, Script: result.Case}
					return true
				}
			}
		}
		return false
	}
	for progress := true; progress; {
		progress = false
		for _, pass := range []func(*script.Case) iter.Seq[*script.Case]{fewerSteps, eachStep(plainerStep), eachStep(smallerValues)} {
			for improve(pass) {
				progress = true
			}
		}
	}
	return best
}

func fewerSteps(c *script.Case) iter.Seq[*script.Case] {
	return func(yield func(*script.Case) bool) {
		for n := len(c.Steps); n > 0; n /= 2 {
			for end := len(c.Steps); end > 0; end -= n {
				if !yield(c.With(slices.Delete(slices.Clone(c.Steps), max(end-n, 0), end))) {
					return
				}
			}
		}
	}
}

func eachStep(variants func(*script.Case, script.Step) []script.Step) func(*script.Case) iter.Seq[*script.Case] {
	return func(c *script.Case) iter.Seq[*script.Case] {
		return func(yield func(*script.Case) bool) {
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
func plainerStep(c *script.Case, s script.Step) (variants []script.Step) {
	if len(s.Options) > 1 {
		variants = append(variants, s.Without(func(script.Option) bool { return true }))
	}
	for _, o := range s.Options {
		variants = append(variants, s.Without(func(other script.Option) bool { return other == o }))
	}
	probe := "ping"
	if c.Revision >= schema.Rev20260728 {
		probe = "server/discover"
	}
	if (s.Verb == script.Send || s.Verb == script.Call || s.Verb == script.Reply && c.Target == schema.Client) && s.Method != probe {
		variants = append(variants, script.Step{Verb: s.Verb, Method: probe, Options: s.Options})
	}
	if s.Verb == script.Send && strings.HasPrefix(s.Method, "notifications/") && s.Method != script.PlainNotification {
		variants = append(variants, script.Step{Verb: s.Verb, Method: script.PlainNotification, Options: s.Options})
	}
	if s.Form != script.Plain && s.Verb != script.Raw && s.Method != "tools/call" || s.Verb == script.Reply && s.Form != script.Plain {
		variants = append(variants, script.Step{Verb: s.Verb, Method: s.Method, Options: s.Options})
	}
	return variants
}

func smallerValues(_ *script.Case, s script.Step) (variants []script.Step) {
	for i, o := range s.Options {
		for _, value := range smallerOption(o) {
			variant := s
			variant.Options = slices.Clone(s.Options)
			variant.Options[i].Value = value
			variants = append(variants, variant)
		}
	}
	with := func(data string) {
		variants = append(variants, script.Step{Verb: s.Verb, Method: s.Method, Options: s.Options, Form: s.Form, Data: data})
	}
	if s.Form == script.Bytes && len(s.Data) > 8 {
		with(s.Data[:len(s.Data)/2])
		with(s.Data[len(s.Data)/2:])
	}
	if s.Form != script.JSON || len(s.Data) > 1<<20 {
		return variants
	}
	const maxPlaces = 60
	count := min(len(jsontree.MustParse(s.Data).Places()), maxPlaces)
	for _, remove := range []bool{true, false} {
		for i := range count {
			v := jsontree.MustParse(s.Data)
			place := v.Places()[i]
			if simpler := simplerValue(place.Value()); remove {
				place.Remove()
			} else if simpler != nil && place.Path != "name" {
				place.Replace(simpler)
			} else {
				continue
			}
			with(v.String())
		}
	}
	return variants
}

func smallerOption(o script.Option) []string {
	switch o.Key {
	case script.Repeat, script.Size:
		if n, _ := strconv.Atoi(o.Value); n > 3 {
			return []string{"2", strconv.Itoa(n / 2)}
		}
	case script.Grow:
		// A size near the threshold would make a finding depend on the machine's speed.
		if g, _ := script.ParseGrowth(o.Value); g.Size > 10 {
			return []string{g.Shape + ":" + strconv.Itoa(g.Size/10) + ":" + g.Path}
		}
	}
	return nil
}

func simplerValue(v *jsontree.Value) *jsontree.Value {
	switch {
	case v.Is(jsontree.Number) && v.Text != "0" && v.Text != "1":
		return jsontree.MustParse("1")
	case v.Is(jsontree.String) && len(v.Str()) > 12:
		return jsontree.NewString(strings.ToValidUTF8(v.Str()[:len(v.Str())/2], ""))
	case v.Is(jsontree.String) && v.Str() != "" && v.Str() != "a":
		return jsontree.NewString("a")
	}
	return nil
}
