package pass

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

func TestFeatureCasesReachTheirRulesAndSpareCorrectTargets(t *testing.T) {
	var server fixture.Server
	var client fixture.Client
	for name, test := range map[string]struct {
		target  *inproc.Code
		reaches []string
	}{
		"stdio server": {
			&inproc.Code{Transport: profile.Stdio, Serve: server.ServeStdio},
			[]string{"capability-part", "missing-input-asked-again", "silent-after-cancel", "list-served", "resource-missing-empty"},
		},
		"HTTP server": {&inproc.Code{Transport: profile.HTTP, Path: "/mcp", Handler: server.HTTPHandler}, []string{"right-headers-accepted"}},
		"stdio client": {
			&inproc.Code{Transport: profile.Stdio, ConnectStdio: fixture.As[inproc.Session](client.ConnectStdio)},
			[]string{
				"elicitation-default-mode", "undeclared-mode-refused", "retry-has-inputs", "inputs-stay-in-retry", "default-dialect",
				"unknown-result-type", "missing-result-type", "cancel-sent", "fallback-any-error",
			},
		},
		"HTTP client": {
			&inproc.Code{Transport: profile.HTTP, Path: "/mcp", ConnectHTTP: fixture.As[inproc.Session](client.ConnectHTTP)},
			[]string{"param-headers-sent", "bad-annotation-dropped", "ref-not-fetched", "url-not-fetched"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			executor := &inproc.Executor{Target: test.target, T: t, Unhurried: true}
			p, _, err := trial.Learn(t.Context(), executor, &profile.Profile{Side: test.target.Side(), Transport: test.target.Transport})
			if err != nil {
				t.Fatal(err)
			}
			exercised := map[string]int64{}
			for _, c := range features(p) {
				job := trial.Job{Case: c, Quick: true}
				run, err := executor.Play(p, job)
				if err != nil {
					t.Fatal(err)
				}
				for _, f := range trial.Conclude(run, job, exercised).Findings {
					t.Errorf("%s: %s\n%s", f.Key, f.Title, c.Text())
				}
			}
			for _, rule := range test.reaches {
				if exercised[rule] == 0 {
					t.Errorf("no case gives %s anything to judge", rule)
				}
			}
		})
	}
}
