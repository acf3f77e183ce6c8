package campaign

import (
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A sighting is a finding on one target.
type sighting struct {
	triage.Confirmed
	on *entry
}

// sameCode reports whether two targets can have one fault: they are one, or use the same SDK on the same side.
func sameCode(a, b *entry) bool {
	pa, pb := a.triager.Profile(), b.triager.Profile()
	return a == b || pa.SDK != "" && pa.SDK == pb.SDK && pa.Side == pb.Side
}

// sameFault reports whether findings of two targets are one and the same. A stack shows that; without one, the key has to.
func sameFault(a *entry, f finding.Finding, b *entry, other finding.Finding) bool {
	switch {
	case f.Rule != other.Rule || f.Level != other.Level:
		return false
	case f.Level == finding.Crash && len(f.Stack) > 0 && len(other.Stack) > 0: // inlining can give one line two names
		return f.Stack[0].File == other.Stack[0].File && f.Stack[0].Line == other.Stack[0].Line
	}
	return f.Key.WithoutLine() == other.Key.WithoutLine() && f.SamePlace(other) && sameCode(a, b)
}

// elsewhere returns the finding by which another entry has the same fault, or nil.
func (c *campaign) elsewhere(e *entry, f finding.Finding) *triage.Confirmed {
	for _, other := range c.entries {
		for _, found := range other.triager.Findings() {
			if other != e && found.Excuse != finding.SeenOnce && sameFault(e, f, other, found.Finding) {
				return &found
			}
		}
	}
	return nil
}

// sameCause reports whether two different findings are symptoms of one cause.
func sameCause(a, b sighting) bool {
	if a.Level == finding.Crash || b.Level == finding.Crash {
		return false
	}
	if !sameCode(a.on, b.on) { // an SDK's client and server share the code that reads messages
		return a.Owner == finding.OwnerSDK && a.on.triager.Profile().SDK == b.on.triager.Profile().SDK && a.Key == b.Key
	}
	stuck := func(s sighting) bool { return rules.Unresponsive(s.Rule) || s.Level == finding.Leak }
	outage := func(s sighting) bool { return s.Rule == trial.StopsServing || s.Rule == "other-session" }
	sameSteps := len(a.Script.Steps) > 0 && testcase.SameSteps(a.Script.Steps, b.Script.Steps)
	switch {
	case a.Rule == "session-closed" && b.Rule == a.Rule:
		return true // it gives up a session at the first thing that goes wrong, whatever that is
	case a.Rule == b.Rule && len(a.Departures) > 0 && slices.Equal(a.Departures, b.Departures) && a.Symptom() == b.Symptom():
		return true
	case stuck(a) && stuck(b) && sameSteps:
		return true
	case a.on == b.on && outage(a) && outage(b) && a.Rule != b.Rule:
		return true // to a session that is open at the time, a server that stops serving is one that harms it
	case a.Owner != finding.OwnerSDK:
		return false
	}
	explanation := baseline.Explanation(a.Finding, a.on.triager.Profile())
	return explanation != "" && explanation == baseline.Explanation(b.Finding, b.on.triager.Profile())
}

// byCause returns one finding for each cause, the worst of its symptoms, with the others in Also and Related.
// Symptoms that the verdict treats differently stay apart. What was seen once needs no entry if another target confirmed it.
func byCause(all []sighting) (findings []finding.Finding) {
	all = slices.DeleteFunc(slices.Clone(all), func(s sighting) bool {
		confirms := func(other sighting) bool {
			return other.Excuse != finding.SeenOnce && sameFault(other.on, other.Finding, s.on, s.Finding)
		}
		return s.Excuse == finding.SeenOnce && slices.ContainsFunc(all, confirms)
	})
	slices.SortStableFunc(all, func(a, b sighting) int { return finding.Compare(a.Finding, b.Finding) })
	alike := func(a, b sighting) bool { return a.Failing == b.Failing && a.Excuse == b.Excuse && a.Owner == b.Owner }
	var faults []sighting
	for _, s := range all {
		i := slices.IndexFunc(faults, func(other sighting) bool {
			return other.on != s.on && alike(other, s) && sameFault(other.on, other.Finding, s.on, s.Finding)
		})
		if i < 0 {
			faults = append(faults, s)
			continue
		}
		faults[i].Also = append(faults[i].Also, s.Target)
		faults[i].Seconds = min(faults[i].Seconds, s.Seconds)
	}
	var causes [][]sighting
	for _, s := range faults {
		i := slices.IndexFunc(causes, func(symptoms []sighting) bool {
			return alike(symptoms[0], s) && slices.ContainsFunc(symptoms, func(other sighting) bool { return sameCause(other, s) })
		})
		if i < 0 {
			causes, findings = append(causes, []sighting{s}), append(findings, s.Finding)
			continue
		}
		causes[i], findings[i].Related = append(causes[i], s), append(findings[i].Related, s.Finding)
	}
	return findings
}
