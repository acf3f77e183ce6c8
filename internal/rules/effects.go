package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// effectRules judge what calls do to a server's state, as other calls see it. Each needs its control in the same case: the
// same observation with nothing in between, or the same writes one after the other.
var effectRules = []*Rule{
	{
		ID: "read-only-hint", Level: finding.Violation, Scope: server, Source: "schema § ToolAnnotations", Own: true, Steady: true,
		Doc:     "A tool with readOnlyHint does not change what another call returns. Times and the order of items do not count.",
		clauses: owes(inputs(answeredRequests("tools/call"), ledger.Orderly|ledger.Alone, readOnlyHint)),
	},
	{
		ID: "idempotent-hint", Level: finding.Violation, Scope: server, Source: "schema § ToolAnnotations", Own: true, Steady: true,
		Doc:     "A second, equal call of a tool with idempotentHint does not change what another call returns. Times do not count.",
		clauses: owes(inputs(answeredRequests("tools/call"), ledger.Orderly|ledger.Alone, idempotentHint)),
	},
	{
		ID: "lost-write", Level: finding.Violation, Scope: server, Source: policy, Own: true,
		Doc:     "Calls that overlap and all succeed leave as much behind as they do one after the other.",
		clauses: owes(session(ledger.Orderly|ledger.Alone, lostWrite)),
	},
}

// SlowInputID is the rule of an input that takes far longer than its neighbours.
const SlowInputID = "slow-input"

var slowInput = &Rule{
	ID: SlowInputID, Level: finding.Hang, Scope: server, Source: policy, Own: true, Steady: true, symptom: true,
	Doc:     "A small input does not take a thousand times as long as one that differs only in its text, and ends the same way.",
	clauses: owes(inputs(answeredHandlers, ledger.Orderly|ledger.Uncancelled|ledger.Alone, takesFarLonger)),
}

// inTurn reports whether each request was answered before the next was sent.
func inTurn(requests []*message) bool {
	for i, m := range requests {
		if m.Final() == nil || i+1 < len(requests) && requests[i+1].Seq < m.Final().Seq {
			return false
		}
	}
	return true
}

var times = regexp.MustCompile(`(?:\d{4}-\d\d-\d\d[T ])?\d\d?:\d\d:\d\d(?:[.,]\d+)?|\b\d{10,}(?:\.\d+)?`)

func withoutTimes(text string) string { return times.ReplaceAllString(text, "TIME") }

// observed returns the words of an answer, in their order.
func observed(m *message) []string {
	answer := m.Answer()
	var text strings.Builder
	for name, member := range cmp.Or(answer.Result, answer.Error).Members() {
		if name != "_meta" && name != "ttlMs" {
			text.WriteString(member.Text)
		}
	}
	unescaped := strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(withoutTimes(text.String()))
	return strings.FieldsFunc(unescaped, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' })
}

func sameObservation(a, b *message) bool {
	return slices.Equal(slices.Sorted(slices.Values(observed(a))), slices.Sorted(slices.Values(observed(b))))
}

// effectOf looks for one observation that is made twice before a call and twice after it. It returns the two next to the call, or nil.
func (j *judge) effectOf(m *message) (before, after *message) {
	i := slices.Index(j.Asked, m)
	if i < 2 || i+2 >= len(j.Asked) {
		return nil, nil
	}
	around := j.Asked[i-2 : i+3]
	for _, other := range []*message{around[1], around[3], around[4]} {
		if !around[0].SameRequest(other) || other.Handler() == m.Handler() {
			return nil, nil
		}
	}
	steady := inTurn(j.Asked[:i+3]) && sameObservation(around[0], around[1]) && sameObservation(around[3], around[4])
	if !steady || !around[1].Succeeded() || j.Spoiled().Before(around[4].Answer().Moment) {
		return nil, nil
	}
	return around[1], around[3]
}

func readOnlyHint(j *judge, m *message) {
	if tool := j.catalog().Tool(m.Handler()); tool != nil && tool.ReadOnly {
		j.judgeEffect(m, "%s is marked read-only, and changes what %s returns")
	}
}

func idempotentHint(j *judge, m *message) {
	tool, i := j.catalog().Tool(m.Handler()), slices.Index(j.Asked, m)
	if tool != nil && tool.Idempotent && !tool.ReadOnly && i >= 3 && j.Asked[i-3].SameRequest(m) && j.Asked[i-3].Succeeded() {
		j.judgeEffect(m, "%s is marked idempotent, and a second equal call changes what %s returns")
	}
}

func (j *judge) judgeEffect(m *message, format string) {
	if before, after := j.effectOf(m); before != nil && j.broken(!sameObservation(before, after)) {
		a := j.accuse(place(j.handlerOf(m)), format, m.Handler(), cmp.Or(before.Handler(), before.Method))
		a.at(before.Answer().Moment, m.Moment, after.Answer().Moment).got(difference(before, after))
	}
}

// difference shows where two observations part.
func difference(before, after *message) string {
	a, b, same := observed(before), observed(after), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	near := func(words []string) string { return strings.Join(words[max(0, same-3):min(len(words), same+6)], " ") }
	return fmt.Sprintf("%q before the call, and %q after it", near(a), near(b))
}

// lostWrite looks for calls that one step sent at once, and then an observation; and for as many calls of that tool, each
// followed by the observation.
func lostWrite(j *judge) {
	for start := 0; start < len(j.Asked); {
		first, n := j.Asked[start], 1
		for start+n < len(j.Asked) && j.Asked[start+n].Step == first.Step {
			n++
		}
		before, burst, rest := j.Asked[:start], j.Asked[start:start+n], j.Asked[start+n:]
		if start += n; n > 1 && first.Step >= 0 && first.Method == "tools/call" && len(rest) > 2*n {
			judgeBurst(j, before, burst, rest[:2*n+1])
		}
	}
}

func judgeBurst(j *judge, before, burst, rest []*message) {
	var writes, observations []*message
	for i, m := range rest {
		if i%2 == 1 && m.Handler() == burst[0].Handler() {
			writes = append(writes, m)
		} else if i%2 == 0 && m.SameRequest(rest[0]) && m.Handler() != burst[0].Handler() {
			observations = append(observations, m)
		}
	}
	unfit := func(m *message) bool { return !m.Succeeded() }
	late := func(m *message) bool { return m.Answer().Seq > rest[0].Seq }
	if len(writes)+len(observations) < len(rest) || slices.ContainsFunc(slices.Concat(burst, rest), unfit) ||
		slices.ContainsFunc(burst, late) || !inTurn(rest) {
		return
	}
	lost := lostText(burst, writes, observations)
	if n := len(before); lost == "" && n >= 2 && before[n-1].SameRequest(rest[0]) && before[n-2].SameRequest(rest[0]) &&
		inTurn(append(slices.Clip(before), burst[0])) {
		lost = lostCount(before[n-2], before[n-1], len(burst), observations)
	}
	if j.broken(lost != "") {
		a := j.accuse(place(j.handlerOf(burst[0])), "%d calls of %s at once all succeed, and %s", len(burst), burst[0].Handler(), lost)
		a.at(burst[0].Moment, observations[0].Answer().Moment)
	}
}

// lostText finds an argument that shows for each of the writes in turn, and not for each of those at once.
func lostText(burst, writes, observations []*message) string {
	first, last := observations[0].Answer().Frame, observations[len(observations)-1].Answer().Frame
	for _, place := range cmp.Or(burst[0].Params.Get("arguments"), &jsonValue{}).Places() {
		var texts []string
		for _, m := range slices.Concat(burst, writes) {
			if found, ok := cmp.Or(m.Params.Get("arguments"), &jsonValue{}).Find(place.Path, false); ok &&
				!slices.Contains(texts, found.Value().Str()) {
				texts = append(texts, found.Value().Str())
			}
		}
		if len(texts) < len(burst)+len(writes) {
			continue
		}
		controlFails := func(text string) bool { return strings.Contains(first, text) || !strings.Contains(last, text) }
		missing := func(text string) bool { return !strings.Contains(first, text) && !strings.Contains(last, text) }
		if i := slices.IndexFunc(texts[:len(burst)], missing); i >= 0 && !slices.ContainsFunc(texts[len(burst):], controlFails) {
			return fmt.Sprintf("%s then lacks %q", cmp.Or(observations[0].Handler(), observations[0].Method), texts[i])
		}
	}
	return ""
}

// lostCount finds a number that is steady, grows by the same with each write in turn, and has grown by fewer steps than
// there were writes at once.
func lostCount(earlier, before *message, writes int, observations []*message) string {
	var rows [][]int
	for _, m := range append([]*message{earlier, before}, observations...) {
		var numbers []int
		for _, word := range observed(m) {
			if n, err := strconv.Atoi(word); err == nil {
				numbers = append(numbers, n)
			}
		}
		if rows = append(rows, numbers); len(numbers) != len(rows[0]) {
			return ""
		}
	}
	for i := range rows[0] {
		step, grown := rows[3][i]-rows[2][i], rows[2][i]-rows[1][i]
		linear := step != 0 && rows[0][i] == rows[1][i]
		for k := 3; k < len(rows); k++ {
			linear = linear && rows[k][i]-rows[k-1][i] == step
		}
		if linear && grown%step == 0 && grown/step > 0 && grown/step < writes {
			return fmt.Sprintf("a number in %s goes from %d to %d, as if there had been %d", cmp.Or(before.Handler(), before.Method), rows[1][i],
				rows[2][i], grown/step)
		}
	}
	return ""
}

func takesFarLonger(j *judge, m *message) {
	const smallInput, factor, quickest = 2000, 1000, 500 * time.Microsecond
	i := slices.Index(j.Asked, m)
	if j.t.Virtual || len(m.Frame) > smallInput || i < 1 || !inTurn(j.Asked[:i+1]) {
		return
	}
	took := func(m *message) time.Duration { return m.Answer().At - m.At }
	for _, neighbour := range j.Asked[:i] {
		if neighbour.Handler() != m.Handler() || neighbour.Succeeded() != m.Succeeded() ||
			!differInText(neighbour.Params.Get("arguments"), m.Params.Get("arguments")) {
			continue
		}
		// A first call also pays for warming up, and a busy machine for waking the server.
		usual := max(min(took(neighbour), 2*quickest), quickest)
		if j.broken(took(m) >= factor*usual && took(m) >= 20*took(neighbour)) {
			a := j.accuse(place(j.handlerOf(m)), "%s takes %v on a small input, and %v on a shorter one",
				m.Handler(), took(m).Round(time.Millisecond), took(neighbour).Round(time.Microsecond))
			a.at(neighbour.Moment, m.Moment)
			return
		}
	}
}

// differInText reports whether two values are the same but for strings of the same characters that are no numbers, which
// could ask for time.
func differInText(a, b *jsonValue) bool {
	if a == nil || !b.Is(a.Kind) || len(a.Items) != len(b.Items) {
		return false
	}
	if a.Is(jsontree.String) && a.Text != b.Text {
		_, err := strconv.ParseFloat(b.Str(), 64)
		_, notDuration := time.ParseDuration(b.Str())
		return err != nil && notDuration != nil && strings.Trim(b.Str(), a.Str()) == ""
	}
	for i := range a.Items {
		if !differInText(a.Items[i], b.Items[i]) {
			return false
		}
	}
	return len(a.Items) > 0 || a.Text == b.Text
}
