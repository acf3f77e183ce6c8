package rules

import (
	"fmt"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Verdict is a finding whose dialogue has not been written yet; most are repeats, and never need one.
type Verdict struct {
	finding.Finding
	Blamed []transcript.Moment
}

// Judge applies every rule. It adds to exercised, if that is not nil, the rules that had something to judge.
func Judge(t *transcript.Transcript, exercised map[string]int64) []Verdict {
	ledgers := make([]*ledger.Ledger, len(t.Sessions))
	for i, s := range t.Sessions {
		ledgers[i] = ledger.Of(t, s)
	}
	j, failed := &judge{t: t}, false
	for i, rule := range all {
		// The peer stopped listening at a flood, so what the later rules would miss proves nothing.
		if i > 0 && all[i-1].ID == endlessTrafficID && t.Flood.Happened() {
			break
		}
		if !rule.Reaches(t.Profile) || rule.symptom && failed {
			continue
		}
		before := len(j.verdicts)
		if j.apply(rule, ledgers); j.exercised && exercised != nil {
			exercised[rule.ID]++
		}
		if len(j.verdicts) > before && (rule.Level == finding.Crash || rule.overrides) {
			break // whatever else went wrong came of it
		}
		failed = failed || rule.symptom && slices.ContainsFunc(j.verdicts[before:], fails)
	}
	return j.verdicts
}

func fails(v Verdict) bool { return v.Level.AtLeast(finding.Violation) }

// A judge applies the rules to one transcript.
type judge struct {
	t        *transcript.Transcript
	verdicts []Verdict

	rule      *Rule
	exercised bool
	// Ledger and subject are those that a clause is being checked on.
	*ledger.Ledger
	subject *ledger.Subject
}

func (j *judge) apply(rule *Rule, ledgers []*ledger.Ledger) {
	if j.rule, j.exercised, j.Ledger = rule, false, nil; rule.whole != nil {
		rule.whole(j)
		return
	}
	for _, j.Ledger = range ledgers {
		if rule.holdsIn(j.Revision) {
			j.applyClauses()
		}
	}
}

// applyClauses checks each subject that the ledger says is owed. A session shows a symptom only once.
func (j *judge) applyClauses() {
	before := len(j.verdicts)
	for _, c := range j.rule.clauses {
		if !c.scope.Reaches(j.t.Profile) {
			continue
		}
		subjects := j.Subjects(c.kind)
		for i := range subjects {
			if j.subject = &subjects[i]; c.picks(j.subject) && j.Entry(j.subject, c.terms).Status == ledger.Owed {
				c.check(j, j.subject)
			}
			if j.rule.symptom && slices.ContainsFunc(j.verdicts[before:], fails) {
				return
			}
		}
	}
}

// meets reports whether further conditions hold for the subject. They decide a level or a key, never whether to accuse.
func (j *judge) meets(needs ledger.Need) bool {
	return j.Entry(j.subject, ledger.Terms{Needs: needs}).Status == ledger.Owed
}

// broken notes that the rule had something to judge, and passes on whether that was wrong.
func (j *judge) broken(wrong bool) bool {
	j.exercised = true
	return wrong
}

// An accusation is a verdict that the rule can still add to.
type accusation struct{ v *Verdict }

// accuse reports the rule as broken at a place, once for each place.
func (j *judge) accuse(where []word, format string, args ...any) accusation {
	key, departed := keyOf(j.rule.ID, where)
	if slices.ContainsFunc(j.verdicts, func(v Verdict) bool { return v.Key == key }) {
		return accusation{&Verdict{}}
	}
	title := textsafe.Clip(fmt.Sprintf(format, args...), 160)
	j.verdicts = append(j.verdicts, Verdict{Finding: finding.Finding{
		Rule: j.rule.ID, Level: j.rule.Level, Key: key, Departures: departed, Title: title, Detail: "want: " + j.rule.Doc,
	}})
	return accusation{&j.verdicts[len(j.verdicts)-1]}
}

func (a accusation) at(moments ...moment) accusation {
	a.v.Blamed = moments
	return a
}

func (a accusation) got(text string) accusation {
	a.v.Detail = "got:  " + textsafe.Clip(text, 600) + "\n" + a.v.Detail
	return a
}

// waiting adds the stack of whatever held the case up.
func (a accusation) waiting(j *judge) { a.v.Stack = j.t.Waiting }

// softly lowers the verdict to a warning, where no MUST stands behind it.
func (a accusation) softly(should bool) accusation {
	if should {
		a.v.Level = finding.Warning
	}
	return a
}

// formerly adds the key that the finding had in earlier releases, which a baseline may still list.
func (a accusation) formerly(rule string, where []word) accusation {
	if key, _ := keyOf(rule, where); key != a.v.Key {
		a.v.FormerKeys = append(a.v.FormerKeys, key)
	}
	return a
}
