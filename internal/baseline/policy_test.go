package baseline

import (
	"strings"
	"testing"

	"golang.org/x/mod/semver"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func useKnown(t *testing.T) {
	t.Helper()
	list, err := parse("known", []byte(`
[example.com/sdk@v1.10.0 server]
spin new  # it loops
crash new  # it panics
same-meaning enc:crlf  # it misreads CR
[example.com/sdk@v1.10.0 server http]
spin web  # it loops on HTTP
[example.com/sdk@v1.2.0 server]
spin old  # it looped`))
	if err != nil {
		t.Fatal(err)
	}
	shipped := known
	known = func() List { return list }
	t.Cleanup(func() { known = shipped })
}

func TestListedRelease(t *testing.T) {
	useKnown(t)
	for version, want := range map[string]string{
		"v1.0.0": "v1.2.0", "v1.2.0": "v1.2.0", "v1.9.0": "v1.10.0", "v1.11.0": "v1.10.0",
		"v1.2.1-0.20260101000000-abcdefabcdef": "v1.10.0",
	} {
		if got := listedRelease("example.com/sdk@" + version); got != "example.com/sdk@"+want {
			t.Errorf("%s is judged as %q, want %s", version, got, want)
		}
	}
	if got := listedRelease("example.com/sdk2@v1.2.0"); got != "" {
		t.Errorf("another module is judged as %q", got)
	}
}

func TestApply(t *testing.T) {
	useKnown(t)
	target := &profile.Profile{Side: schema.Server, Transport: profile.Stdio, SDK: "example.com/sdk@v1.10.0"}
	for name, c := range map[string]struct {
		policy  Policy
		level   finding.Level
		key     finding.Key
		failing bool
		excuse  finding.Excuse
		cause   string
	}{
		"the user's own":    {Policy{}, finding.Violation, "spin mine", true, "", ""},
		"a warning":         {Policy{}, finding.Warning, "spin mine", false, "", ""},
		"a lower bar":       {Policy{FailOn: finding.Warning}, finding.Warning, "spin mine", true, "", ""},
		"the SDK's":         {Policy{}, finding.Hang, "spin more new", false, finding.SDKFault, "sdk v1.10.0: it loops"},
		"strict":            {Policy{Strict: true}, finding.Hang, "spin new", true, "", "sdk v1.10.0: it loops"},
		"the SDK's crash":   {Policy{}, finding.Crash, "crash new", true, "", "sdk v1.10.0: it panics"},
		"its symptom":       {Policy{}, finding.Hang, "request-answered cut:close enc:crlf", false, finding.SDKFault, "sdk v1.10.0: it misreads CR"},
		"another encoding":  {Policy{}, finding.Hang, "request-answered enc:spaces", true, "", ""},
		"not a symptom":     {Policy{}, finding.Violation, "id-spaces enc:crlf", true, "", ""},
		"another release":   {Policy{}, finding.Hang, "spin old", true, "", ""},
		"another transport": {Policy{}, finding.Hang, "spin web", true, "", ""},
		"accepted":          {Policy{Accepted: List{{Key: "crash mine"}}}, finding.Crash, "crash mine", false, finding.Accepted, ""},
	} {
		got := c.policy.Apply(finding.Finding{Level: c.level, Key: c.key}, target)
		if got.Failing != c.failing || got.Excuse != c.excuse || got.Cause != c.cause {
			t.Errorf("%s: failing %v, excuse %q, cause %q", name, got.Failing, got.Excuse, got.Cause)
		}
	}
}

func TestStale(t *testing.T) {
	stale := Policy{Accepted: List{{Key: "spin a"}, {Key: "spin b"}}}.Stale([]finding.Finding{{Key: "spin a c"}})
	if len(stale) != 1 || stale[0].Key != "spin b" {
		t.Errorf("got %q", stale)
	}
}

func TestKnownFaultsHaveReleaseAndCause(t *testing.T) {
	for _, e := range known() {
		_, version, _ := strings.Cut(append(e.Section, "")[0], "@")
		if !semver.IsValid(version) || e.Comment == "" {
			t.Errorf("%q in %v lacks a release or a cause", e.Key, e.Section)
		}
	}
}
