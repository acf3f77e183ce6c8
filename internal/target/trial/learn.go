package trial

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Learning calls each tool once, as far as these limits allow; the rest are fuzzed all the same.
const (
	maxTimedTools = 300
	timingBudget  = 10 * time.Second
)

// Learn completes a profile by playing plain sessions, in the revisions that it
// lists or else in all. It also returns those of the plain cases that found something.
func Learn(ctx context.Context, r Runner, base *profile.Profile) (*profile.Profile, []*testcase.Case, error) {
	l := learner{ctx: ctx, runner: r, p: base.Clone()}
	wanted := base.Revisions
	if l.p.Revisions = nil; len(wanted) == 0 {
		wanted = slices.DeleteFunc(slices.Clone(schema.Revisions()), func(rev schema.Revision) bool {
			return base.Transport == profile.SSE && rev >= schema.Rev20260728 // which has no legacy transport
		})
	}
	if err := l.revisions(wanted); err != nil && l.seeksSignIn && base.SignIn == "" {
		again := base.Clone()
		again.SignIn = profile.SignsInAlways
		return Learn(ctx, r, again)
	} else if err != nil {
		return nil, nil, err
	}
	if err := l.signIn(); err != nil {
		return nil, nil, err
	}
	if err := l.tools(); err != nil {
		return nil, nil, err
	}
	if l.p.RealClock != base.RealClock { // what was timed, and left, on the other clock does not hold
		again := base.Clone()
		again.RealClock = l.p.RealClock
		return Learn(ctx, r, again)
	}
	if err := l.recipes(); err != nil {
		return nil, nil, err
	}
	return l.p.Clone(), l.suspects, nil
}

type learner struct {
	ctx      context.Context
	runner   Runner
	p        *profile.Profile
	suspects []*testcase.Case
	// tries counts the cases that have looked for recipes.
	tries int
	// losses counts, by tool, the processes that those cases have cost.
	losses map[string]int
	// paired counts how often each writer has been tried before each tool, by their names.
	paired map[[2]string]int
	// seeksSignIn is set once a client has asked for an endpoint of OAuth.
	seeksSignIn bool
}

func (l *learner) run(job Job) (Result, error) {
	result, err := l.runner.Run(l.ctx, l.p, job)
	l.seeksSignIn = l.seeksSignIn || result.SeeksSignIn
	if job.Case.Steps == nil || result.Frozen != "" {
		l.p = l.p.Clone() // a runner may keep the profile that it was given
	}
	if err == nil && result.Frozen != "" && l.p.RealClock == "" {
		l.p.RealClock = result.Frozen
		return l.run(job)
	}
	return result, err
}

// idle is a step that does nothing, so that a plain case has all the sessions of any other.
var idle = []testcase.Step{testcase.Nothing}

func (l *learner) revisions(wanted []schema.Revision) error {
	var failure Result
	var spoken []schema.Revision
	// The newest revision with a handshake goes first: nearly every target has it, and lists the most in it.
	wanted = slices.Clone(wanted)
	slices.SortFunc(wanted, func(a, b schema.Revision) int {
		if a == schema.Rev20260728 || b == schema.Rev20260728 {
			return strings.Compare(string(a), string(b))
		}
		return strings.Compare(string(b), string(a))
	})
	silent := false
	for _, rev := range wanted {
		c := &testcase.Case{Target: l.p.Side, Revision: rev}
		first, began := len(spoken) == 0, time.Now()
		if !first || silent {
			l.p.Revisions = append(slices.Clone(spoken), rev)
		}
		if first && silent && rev < schema.Rev20260728 {
			continue // it would ignore this initialize too
		}
		result, err := l.run(Job{Case: c, Explore: first || l.p.Side == schema.Server, Quick: true, Patient: first, Untried: true})
		if err != nil {
			return err
		}
		silent = silent || time.Since(began) > firstStart
		crashed := slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Level == finding.Crash && f.Stack != nil })
		if result.Revision != rev && !crashed {
			if failure.Case == nil {
				failure = result
			}
			continue
		}
		if spoken = append(spoken, rev); first {
			l.p.Catalog, l.p.SDK, l.p.Undriven = result.Catalog, result.SDK, result.Undriven
			l.p.Latency, l.p.Startup = result.Latency, result.Startup
			l.p.Stateless, l.p.JSONReplies, l.p.HasSettings = result.Stateless, result.JSONReplies, result.HasSettings
			l.p.Exits = result.Undriven && result.Exits
		} else {
			l.noteCatalog(rev, result.Catalog)
		}
		if err := l.noteAccess(rev, result.Access); err != nil {
			return err
		}
		l.p.Residue = append(slices.Clip(l.p.Residue), result.Left...)
		if len(result.Findings) > 0 {
			l.suspects = append(l.suspects, c.With(idle))
		}
		if len(result.Findings) > 0 && l.p.Side == schema.Server { // they may come of what it listed
			for _, method := range []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"} {
				l.suspects = append(l.suspects, c.With([]testcase.Step{{Verb: testcase.Send, Method: method}}))
			}
		}
	}
	if l.p.Revisions = slices.Sorted(slices.Values(spoken)); len(spoken) == 0 {
		return handshakeError(failure, wanted)
	}
	return nil
}

// noteCatalog keeps what a server lists in a further revision, if that is not what it listed first.
func (l *learner) noteCatalog(rev schema.Revision, catalog profile.Catalog) {
	first := l.p.Catalog
	first.Cursors = catalog.Cursors // which may belong to a session
	if l.p.Side != schema.Server || reflect.DeepEqual(first, catalog) {
		return
	}
	catalogs := map[schema.Revision]*profile.Catalog{rev: &catalog}
	maps.Copy(catalogs, l.p.Catalogs)
	l.p.Catalogs = catalogs
}

func handshakeError(failure Result, wanted []schema.Revision) error {
	var b strings.Builder
	for _, line := range failure.Dialogue[:min(len(failure.Dialogue), 8)] {
		fmt.Fprintf(&b, "\n  %s", textsafe.Line(line.String()))
	}
	for _, f := range failure.Findings {
		if f.Level == finding.Crash {
			fmt.Fprintf(&b, "\n%s\n%s", textsafe.Line(f.Title), textsafe.Block(f.Detail))
		}
	}
	if failure.Revision != "" {
		failure.Problem = "it insists on " + string(failure.Revision)
	}
	return fmt.Errorf("the target got through no handshake, in any of %v: %s%s", wanted, failure.Problem, b.String())
}

// tools calls each callable tool once, to learn which are slow and which ask the client something.
func (l *learner) tools() error {
	rev, began := l.p.Nearest(schema.Rev20251125), time.Now()
	timed := map[string]*profile.Tool{}
	for i, tool := range l.p.Callable() {
		if i >= maxTimedTools || time.Since(began) > timingBudget {
			break
		}
		c := PlainCall(l.p, tool, rev)
		result, err := l.time(c)
		if err != nil {
			return err
		}
		timed[tool.Name] = tool.Clone()
		timed[tool.Name].Takes, timed[tool.Name].Asks = result.Takes, result.Asks
		timed[tool.Name].PlainArguments = jsontree.MustParse(c.Steps[0].Data).Get("arguments").String()
		if len(result.Findings) > 0 {
			l.suspects = append(l.suspects, result.Case)
		}
		if result.Takes == 0 { // it did not end with its answer, so the question may not have been its own
			timed[tool.Name].Unfinished, timed[tool.Name].Asks = true, ""
		}
	}
	l.p = l.p.Clone()
	l.p.Tools = slices.Clone(l.p.Tools)
	for i, tool := range l.p.Tools {
		if timed[tool.Name] != nil {
			l.p.Tools[i] = timed[tool.Name]
		}
	}
	return nil
}

// time plays a call. On the real clock, neither a hiccup nor what a first call loads must make a quick tool pass for slow.
func (l *learner) time(c *testcase.Case) (Result, error) {
	first, err := l.run(Job{Case: c, Quick: true})
	for range 2 {
		if err != nil || l.p.RealClock == "" || first.Takes < profile.SlowFrom || first.Takes > time.Second {
			break
		}
		var again Result
		if again, err = l.run(Job{Case: c, Quick: true}); again.Takes > 0 {
			first.Takes = min(first.Takes, again.Takes)
		}
	}
	return first, err
}

// PlainCall returns a case that makes the simplest valid call of a tool.
func PlainCall(p *profile.Profile, tool *profile.Tool, rev schema.Revision) *testcase.Case {
	arguments := "{}"
	if input, _ := tool.Schemas(); input != nil {
		generator := &schema.Generator{Source: testcase.NewDecisions(nil), Words: p.Words, Numbers: p.Numbers}
		if v, err := jsontree.Parse(string(generator.Valid(input))); err == nil && testcase.Storable(v) {
			arguments = v.String()
		}
	}
	params := `{"name":` + jsontree.Quote(tool.Name) + `,"arguments":` + arguments + "}"
	toolCall := testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: params}
	return &testcase.Case{Target: schema.Server, Revision: rev, Steps: []testcase.Step{toolCall}}
}
