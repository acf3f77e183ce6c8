package peer

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// An oauthAnswer is a response of the resource server or the authorization server, before it is sent.
type oauthAnswer struct {
	to                  *served
	status, usualStatus int
	// sent is nil if the step has dropped it, or gives text that is no JSON.
	sent, usual *jsontree.Value
	text        string
	garbled     bool
}

// compose applies a step to the usual answer. Edits see that as the result of a message, whatever form it takes on the wire.
func (a *oauthServer) compose(x *served, step *testcase.Step) oauthAnswer {
	s, e := a.s, x.oauth
	answer := oauthAnswer{to: x, garbled: step.Has(testcase.Twice, testcase.Recase, testcase.Inject, testcase.Grow)}
	answer.usualStatus, answer.usual = a.usual(e)
	status, v := answer.usualStatus, jsontree.MustParse(answer.usual.String())
	if step.Has(testcase.Error) || step.Int(testcase.Status, 0) >= 400 && !e.ForMCP() {
		status, v = a.refusal(e)
	}
	answer.status = step.Int(testcase.Status, status)
	if step.Form != testcase.Plain {
		var err error
		if v, err = jsontree.Parse(step.Data); err != nil {
			answer.text, answer.garbled = a.confineText(step.Data), true
			return answer
		}
		s.expand(v, step.Method)
	}
	message := &jsontree.Value{Kind: jsontree.Object}
	message.Add("result", v)
	s.finish(message, step)
	if answer.sent = message.Get("result"); answer.sent != nil {
		a.fillIn(answer.sent, e)
		a.confine(answer.sent, "", e)
		spelling := step.Without(func(o testcase.Option) bool { return o.Key != testcase.Encoding })
		answer.text = s.finish(answer.sent, &spelling).text
	}
	answer.garbled = answer.garbled || !answer.sent.Is(jsontree.Object)
	return answer
}

// fillIn replaces the placeholder with which a string begins.
func (a *oauthServer) fillIn(v *jsontree.Value, e *transcript.OAuthExchange) {
	values := map[string]string{"$origin": a.s.OAuth.Origin, "$issuer": e.Issuer, "$ISSUER": strings.ToUpper(e.Issuer)}
	v.Walk(func(v *jsontree.Value) {
		for name, value := range values {
			if rest, ok := strings.CutPrefix(v.Str(), name); ok {
				*v = *jsontree.NewString(value + rest)
			}
		}
	})
}

// send writes an answer in the manner that a step asks for.
func (a *oauthServer) send(answer oauthAnswer, step testcase.Step) {
	s, x, e := a.s, answer.to, answer.to.oauth
	if step.Has(testcase.Never) {
		s.Remark("mcpfuzz never answers %s", e.Path)
		s.Disrupt(transcript.Ignored)
		return
	}
	header, body, shown := a.place(answer, step)
	altered := s.alterHeaders(header, step)
	a.confineHeaders(header, altered)
	wrap, end := asIs, ""
	switch {
	case answer.status == http.StatusNoContent:
		body = ""
	case step.Is(testcase.Respell, "chunked"):
		header.Set("Transfer-Encoding", "chunked")
		wrap, end = chunk, lastChunk
	default:
		header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	body, isCut := cutShort(body, step)
	e.Garbled = answer.garbled || isCut || len(altered) > 0
	e.NoteAnswer(answer.status, answer.usualStatus, answer.sent, answer.usual)
	for _, name := range altered {
		shown = fmt.Sprintf("%s: %q, %s", name, header[name], shown)
	}
	e.Answered = s.Say(self, "HTTP %d %s", e.Status, shown)
	a.abide(e)
	a.noteDeparture(e, step)
	x.out.Write(head(fmt.Sprintf("HTTP/1.1 %d %s", e.Status, http.StatusText(e.Status)), header, step))
	s.showSpelling(header, step)
	if s.writeSplit(x.out, body, step, wrap); !isCut {
		x.out.Write(end)
		return
	}
	s.Say(self, "stops after %d bytes of the body", len(body))
	switch how(step) {
	case "stall":
		e.Stalled = true
	case "reset":
		x.out.Then(func() { wire.Reset(x.conn) })
	default:
		x.out.Then(func() { _ = x.conn.Close() })
	}
}

// noteDeparture records what an answer lets the client off for. Only a first challenge and the usual answers leave it owing everything.
func (a *oauthServer) noteDeparture(e *transcript.OAuthExchange, step testcase.Step) {
	s, changed := a.s, e.Garbled || len(e.Changed) > 0
	refused := step.Has(testcase.Error)
	switch {
	case refused || e.Status < 400:
	case e.ForMCP():
		refused = a.admitted || step.Has(testcase.Forever, testcase.Status)
	default: // it is usual to find no metadata for an issuer that nobody named
		refused = changed || !e.Is(testcase.OAuthMetadata)
	}
	if refused && !step.Has(testcase.Status) {
		s.p.run.AddTrait("status:4xx")
	}
	if changed || refused || step.Has(testcase.Delay) {
		s.Disrupt(transcript.ErrorStatus)
	}
	if changed && !refused && !step.Has(testcase.CutAt) && !ledger.Of(s.p.run.Transcript, s.Session).Holds(ledger.SoundSignIn) {
		s.Spoil(transcript.BadOAuth)
	}
}

// place puts an answer where its endpoint has it: in a challenge, in a redirect or in the body. shown is that for the dialogue.
func (a *oauthServer) place(answer oauthAnswer, step testcase.Step) (header http.Header, body, shown string) {
	e := answer.to.oauth
	header = http.Header{"Content-Type": {typeJSON}, "Cache-Control": {"no-store"}}
	switch {
	case !answer.sent.Is(jsontree.Object):
	case e.ForMCP():
		comma := ", "
		if step.Is(testcase.Encoding, "spaces") {
			comma = " ,\t "
		}
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", " ", "\n", " ")
		params := parameters(answer.sent, step, func(value string) string { return `"` + quote.Replace(value) + `"` })
		challenge := strings.TrimSpace("Bearer " + strings.Join(params, comma))
		header.Set("WWW-Authenticate", challenge)
		return header, `{"error":"access refused"}`, "WWW-Authenticate: " + challenge
	case e.Method == testcase.OAuthAuthorize && answer.status < 400:
		// The client's own redirect URI is the one URL here that the peer does not choose.
		back, err := url.Parse(e.Params.Get("redirect_uri"))
		if err != nil || back.Scheme == "" {
			back = &url.URL{Scheme: "https", Host: "mcpfuzz.invalid"}
		}
		params := parameters(answer.sent, step, url.QueryEscape)
		back.RawQuery = strings.TrimPrefix(back.RawQuery+"&"+strings.Join(params, "&"), "&")
		header.Set("Location", back.String())
		return header, "{}", "redirects with " + answer.text
	}
	if len(answer.text) < 150 {
		return header, answer.text, answer.text
	}
	return header, answer.text, differences(answer) + answer.text
}

// parameters writes the members of an object as NAME=VALUE. A value that is no string is given as its JSON.
func parameters(v *jsontree.Value, step testcase.Step, escape func(string) string) (params []string) {
	for name, value := range v.Members() {
		text := value.Str()
		if !value.Is(jsontree.String) {
			text = value.String()
		}
		params = append(params, url.QueryEscape(name)+"="+escape(text))
	}
	if step.Is(testcase.Encoding, "reversed") {
		slices.Reverse(params)
	}
	return params
}

// differences names what a step has changed in a document that is too long for a line of the dialogue.
func differences(answer oauthAnswer) (text string) {
	var e transcript.OAuthExchange
	e.NoteAnswer(0, 0, answer.sent, answer.usual)
	for _, name := range e.Changed[:min(len(e.Changed), 3)] {
		if v := answer.sent.Get(name); v != nil {
			text += fmt.Sprintf("with %s %s, ", name, textsafe.Clip(v.String(), 60))
		} else {
			text += "without " + name + ", "
		}
	}
	return text
}
