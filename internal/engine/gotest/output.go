package gotest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// report prints every finding, and reports whether one of them fails the test.
func (s *session) report() bool {
	s.f.Helper()
	failures := s.failures()
	for _, text := range failures {
		s.f.Error(text)
	}
	if len(failures) > 0 {
		return true
	}
	excused := map[finding.Excuse]int{}
	for _, c := range s.triager.Findings() {
		if excused[c.Excuse]++; c.Excuse == "" {
			s.say("%s: %s [%s]", c.Level, textsafe.Line(c.Title), c.Key)
		} else if c.Excuse == finding.SeenOnce {
			s.say("seen once, and not confirmed: %s [%s]", textsafe.Line(c.Title), c.Key)
		} else {
			s.f.Logf("%s: %s [%s] %s", c.Level, textsafe.Line(c.Title), c.Key, console.Excuse(c.Finding))
		}
	}
	if n := excused[finding.SDKFault]; n > 0 {
		s.say("found %s of the SDK %s, which fail only with fuzz.Strict; -v lists them", console.Count(n, "fault"), s.triager.Profile().SDK)
	}
	if n := excused[finding.Accepted]; n > 0 {
		s.say("found %s, listed in %s", console.Count(n, "accepted finding"), s.settings.Baseline)
	}
	return false
}

// failures returns the text of each failing finding. While fuzzing, it saves their cases.
func (s *session) failures() (texts []string) {
	for _, c := range s.triager.Findings() {
		if !c.Failing {
			continue
		}
		f := c.Finding
		f.Replay = textsafe.Command("go", "test", "-run", "^"+s.f.Name()+"$")
		for key, path := range s.origins {
			if f.Key.Covers(finding.Key(key)) && (f.Case == "" || path < f.Case) {
				f.Case = path
			}
		}
		var err error
		if f.Case == "" && s.fuzzing {
			f.Case, err = c.Save(filepath.Join(DataDir, s.f.Name()))
		}
		var b strings.Builder
		b.WriteString("\n")
		console.PrintFinding(&b, f, false)
		if err != nil {
			b.WriteString(err.Error() + "\n")
		}
		if f.Case == "" || err != nil {
			b.WriteString("The case:\n" + string(c.Script.Text()))
		}
		texts = append(texts, b.String()+"To accept this finding, add its key to "+s.settings.Baseline)
	}
	return texts
}

// show prints all of one case.
func (s *session) show(t *testing.T, result trial.Result, path string) {
	var b strings.Builder
	console.PrintDialogue(&b, result.Dialogue, false)
	for _, f := range result.Findings {
		f = s.triager.Policy.Apply(baseline.OwnedByList(f, s.triager.Profile()), s.triager.Profile())
		f.Case = path
		if console.PrintFinding(&b, f, false); f.Failing {
			t.Fail()
		}
	}
	t.Log("\n" + b.String())
}
