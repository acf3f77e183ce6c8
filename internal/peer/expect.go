package peer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// expect plays an expect step on the answer to the latest request of a step.
func (s *session) expect(step testcase.Step) {
	m := s.latest(func(m *message) bool { return m.From == self && m.Kind == transcript.Request && m.Step >= 0 })
	if m == nil {
		s.p.run.Err = fmt.Errorf("%s has no request before it that was sent", textsafe.Line(step.String()))
		return
	}
	s.p.await(s.p.Profile.CallDeadline(), func() bool { return (m.Answer() != nil || s.settled(m)) && s.followed(m) })
	_, failed := m.ErrorText()
	met := map[string]bool{testcase.ExpectOK: m.Succeeded(), testcase.ExpectError: failed}[step.Method]
	if step.Form != testcase.Plain && m.Final() != nil {
		met = s.answerHas(m.Final(), step) == (step.Method == testcase.ExpectHas)
	}
	e := transcript.Expectation{Request: m, Name: step.String()}
	if !met {
		e.Unmet = step.String()
	}
	s.Expectations = append(s.Expectations, e)
}

// answerHas looks for a step's text in any string of the answer, or for its JSON in the result.
func (s *session) answerHas(answer *message, step testcase.Step) (found bool) {
	anything := func(string) bool { return true } // it is compared, and not sent
	if step.Form == testcase.JSON {
		want := jsontree.MustParse(step.Data)
		s.history.Resolve(want, anything)
		return includes(cmp.Or(answer.Result, answer.Error), want)
	}
	want := jsontree.NewString(step.Data)
	s.history.Resolve(want, anything)
	text := want.Str()
	if !want.Is(jsontree.String) {
		text = want.Text
	}
	cmp.Or(answer.Result, answer.Error).Walk(func(v *jsontree.Value) {
		found = found || v.Is(jsontree.String) && strings.Contains(v.Str(), text) || v.Is(jsontree.Number) && v.Text == text
	})
	return found
}

// includes reports whether have holds each member and item of want, among others.
func includes(have, want *jsontree.Value) bool {
	if have.Is(jsontree.String) && !want.Is(jsontree.String) {
		have = arguments.Embedded(have)
	}
	if !have.Is(want.Kind) {
		return false
	}
	for i, item := range want.Items {
		inItem := func(other *jsontree.Value) bool { return includes(other, item) }
		if want.Is(jsontree.Object) && !inItem(have.Get(want.Keys[i])) || want.Is(jsontree.Array) && !slices.ContainsFunc(have.Items, inItem) {
			return false
		}
	}
	return want.Is(jsontree.Object) || want.Is(jsontree.Array) || transcript.SameID(have, want)
}
