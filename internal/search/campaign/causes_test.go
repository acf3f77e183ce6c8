package campaign

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

func TestOneCauseIsOneFinding(t *testing.T) {
	here := &entry{triager: &triage.Triager{}}
	seen := func(key string, level finding.Level, excuse finding.Excuse) sighting {
		f := finding.Finding{Rule: finding.Key(key).Rule(), Key: finding.Key(key), Level: level, Excuse: excuse}
		return sighting{triage.Confirmed{Finding: f, Script: &testcase.Case{}}, here}
	}
	outage := seen("stops-serving", finding.Recovery, "")
	for name, c := range map[string]struct {
		sightings []sighting
		want      int
	}{
		"an outage, seen from two sessions":     {[]sighting{outage, seen("other-session bystander", finding.Recovery, "")}, 1},
		"an outage and another fault":           {[]sighting{outage, seen("id-precision", finding.Warning, "")}, 2},
		"symptoms of which one is accepted":     {[]sighting{outage, seen("other-session bystander", finding.Recovery, finding.Accepted)}, 2},
		"a suspect that was confirmed":          {[]sighting{outage, seen("stops-serving", finding.Recovery, finding.SeenOnce)}, 1},
		"a suspect that nothing else confirmed": {[]sighting{outage, seen("id-precision", finding.Warning, finding.SeenOnce)}, 2},
	} {
		if got := byCause(c.sightings); len(got) != c.want {
			t.Errorf("%s: got %d findings, want %d", name, len(got), c.want)
		}
	}
}
