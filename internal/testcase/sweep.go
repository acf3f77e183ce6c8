package testcase

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Sweep lists the grammar's simplest departures, each once: overlaps first, then damage to
// each method, then each value of each option. Random choice takes very long to get to all of them.
// seed picks the older revision that each is played in, and the generated values.
func Sweep(target schema.Side, overHTTP bool, seed uint64) []*Case {
	w := sweeper{r: rand.New(rand.NewPCG(seed, 1)), target: target, table: tables()[sideIndex(target)], overHTTP: overHTTP}
	w.overlaps()
	w.sessions()
	if target == schema.Client {
		w.cases = append(w.cases, SweepPages()...)
	}
	w.damage()
	w.misplaced()
	w.options()
	w.text()
	w.tasks()
	return w.cases
}

// SweepTools calls each of the first n callable tools with its arguments missing, empty and of each other type,
// and then with text whose characters are split across writes.
func SweepTools(n int) (cases []*Case) {
	for i := range n {
		call := Step{Verb: Send, Method: "tools/call", Form: Valid, Data: string([]byte{byte(i)})}
		steps := []Step{
			call.with(Option{Drop, "params/arguments"}),
			call.with(Option{Nullify, "params/arguments"}),
			call.with(Option{Set, "params/arguments={}"}),
		}
		for _, other := range []string{`[]`, `"a"`, `0`, `true`} {
			steps = append(steps, call.with(Option{Set, "params/arguments=" + other}))
		}
		cases = append(cases, &Case{Target: schema.Server, Revision: schema.Rev20251125, Steps: steps})
	}
	for i := range n {
		split := callWithText(TextTool + ":" + strconv.Itoa(i)).with(Option{Split, "0"})
		cases = append(cases, &Case{Target: schema.Server, Revision: schema.Rev20251125, Steps: []Step{split}})
	}
	return cases
}

// TextTool as the name of a tool stands for one that takes text, and gives it text beyond ASCII.
const TextTool = "$text-tool"

func callWithText(selector string) Step {
	return Step{Verb: Send, Method: "tools/call", Form: JSON, Data: `{"name":"` + selector + `"}`}
}

// text sends text beyond ASCII to a tool in each legal spelling.
func (w *sweeper) text() {
	if w.target != schema.Server {
		return
	}
	for _, o := range slices.Concat([]Option{{Split, "0"}}, choices(Encoding), choices(Respell)) {
		w.add(callWithText(TextTool).with(o))
	}
	w.add(callWithText(TextTool).with(Option{Split, "0"}, Option{Respell, "chunked"}))
	for _, kind := range injectionNames {
		w.add(callWithText(TextTool).with(Option{Inject, kind + ":params/arguments"}))
	}
}

type sweeper struct {
	*table
	r        *rand.Rand
	target   schema.Side
	overHTTP bool
	cases    []*Case
}

func (w *sweeper) addIn(rev schema.Revision, steps ...Step) {
	for _, s := range steps {
		if !w.overHTTP && (s.Verb == Listen || s.Method == "GET" || s.Method == "DELETE" || s.Any(HTTPOnly)) {
			return
		}
	}
	w.cases = append(w.cases, &Case{Target: w.target, Revision: rev, Steps: steps})
}

// add plays the steps in one of the revisions that have a handshake.
func (w *sweeper) add(steps ...Step) {
	older := []schema.Revision{schema.Rev20251125, schema.Rev20251125, schema.Rev20251125, schema.Rev20250618, schema.Rev20250326}
	w.addIn(older[w.r.IntN(len(older))], steps...)
}

func (w *sweeper) addInBothEras(steps ...Step) {
	w.add(steps...)
	w.addIn(schema.Rev20260728, steps...)
}

func (s Step) with(options ...Option) Step {
	s.Options = slices.Concat(s.Options, options)
	return s
}

// choices returns what the byte form can give an option, less the many that differ only in a place or an offset.
func choices(key Key) (options []Option) {
	spec := specOf[key]
	switch {
	case spec.draw == nil:
		return []Option{{Key: key}}
	case key == Inject:
		for _, kind := range injectionNames {
			options = append(options, Option{key, kind + ":*"})
		}
		return options
	case key == Split || key == CutAt:
		return []Option{{key, "0"}, {key, "1"}, {key, "40"}}
	}
	for b := range byte(literal) {
		o := Option{key, spec.draw(b)}
		if !slices.Contains(options, o) && !strings.HasPrefix(o.Value, "#") && (key != Grow || b < 15) {
			options = append(options, o)
		}
	}
	return options
}

// overlaps sets each kind of work in flight against each thing that can bear on it.
func (w *sweeper) overlaps() {
	hold, probe := Option{Key: Hold}, Step{Verb: Send, Method: "ping"}
	work := []Step{{Verb: Call, Method: "tools/call", Options: []Option{hold}}}
	if w.target == schema.Server {
		work = []Step{
			{Verb: Send, Method: "tools/call", Options: []Option{hold}, Form: JSON, Data: `{"name":"$slow-tool"}`},
			{Verb: Send, Method: "tools/call", Options: []Option{hold}, Form: JSON, Data: `{"name":"$asking-tool"}`},
			{Verb: Send, Method: "subscriptions/listen", Options: []Option{hold}},
		}
	}
	burst := Option{Repeat, repeats[len(repeats)-2]}
	others := []Step{{Verb: Cancel}, probe.with(Option{ID, "pending"}), probe.with(Option{ID, "theirs"}), {Verb: Listen}, {Verb: Stall}}
	others = append(others, probe.with(Option{Key: Linger}))
	for _, how := range choices(How) {
		others = append(others, Step{Verb: Cut}.with(how))
	}
	for _, first := range work {
		w.addInBothEras(first.with(burst))
		w.add(Step{Verb: Stall}, first.with(burst))
		for _, second := range append(others, first) {
			if slices.Contains(w.verbs, second.Verb) {
				w.addInBothEras(first, second)
			}
		}
	}
	members := []Step{probe, {Verb: Send, Method: PlainNotification}, {Verb: Reply, Method: AnyMethod}}
	for _, first := range members {
		for _, second := range members {
			w.addIn(schema.Rev20250326, first.with(Option{Key: Batch}), second)
		}
	}
}

// damage drops and nulls the body of each method, and the places in it, a few to a case.
func (w *sweeper) damage() {
	const places, perCase = 6, 4
	for _, verb := range []Verb{Send, Reply} {
		for _, method := range slices.Compact(slices.Sorted(slices.Values(w.methods[verb]))) {
			if method == AnyMethod || method == "GET" || method == "DELETE" ||
				slices.Contains(strangers, method) || slices.Contains(oauthMethods, method) {
				continue
			}
			plain := Step{Verb: verb, Method: method}
			steps := []Step{plain, plain.with(Option{Set, "*={}"}), plain.with(Option{Drop, "*"}), plain.with(Option{Nullify, "*"})}
			for n := range places {
				place := "#" + strconv.Itoa(n)
				rich := Step{Verb: verb, Method: method, Form: Valid, Data: string(randomBytes(w.r, 40))}
				steps = append(steps, plain.with(Option{Drop, place}), plain.with(Option{Nullify, place}),
					rich.with(Option{Nullify, "#" + strconv.Itoa(w.r.IntN(30))}))
			}
			size := perCase
			if verb == Reply && (method == "initialize" || method == "server/discover") { // which are asked once
				size = 1
			}
			for some := range slices.Chunk(steps, size) {
				w.addInBothEras(some...)
			}
		}
	}
}

// misplaced sends every message, whichever side it belongs to, in each phase of a session.
func (w *sweeper) misplaced() {
	const perCase = 4
	for methods := range slices.Chunk(allMethods, perCase) {
		var steps []Step
		for _, method := range methods {
			steps = append(steps, Step{Verb: Send, Method: method, Form: Valid, Data: string(randomBytes(w.r, 24))})
		}
		w.addInBothEras(steps...)
		if w.target == schema.Server {
			w.add(append(slices.Clip(steps), Step{Verb: Handshake})...)
			w.add(append([]Step{{Verb: Handshake, Options: []Option{{Skip, "initialized"}}}}, steps...)...)
		} else {
			w.add(append(slices.Clip(steps), Step{Verb: Reply, Method: "initialize"})...)
		}
	}
}

// options gives each value of each option to one step of each kind.
func (w *sweeper) options() {
	bases := []Step{
		{Verb: Reply, Method: "tools/call"}, {Verb: Reply, Method: "GET"}, {Verb: Reply, Method: "initialize"},
		{Verb: Reply, Method: "DELETE"}, {Verb: Reply, Method: "notifications/initialized"}, {Verb: Send, Method: "ping"},
		{Verb: Reply, Method: "notifications/cancelled"}, {Verb: Reply, Method: "notifications/roots/list_changed"},
	}
	if w.target == schema.Server {
		bases = []Step{
			{Verb: Send, Method: "tools/call"}, {Verb: Handshake}, {Verb: Reply, Method: AnyMethod}, {Verb: Listen},
			{Verb: Cut, Options: []Option{{How, "delete"}}},
		}
	}
	for i, base := range bases {
		add := w.add
		if i == 0 {
			add = w.addInBothEras
		}
		for _, spec := range optionSpecs {
			if !spec.appliesTo(base.Verb, w.target) || !matters(spec.key, base, i == 0) {
				continue
			}
			for _, o := range choices(spec.key) {
				for _, s := range variants(base.with(o), w.target) {
					add(s)
				}
			}
		}
	}
	for _, text := range junk {
		w.add(Step{Verb: Raw, Form: Bytes, Data: text})
	}
	for _, size := range choices(Size) {
		w.add(Step{Verb: Raw, Form: Bytes, Data: "["}.with(size))
	}
	for _, o := range choices(Set) {
		if w.target == schema.Client && strings.HasPrefix(o.Value, "result/") {
			w.addInBothEras(Step{Verb: Reply, Method: "tools/list"}.with(o, Option{Key: Forever}))
		}
	}
}

// matters leaves out the options that do nothing to a step, and the large menus for all steps but the chief one.
func matters(key Key, base Step, chief bool) bool {
	switch exchange := base.Method == "GET" || base.Method == "DELETE" || strings.HasPrefix(base.Method, "notifications/"); {
	case key == How || key == From || key == Borrow || key == Linger || key == Extra || key == Recase || key == Twice:
		return false
	case key == Token || key == Metadata: // the pass has cases for a server that is given a token
		return false
	case key == Task || key == AsTask:
		return chief
	case exchange:
		return slices.Contains([]Key{Never, Delay, Repeat, Status, CutAt}, key) ||
			base.Method == "GET" && (key == SSE || key == NoHeader || key == Split)
	}
	return chief || key != Grow && (key != Header || base.Verb != Reply)
}

// variants pairs a step's last option with those that change its meaning.
func variants(s Step, target schema.Side) []Step {
	steps, last := []Step{s}, s.Options[len(s.Options)-1]
	if last.Key == CutAt {
		for _, how := range []string{"reset", "half", "stall"} {
			steps = append(steps, s.with(Option{How, how}))
		}
	}
	rough := last.Key == CutAt || last.Key == Status || last.Key == Ask || last.Key == Error || last.Key == SSE && !last.Reencodes()
	if rough && s.Verb == Reply && target == schema.Client { // a client may try again
		steps = append(steps, s.with(Option{Key: Forever}))
	}
	return steps
}
