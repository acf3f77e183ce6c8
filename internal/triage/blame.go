package triage

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A Control is a minimal, correct program on the same release of the SDK as the target.
type Control interface {
	// Shows plays a case on the control, and reports whether the fault of f shows there.
	// An error means that no experiment could be made.
	Shows(ctx context.Context, target *profile.Profile, c *testcase.Case, f finding.Finding) (bool, error)
}

// UseControl records which SDK the learned target uses, and gives the triager a control built on that SDK.
// It must be called before any suspect is examined.
func (d *Triager) UseControl(sdk string, c Control) {
	p := d.Profile().Clone()
	p.SDK, d.Control = sdk, c
	d.profile.Store(p)
}

// blame sets the owner of a finding. It returns an error only if the context has ended.
func (x *examination) blame(found *Confirmed) error {
	sdk, tested, err := x.isSDKs(*found)
	found.Owner, found.ClearedSDK = finding.OwnerTarget, ""
	if sdk {
		found.Owner = finding.OwnerSDK
	} else if tested {
		found.ClearedSDK = x.Profile().SDK
	}
	return err
}

// isSDKs reports whether a fault is the SDK's, and whether an experiment says so.
func (x *examination) isSDKs(found Confirmed) (sdk, tested bool, err error) {
	p := x.Profile()
	if rule := rules.ByID(found.Rule); p.SDK == "" || rule != nil && rule.Own {
		return false, false, nil
	}
	// The list records the same experiment, made on programs that use features which a control lacks.
	recorded, resembles := baseline.Listed(found.Finding, p)
	if recorded {
		return true, true, nil
	}
	if x.Control == nil || !x.Thorough && !x.mayFail(found.Finding) {
		return resembles, false, nil
	}
	shows, err := x.Control.Shows(x.ctx, p, withMargin(found.Script), found.Finding)
	if x.ctx.Err() != nil {
		return false, false, x.ctx.Err()
	}
	if err != nil {
		x.noControl.Do(func() {
			x.Say("cannot test the SDK %s alone, so a fault counts as yours unless it is a known one of the SDK: %s",
				textsafe.Line(p.SDK), textsafe.Line(textsafe.Clip(strings.TrimSpace(err.Error()), 400)))
		})
		return resembles, false, nil
	}
	return shows, shows || !beyondControls(found), nil
}

// beyondControls reports whether a finding rests on signing in or on tasks. No control has those, so it cannot clear the SDK.
func beyondControls(found Confirmed) bool {
	usesFeature := func(s testcase.Step) bool {
		return s.IsOAuth() || s.Has(testcase.Task, testcase.AsTask, testcase.Token)
	}
	return rules.AboutSignInOrTasks(found.Rule) || slices.ContainsFunc(found.Script.Steps, usesFeature)
}
