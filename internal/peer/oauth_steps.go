package peer

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file plays the steps that answer a client as it signs in.

// redirectOAuth turns a fuzzer's steps for a sign-in into replies to any request, for a client that never signs in.
func (p *Peer) redirectOAuth() {
	for i, step := range p.steps {
		if step.IsOAuth() && p.Mutated && p.Profile.SignIn == "" {
			p.steps[i].Method = testcase.AnyMethod
		}
	}
}

// standing returns the step that answers a method for ever, if there is one.
func (a *oauthServer) standing(method string) (testcase.Step, bool) {
	for _, step := range a.s.p.standing {
		if step.Method == method && a.s.Role == transcript.Main && !a.s.Teardown.Happened() {
			return step, true
		}
	}
	return testcase.Step{}, false
}

// toCome reports whether a step for the method is still to be played.
func (a *oauthServer) toCome(method string) bool {
	return a.s.Role == transcript.Main && !a.s.Teardown.Happened() && a.s.awaited(&inbound{method: method})
}

// arrive answers a request now, unless a step wants it.
func (a *oauthServer) arrive(x *served) {
	method := x.oauth.Method
	if a.wanted == method {
		a.wanted = ""
	}
	step, stands := a.standing(method)
	if method == testcase.OAuthMetadata && !a.hasIssuer(x.oauth.Issuer) {
		step = testcase.Step{}
	} else if a.absent[x.oauth.Path] {
		step = testcase.Step{Options: []testcase.Option{{Key: testcase.Status, Value: "404"}}}
	} else if !stands && a.toCome(method) {
		a.s.withheld = append(a.s.withheld, &inbound{method: method, exchange: x})
		return
	}
	a.answer(x, step)
}

func (a *oauthServer) answer(x *served, step testcase.Step) {
	answer := a.compose(x, &step)
	a.send(answer, step)
}

// replyOAuth plays a step. If the client has signed in already, it is made to do so again.
func (s *session) replyOAuth(i int, step testcase.Step) {
	p, a := s.p, s.oauth
	if a == nil { // on stdio
		p.played[i] = true
		return
	}
	s.flush()
	call := a.provoke(step.Method)
	in := s.takeWithheld(step.Method)
	if p.played[i], a.wanted = true, ""; in == nil {
		return
	}
	step = a.resolve(step.Without(func(o testcase.Option) bool { return !o.FitsOAuth() }), in.exchange.oauth)
	answer := a.compose(in.exchange, &step)
	if !p.commit(i, step) {
		a.answer(in.exchange, testcase.Step{})
		return
	}
	if p.run.AddTrait(step.Method); step.Has(testcase.Forever) {
		p.standing = append(p.standing, step)
	}
	s.pause(step.Duration(testcase.Delay, 0))
	if a.send(answer, step); !step.Has(testcase.Never) && how(step) != "stall" {
		a.await(call, func() bool {
			return slices.ContainsFunc(s.withheld, isOAuth) || p.Profile.Undriven && s.Ready.Happened() && len(p.standing) == 0
		})
	}
	p.settle()
}

// await waits until done holds, or until a call has returned or has had a request withheld.
func (a *oauthServer) await(call *transcript.Call, done func() bool) {
	s := a.s
	withheld := func(in *inbound) bool { return slices.Contains(call.Requests, in.request) || call == s.connected }
	s.p.await(call.Started.At+call.Timeout-s.p.run.Now(), func() bool {
		return done() || !running(call) || slices.ContainsFunc(s.withheld, withheld)
	})
}

// provoke gets the client to ask for a method, if it can. It returns the call in whose course that happens.
func (a *oauthServer) provoke(method string) *transcript.Call {
	s, asked := a.s, a.s.hasWithheld(method)
	// What the client asks for on its way may be waiting for a later step.
	follow := func() {
		for !asked() {
			a.await(a.heldUp(), func() bool { return slices.ContainsFunc(s.withheld, isOAuth) })
			if i := slices.IndexFunc(s.withheld, isOAuth); asked() || i < 0 || !s.playAhead(s.withheld[i]) {
				return
			}
		}
	}
	if follow(); asked() || !s.usable() || asked() {
		return a.heldUp()
	}
	if a.withdraw(method); method == testcase.OAuthRefresh && s.p.Pace.Virtual {
		s.pause(2 * time.Second) // on the real clock that would take longer than the rest of the case
	}
	step, _ := s.resolveParams(testcase.Step{Verb: testcase.Call, Method: "tools/call"})
	s.start(step)
	follow()
	return a.heldUp()
}

func isOAuth(in *inbound) bool { return in.exchange != nil && in.exchange.oauth != nil }

// heldUp returns the latest call that has not yet got a request through to the MCP server, or else the one that connects.
func (a *oauthServer) heldUp() *transcript.Call {
	for _, c := range slices.Backward(a.s.Calls) {
		if running(c) && len(c.Requests) == 0 {
			return c
		}
	}
	return a.s.connected
}

// withdraw takes away what the client needs for its next request, so that it has to ask for the method.
func (a *oauthServer) withdraw(method string) {
	a.s.Disrupt(transcript.ErrorStatus)
	if a.wanted = method; method != testcase.OAuthStepUp {
		a.s.Say(self, "lets the access tokens expire")
		clear(a.valid)
	}
}

// anticipate withdraws for the next step at once, since a client that takes no orders does not wait for it.
func (a *oauthServer) anticipate() {
	p := a.s.p
	if i := slices.Index(p.played, false); i >= 0 && p.steps[i].IsOAuth() && a.s.Role == transcript.Main && a.anticipated <= i {
		a.anticipated = i + 1
		a.withdraw(p.steps[i].Method)
	}
}

// resolve writes a generated payload out as an edit of the usual answer, whose URLs and tokens differ from run to run.
func (a *oauthServer) resolve(step testcase.Step, e *transcript.OAuthExchange) testcase.Step {
	if !step.Form.Generated() {
		return step
	}
	g := a.s.generator(step.Data, step.Method)
	changes := testcase.OAuthChanges(step.Method)
	change := changes[int(g.Source.Byte())%len(changes)]
	if _, usual := a.usual(e); step.Form != testcase.Valid {
		places := usual.Places()
		place := places[int(g.Source.Byte())%len(places)]
		shape := map[jsontree.Kind]string{
			jsontree.String: `{"type":"string"}`, jsontree.Number: `{"type":"integer"}`,
			jsontree.Array: `{"type":"array","items":{"type":"string"}}`,
		}[place.Value().Kind]
		if v := generate(g, compiled(shape), step.Form); v != nil && testcase.Storable(jsontree.MustParse(`{"a":`+v.String()+"}")) {
			change = testcase.Option{Key: testcase.Set, Value: "result/" + place.Path + "=" + v.String()}
		}
	}
	const room = 14 // a step has at most 15 options
	step.Options = append([]testcase.Option{change}, step.Options[:min(len(step.Options), room)]...)
	step.Form, step.Data = testcase.Plain, ""
	return step
}
