package baseline

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func useKnown(t *testing.T) {
	t.Helper()
	faults, err := parseKnown("known", []byte(`
[example.com/sdk@v1.10.0 server]
spin new  # it loops
crash new  # it panics
same-meaning enc:crlf  # it misreads CR
[example.com/sdk@v1.10.0 server http]
spin web  # it loops on HTTP
[example.com/sdk@v1.2.0 server]
spin old  # it looped
[example.com/sdk@v1.1.0..v1.3.0 server stdio]
spin mended  # it looped for a while
[@scope/sdk@..1.20.0]
spin early  # it looped at first
[mcp@2.0.0..]
spin late  # it loops now`))
	if err != nil {
		t.Fatal(err)
	}
	shipped := known
	known = func() []knownFault { return faults }
	t.Cleanup(func() { known = shipped })
}

func stdioServer(sdk string) *profile.Profile {
	return &profile.Profile{Side: schema.Server, Transport: profile.Stdio, SDK: sdk}
}

func TestListed(t *testing.T) {
	useKnown(t)
	for _, c := range []struct {
		sdk            string
		key            finding.Key
		exact, covered bool
	}{
		{"example.com/sdk@v1.0.0", "spin old", true, true},
		{"example.com/sdk@v1.2.1-0.20260101000000-abcdefabcdef", "spin old", false, false},
		{"example.com/sdk@v1.9.0", "spin new", true, true},
		{"example.com/sdk@v1.11.0", "spin more new", false, true},
		{"example.com/sdk@v1.10.0", "crash line:1 new", true, true},
		{"example.com/sdk@v1.10.0", "spin web", false, false},
		{"example.com/sdk@v1.10.0", "request-answered cut:close enc:crlf", false, true},
		{"example.com/sdk@v1.10.0", "id-spaces enc:crlf", false, false},
		{"example.com/sdk2@v1.10.0", "spin new", false, false},
		{"example.com/sdk@v1.0.9", "spin mended", false, false},
		{"example.com/sdk@v1.1.0", "spin mended", true, true},
		{"example.com/sdk@v1.3.0", "spin mended", false, false},
		{"example.com/sdk@unknown", "spin mended", false, false},
		{"@scope/sdk@1.9.0", "spin early", true, true},
		{"@scope/sdk@1.20.0", "spin early", false, false},
		{"mcp@2.0.0rc1", "spin late", false, false},
		{"mcp@2.0.0.post1", "spin late", true, true},
		{"", "spin late", false, false},
	} {
		if exact, covered := Listed(finding.Finding{Key: c.key}, stdioServer(c.sdk)); exact != c.exact || covered != c.covered {
			t.Errorf("%q in %s: exact %v, covered %v", c.key, c.sdk, exact, covered)
		}
	}
}

func TestUnfixed(t *testing.T) {
	useKnown(t)
	for key, want := range map[finding.Key]bool{"spin new": true, "spin old": false, "spin mended": false} {
		if got := Unfixed(finding.Finding{Key: key}, stdioServer("example.com/sdk@v1.2.0")); got != want {
			t.Errorf("%q: got %v", key, got)
		}
	}
}

func TestSectionOfKnownFaultsNamesARelease(t *testing.T) {
	for _, section := range []string{"", "[@scope/sdk server]", "[mcp@1.x..]"} {
		if _, err := parseKnown("known", []byte(section+"\nspin")); err == nil {
			t.Errorf("%q is taken", section)
		}
	}
}

func TestKnownFaultsHaveACause(t *testing.T) {
	for _, fault := range known() {
		if fault.Comment == "" {
			t.Errorf("%q in [%s] lacks a cause", fault.Key, fault.Section)
		}
	}
}

func TestAnExitIsTheSDKsIfTheSDKIsKnownToEndThatSession(t *testing.T) {
	target := &profile.Profile{Side: schema.Server, Transport: profile.Stdio, SDK: "github.com/modelcontextprotocol/go-sdk@v1.9.1"}
	for _, tt := range []struct {
		status, departure string
		want              finding.Owner
	}{
		{"0", "enc:trailing", finding.OwnerSDK},
		{"1", "junk", finding.OwnerSDK},
		{"2", "enc:trailing", finding.OwnerTarget},
		{"0", "tools/call", finding.OwnerTarget},
	} {
		exit := finding.Finding{
			Rule: "crash", Level: finding.Crash, Key: finding.NewKey("crash", "exit", "status:"+tt.status),
			Title: "the process ends: exit status " + tt.status,
		}.WithDepartures(tt.departure)
		if got := OwnedByList(exit, target).Owner; got != tt.want {
			t.Errorf("%s: got the owner %s, want %s", exit.Key, got, tt.want)
		}
	}
}
