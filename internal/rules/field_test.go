package rules_test

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// These are behaviours of real implementations, which fuzzing has to tell apart with no case written for them.

// searchLimit is several times what any of the faults takes to find.
const searchLimit = 20_000

// findsByFuzzing fails unless a finding turns up whose key covers want, at the level, in a case that uses the verbs.
func findsByFuzzing(t *testing.T, s subject, via profile.Transport, level finding.Level, want finding.Key, verbs ...testcase.Verb) {
	t.Helper()
	n := 0
	for o := range newBench(t, s, via).fuzz(t, searchLimit, trial.Job{Quick: true}) {
		n++
		lacksVerb := slices.ContainsFunc(verbs, func(v testcase.Verb) bool { return !o.Case.Uses(v) })
		if f := o.find(want.Rule()); f != nil && want.Covers(f.Key) && f.Level == level && !lacksVerb {
			t.Logf("found by case %d", n)
			return
		}
		if o.fails() && !level.AtLeast(finding.Violation) {
			t.Fatalf("want nothing worse than a %s, got:\n%v", level, o)
		}
	}
	t.Errorf("%d cases gave no %s with the key %q", n, level, want)
}

// passesFuzzing fuzzes until a behaviour has shown in a few cases, which must have no findings.
func passesFuzzing(t *testing.T, s subject, shows func(dialogue string) bool) {
	t.Helper()
	const enough = 2
	seen := 0
	for o := range newBench(t, s, streamable).fuzz(t, searchLimit, trial.Job{Quick: true, Trace: true}) {
		shown := shows(lines(o.Dialogue))
		if o.fails() || shown && len(o.Findings) > 0 {
			t.Fatal(o)
		}
		if shown {
			if seen++; seen == enough {
				return
			}
		}
	}
	t.Errorf("the behaviour showed in %d cases, want %d", seen, enough)
}

func TestErrorAfterHeadersWereFlushed(t *testing.T) {
	const tools = `{"tools":[{"name":"summarize","annotations":{"readOnlyHint":true},"inputSchema":` +
		`{"type":"object","properties":{"delayMs":{"type":"integer","minimum":0,"maximum":60000}},"required":["delayMs"]}}]}`
	s := returns("tools/list", tools)
	s.Revisions, s.FlushAfter = []schema.Revision{rev20260728}, 250*time.Millisecond
	s.Methods["tools/call"] = func(r *request) (string, error) {
		delay, _ := strconv.Atoi(r.Params.Get("arguments", "delayMs").Source())
		if err := r.Sleep(time.Duration(min(delay, 60000)) * time.Millisecond); err != nil {
			return "", err
		}
		if r.Params.Get("_meta", "io.modelcontextprotocol/clientCapabilities", "sampling") == nil {
			return "", fixture.MissingSampling
		}
		return fixture.Text("a summary"), nil
	}
	findsByFuzzing(t, s, streamable, finding.Violation, "capability-error status")
}

func TestDeleteEndsTheStreamOfACall(t *testing.T) {
	passesFuzzing(t, server{}, func(dialogue string) bool {
		// A POST that ends before any further message was in flight at the DELETE.
		_, rest, deleted := strings.Cut(dialogue, "peer   DELETE")
		rest, _, _ = strings.Cut(rest, `"method"`)
		return deleted && strings.Contains(rest, "target ends POST")
	})
}

func TestDeleteLeavesAJSONReplyOpen(t *testing.T) {
	findsByFuzzing(t, waitsForResponse(), streamable, finding.Hang, "exchange-hang session-ended")
}

func TestCallWaitsOutItsTimeoutAfterItsStreamEnds(t *testing.T) {
	findsByFuzzing(t, client{WaitOutTimeout: true}, streamable, finding.Warning, "call-waits ended")
}

func TestCallWithoutTimeoutWaitsAfterItsStreamEnds(t *testing.T) {
	c := calls(func(ctx context.Context, call func(context.Context) (string, error)) (string, error) {
		return call(context.WithoutCancel(ctx))
	})
	c.WaitOutTimeout = true
	findsByFuzzing(t, c, streamable, finding.Hang, "call-hang call", testcase.Cut)
}

func TestGetBeforeAnySessionGets400(t *testing.T) {
	findsByFuzzing(t, refuses(http.StatusBadRequest, lacksSession("GET")), streamable, finding.Warning, "get-without-session")
}

func TestWildcardAcceptGets406(t *testing.T) {
	literal := refuses(http.StatusNotAcceptable, func(r *http.Request) bool { return !strings.Contains(r.Header.Get("Accept"), "text/event-stream") })
	findsByFuzzing(t, literal, streamable, finding.Warning, "wildcard-accept")
}

func TestForeignHostGets421(t *testing.T) {
	strict := refuses(http.StatusMisdirectedRequest, func(r *http.Request) bool { return !strings.HasPrefix(r.Host, "127.0.0.1") })
	passesFuzzing(t, strict, func(dialogue string) bool { return strings.Contains(dialogue, "HTTP 421") })
}

func TestAcceptedBodiesAreNeverClosed(t *testing.T) {
	findsByFuzzing(t, keepsAcceptedBodies(), legacy, finding.Leak, "body-leak POST:2xx")
}
