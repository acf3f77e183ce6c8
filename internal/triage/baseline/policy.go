package baseline

import (
	"cmp"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Policy decides which of a target's findings fail a run.
type Policy struct {
	// Accepted are the entries of the user's baseline that apply to the target.
	Accepted List
	// Strict makes the SDK's faults fail too.
	Strict bool
	// FailOn is the mildest level that fails; the default is violation.
	FailOn finding.Level
}

// Apply decides whether f fails the run, and sets Failing, Excuse, Cause and FixedBy.
// The caller must have set Owner, and the excuse SeenOnce if that applies.
func (p Policy) Apply(f finding.Finding, target *profile.Profile) finding.Finding {
	f.Cause, f.FixedBy = "", ""
	if f.Owner == finding.OwnerSDK {
		f.Cause, f.FixedBy = cause(f, target)
	}
	switch {
	case p.Accepted.Excuses(f):
		f.Excuse = finding.Accepted
	case f.Excuse == finding.SeenOnce:
	case f.Owner == finding.OwnerSDK && (f.Level != finding.Crash || f.TidyExit()) && !p.Strict:
		f.Excuse = finding.SDKFault
	default:
		f.Excuse = ""
	}
	f.Failing = f.Excuse == "" && f.Level.AtLeast(cmp.Or(p.FailOn, finding.Violation))
	return f
}

// Stale returns the accepted entries that excuse none of the findings.
func (p Policy) Stale(findings []finding.Finding) List {
	return slices.DeleteFunc(slices.Clone(p.Accepted), func(e Entry) bool { return slices.ContainsFunc(findings, e.Excuses) })
}
