package triage

import (
	"context"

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

// UseControl names the SDK of the learned target, and gives the triager a control on it. It must be called before any examination.
func (d *Triager) UseControl(sdk string, c Control) {
	p := d.Profile().Clone()
	p.SDK, d.Control = sdk, c
	d.profile.Store(p)
}

// blame sets the owner of a finding. It returns an error only if the context has ended.
func (x *examination) blame(found *Confirmed) error {
	sdk, err := x.isSDKs(*found)
	if found.Owner = finding.OwnerTarget; sdk {
		found.Owner = finding.OwnerSDK
	}
	return err
}

func (x *examination) isSDKs(found Confirmed) (bool, error) {
	p := x.Profile()
	if rule := rules.ByID(found.Rule); p.SDK == "" || rule != nil && rule.Own {
		return false, nil
	}
	// The list records the same experiment, made on programs that use features which a control lacks.
	recorded, resembles := baseline.Listed(found.Finding, p)
	if recorded {
		return true, nil
	}
	if x.Control == nil || !x.Thorough && !x.mayFail(found.Finding) {
		return resembles, nil
	}
	shows, err := x.Control.Shows(x.ctx, p, withMargin(found.Script), found.Finding)
	if x.ctx.Err() != nil {
		return false, x.ctx.Err()
	}
	if err != nil {
		x.noControl.Do(func() {
			x.Say("no control runs on %s, so only its listed faults are told from the target's: %s",
				textsafe.Line(p.SDK), textsafe.Line(textsafe.Clip(err.Error(), 400)))
		})
		return resembles, nil
	}
	return shows, nil
}
