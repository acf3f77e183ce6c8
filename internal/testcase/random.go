package testcase

import (
	"math/rand/v2"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Random returns a fresh case.
func Random(r *rand.Rand, target schema.Side) *Case {
	return &Case{Target: target, Revision: pick(byte(r.Uint32()), revisionMenu), Steps: randomSteps(r, target)}
}

// Seeds returns inputs for an engine that come from the grammar alone: each
// method once in each era, random cases, and random-steps chunks that every mutation redraws.
func Seeds(target schema.Side) [][]byte {
	r := rand.New(rand.NewPCG(1, uint64(target)))
	t := tables()[sideIndex(target)]
	var seeds [][]byte
	for _, verb := range []Verb{Send, Reply} {
		for _, method := range slices.Compact(slices.Sorted(slices.Values(t.methods[verb]))) {
			for _, rev := range []schema.Revision{schema.Rev20251125, schema.Rev20260728} {
				step := Step{Verb: verb, Method: method, Form: Valid, Data: string(randomBytes(r, 24))}
				seeds = append(seeds, (&Case{Target: target, Revision: rev, Steps: []Step{step}}).Encode())
			}
		}
	}
	for range 64 {
		seeds = append(seeds, Random(r, target).Encode())
	}
	for range 128 {
		seeds = append(seeds, append([]byte{byte(r.Uint32()), randomStepsLow}, randomBytes(r, 30)...))
	}
	return seeds
}

// randomSteps returns a few steps. Half the time they start with work in flight, since
// independent choices would seldom put two things on the wire at once.
func randomSteps(r *rand.Rand, target schema.Side) []Step {
	var steps []Step
	switch n := r.IntN(32); {
	case target == schema.Client && n < 4: // what a client has listed, it may keep and use
		list := Step{Verb: Reply, Method: pick(byte(r.Uint32()), []string{"tools/list", "tools/list", "prompts/list", "resources/read"})}
		if list.Options = []Option{{Set, "result/ttlMs=60000"}}; r.IntN(3) == 0 {
			list.Form, list.Data = Valid, string(randomBytes(r, 40))
		}
		again := Step{Verb: Call, Method: []string{list.Method, "tools/call"}[r.IntN(2)], Form: Valid, Data: string(randomBytes(r, 12))}
		steps = append(steps, list, again)
	case n == 4 || n == 5:
		steps = randomTask(r, target)
	case target == schema.Client:
	case n < 3: // a client that declares nothing
		steps = append(steps, Step{Verb: Handshake, Options: []Option{{Key: NoCaps}}})
	case n >= 24: // tool calls alone: most of a user's code is there, and one call may set the stage for the next
		for range 6 {
			steps = append(steps, RandomCall(r, r.IntN(6<<8)))
		}
		return steps
	case n == 3: // one that looks for a stream first
		steps = append(steps, Step{Verb: Listen}, Step{Verb: Handshake})
	}
	if r.IntN(2) == 0 {
		if steps = append(steps, inFlight(r, target)); steps[len(steps)-1].Verb == Stall { // which matters once buffers fill
			flood := []Option{{Key: Hold}, {Repeat, repeats[len(repeats)-1-r.IntN(2)]}}
			steps = append(steps, Step{Verb: Send, Method: pick(byte(r.Uint32()), clientRequests[:8]), Options: flood})
		} else if r.IntN(3) > 0 {
			steps = append(steps, interference(r, target))
			if r.IntN(2) == 0 {
				return steps
			}
		}
	}
	for range 1 + r.IntN(2) + r.IntN(2) {
		step := randomStep(r, target)
		if r.IntN(4) == 0 {
			step = withRandomOption(r, step, target)
		}
		steps = append(steps, step)
	}
	return steps
}

// RandomCall returns a step that calls the nth callable tool with random valid arguments.
func RandomCall(r *rand.Rand, n int) Step {
	decisions := append([]byte{byte(n), byte(n >> 8)}, randomBytes(r, 24)...)
	return Step{Verb: Send, Method: "tools/call", Form: Valid, Data: string(decisions)}
}

func inFlight(r *rand.Rand, target schema.Side) Step {
	s := Step{Verb: Call, Method: "tools/call", Options: []Option{{Key: Hold}}}
	if target == schema.Client {
		return s
	}
	s.Verb, s.Form, s.Data = Send, JSON, `{"name":"$slow-tool"}`
	switch r.IntN(8) {
	case 0, 1, 2:
		s.Data = `{"name":"$asking-tool"}`
	case 3:
		s.Method, s.Form, s.Data = pick(byte(r.Uint32()), []string{"subscriptions/listen", "resources/subscribe", "logging/setLevel"}), Plain, ""
	case 4:
		return Step{Verb: Stall}
	}
	switch r.IntN(8) {
	case 0:
		s.Options = append(s.Options, Option{Repeat, pick(byte(r.Uint32()), repeats)})
	case 1:
		s = withRandomOption(r, s, target)
	}
	return s
}

// interference returns a step that bears on work in flight: it takes its id, ends it, or competes with it.
func interference(r *rand.Rand, target schema.Side) Step {
	s := randomStep(r, target)
	for s.Verb != Send {
		s = randomStep(r, target)
	}
	switch r.IntN(6) {
	case 0:
		s.Options = []Option{{ID, [2]string{"pending", "theirs"}[sideIndex(target)]}}
	case 1:
		return Step{Verb: Cancel}
	case 2, 3:
		return withRandomOption(r, Step{Verb: Cut}, target)
	case 4:
		return withRandomOption(r, Step{Verb: Reply, Method: AnyMethod}, target)
	default:
		s.Options = nil
	}
	return s
}

func randomStep(r *rand.Rand, target schema.Side) Step {
	data := randomBytes(r, 48)
	for i := range 10 {
		data[i] %= literal // random text is no method and no value
	}
	s := decodeStep(NewDecisions(data), target)
	if s.Form == JSON {
		s.Form, s.Data = Plain, ""
	}
	if len(s.Options) == 0 && (s.Verb == Cut || s.Verb == Wait) {
		s = withRandomOption(r, s, target)
	}
	return s
}

func withRandomOption(r *rand.Rand, s Step, target schema.Side) Step {
	specs := tables()[sideIndex(target)].options[s.Verb]
	if len(specs) == 0 || len(s.Options) >= maxOptions {
		return s
	}
	o := decodeOption(NewDecisions([]byte{byte(r.IntN(len(specs))), byte(r.IntN(literal))}), specs)
	s.Options = append(slices.Clone(s.Options), o)
	return s
}

func randomBytes(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}
