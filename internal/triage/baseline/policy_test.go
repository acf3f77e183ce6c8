package baseline

import (
	"reflect"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestApply(t *testing.T) {
	useKnown(t)
	target := stdioServer("example.com/sdk@v1.2.0")
	own := func(level finding.Level, key finding.Key) finding.Finding {
		return finding.Finding{Level: level, Key: key, Owner: finding.OwnerTarget}
	}
	sdk := func(level finding.Level, key finding.Key) finding.Finding {
		return finding.Finding{Level: level, Key: key, Owner: finding.OwnerSDK}
	}
	exits := func(f finding.Finding) finding.Finding { f.Title = "the process ends: exit status"; return f }
	once := finding.Finding{Level: finding.Hang, Key: "spin mine", Excuse: finding.SeenOnce}
	const mended = "sdk v1.2.0: it looped for a while (fixed by v1.3.0)"
	for name, c := range map[string]struct {
		policy  Policy
		given   finding.Finding
		failing bool
		excuse  finding.Excuse
		cause   string
	}{
		"the user's own":       {Policy{}, own(finding.Violation, "spin mine"), true, "", ""},
		"own, though listed":   {Policy{}, own(finding.Hang, "spin old"), true, "", ""},
		"a warning":            {Policy{}, own(finding.Warning, "spin mine"), false, "", ""},
		"a lower bar":          {Policy{FailOn: finding.Warning}, own(finding.Warning, "spin mine"), true, "", ""},
		"the SDK's":            {Policy{}, sdk(finding.Hang, "spin more old"), false, finding.SDKFault, "sdk v1.2.0: it looped"},
		"the SDK's, fixed":     {Policy{}, sdk(finding.Hang, "spin mended"), false, finding.SDKFault, mended},
		"the SDK's, unlisted":  {Policy{}, sdk(finding.Hang, "spin new"), false, finding.SDKFault, "sdk v1.2.0"},
		"strict":               {Policy{Strict: true}, sdk(finding.Hang, "spin new"), true, "", "sdk v1.2.0"},
		"the SDK's crash":      {Policy{}, sdk(finding.Crash, "crash x"), true, "", "sdk v1.2.0"},
		"the SDK's tidy exit":  {Policy{}, exits(sdk(finding.Crash, "crash exit status:1")), false, finding.SDKFault, "sdk v1.2.0"},
		"the user's tidy exit": {Policy{}, exits(own(finding.Crash, "crash exit status:1")), true, "", ""},
		"the SDK's abort":      {Policy{}, exits(sdk(finding.Crash, "crash exit status:7")), true, "", "sdk v1.2.0"},
		"seen once":            {Policy{Strict: true}, once, false, finding.SeenOnce, ""},
		"accepted":             {Policy{Accepted: List{{Key: "crash x"}}}, sdk(finding.Crash, "crash x"), false, finding.Accepted, "sdk v1.2.0"},
	} {
		got := c.policy.Apply(c.given, target)
		if got.Failing != c.failing || got.Excuse != c.excuse || got.Cause != c.cause || got.Owner != c.given.Owner {
			t.Errorf("%s: failing %v, excuse %q, cause %q, owner %q", name, got.Failing, got.Excuse, got.Cause, got.Owner)
		}
		if again := c.policy.Apply(got, target); !reflect.DeepEqual(again, got) {
			t.Errorf("%s: applied twice, got %+v", name, again)
		}
	}
	if got := (Policy{}).Apply(sdk(finding.Hang, "spin"), stdioServer("@scope/sdk@1.20.0")); got.Cause != "@scope/sdk 1.20.0" {
		t.Errorf("a scoped package is called %q", got.Cause)
	}
}

func TestStale(t *testing.T) {
	stale := Policy{Accepted: List{{Key: "spin a", Covering: true}, {Key: "spin c"}}}.Stale([]finding.Finding{{Key: "spin a c"}})
	if len(stale) != 1 || stale[0].Key != "spin c" {
		t.Errorf("got %v", stale)
	}
}
