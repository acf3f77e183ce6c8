package triage_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const head = "-- case --\nformat 3\ntarget server\nrevision 2025-11-25\n-- steps --\n"

func stepsOf(c *testcase.Case) string {
	_, steps, _ := strings.Cut(string(c.Text()), "-- steps --\n")
	return steps
}

// A fake is a target that says what the text of some steps finds.
type fake func(steps string, job trial.Job) trial.Result

func (f fake) Run(_ context.Context, _ *profile.Profile, job trial.Job) (result trial.Result, _ error) {
	if len(job.Case.Steps) > 0 {
		result = f(stepsOf(job.Case), job)
	}
	result.Case, result.Revision = job.Case, job.Case.Revision
	return result, nil
}

func findsIf(when bool, f finding.Finding) trial.Result {
	if !when {
		return trial.Result{}
	}
	return trial.Result{Findings: []finding.Finding{f}}
}

func hang(words ...string) finding.Finding {
	return finding.Finding{Rule: "request-answered", Level: finding.Hang, Key: "request-answered"}.WithDepartures(words...)
}

func crashAt(line int) finding.Finding {
	return finding.Finding{Rule: "crash", Level: finding.Crash, Key: "crash f", Stack: []finding.Frame{{Func: "f", Line: line}}}
}

// examine tries each case, and works through the suspects. No time passes in its
// bubble, so no time limit of the triager has a say. It also returns what the triager said.
func examine(t *testing.T, target fake, cases ...string) (triager *triage.Triager, said string) {
	t.Helper()
	return examineOn(t, target, cases...)
}

func examineOn(t *testing.T, target trial.Runner, cases ...string) (triager *triage.Triager, said string) {
	t.Helper()
	triager = &triage.Triager{Runner: target, Say: func(format string, args ...any) { said += fmt.Sprintf(format, args...) }}
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		must(triager.Learn(t.Context(), &profile.Profile{Side: schema.Server}))
		for _, steps := range cases {
			c, err := testcase.Parse("case", []byte(head+steps))
			must(err)
			_, err = triager.Try(t.Context(), trial.Job{Case: c})
			must(err)
		}
		for waiting, _ := triager.Waiting(); waiting; waiting, _ = triager.Waiting() {
			_, err := triager.Next(t.Context(), time.Minute)
			must(err)
		}
	})
	return triager, said
}

func only(t *testing.T, triager *triage.Triager) triage.Confirmed {
	t.Helper()
	found := triager.Findings()
	if len(found) != 1 {
		t.Fatalf("got %d findings, want one: %+v", len(found), found)
	}
	return found[0]
}

func TestShrinksToTheMinimalCase(t *testing.T) {
	triager, _ := examine(t, func(steps string, _ trial.Job) trial.Result {
		first, rest, _ := strings.Cut(steps, "cancel")
		return findsIf(strings.Contains(first, " hold") && strings.Contains(first, " repeat=") && strings.Contains(rest, `"name":"calc"`) &&
			strings.Contains(rest, `"b":0`) && strings.Contains(rest, `"a":`) && strings.Contains(rest, `"op":`), hang())
	}, `raw "junk"
send resources/read enc=spaces hold repeat=40 {"uri":"test:a"}
wait for=1s
cancel id=7
send prompts/list
send tools/call split=3 {"name":"calc","arguments":{"a":917,"pad":[1,{}],"b":0,"op":"a rather long word"},"_meta":{}}
stall`)
	const want = "send ping hold repeat=2\ncancel\n" + `send tools/call {"name":"calc","arguments":{"a":1,"b":0,"op":"a"}}` + "\n"
	found := only(t, triager)
	if got := stepsOf(found.Script); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if !found.Failing || found.Reruns < 2 || found.Recurred != found.Reruns {
		t.Errorf("failing %v, recurred in %d of %d", found.Failing, found.Recurred, found.Reruns)
	}
}

// A store crashes when a call has the value that put returns. With random ids, that differs each time.
type store struct {
	randomIDs bool
	plays     int
}

func (s *store) Run(_ context.Context, _ *profile.Profile, job trial.Job) (trial.Result, error) {
	const reference = "${put result/id}"
	id, steps := "first", stepsOf(job.Case)
	if s.plays++; s.randomIDs {
		id = fmt.Sprint("id", s.plays)
	}
	sent := steps
	if strings.Contains(steps, `"name":"put"`) {
		sent = strings.ReplaceAll(steps, reference, id)
	}
	if job.Literal {
		steps = sent
	}
	result := findsIf(strings.Contains(sent, `"id":"`+id+`"`), crashAt(1))
	played, err := testcase.Parse("case", []byte(head+steps))
	result.Case, result.Revision = played, job.Case.Revision
	return result, err
}

func TestShrinkingWritesOutReferencesToValuesThatRepeat(t *testing.T) {
	const put, get = `send tools/call {"name":"put"}` + "\n", `send tools/call {"name":"get","arguments":{"id":"%s"}}` + "\n"
	referring := put + fmt.Sprintf(get, "${put result/id}")
	for randomIDs, want := range map[bool]string{false: fmt.Sprintf(get, "first"), true: referring} {
		triager, _ := examineOn(t, &store{randomIDs: randomIDs}, referring)
		if got := stepsOf(only(t, triager).Script); got != want {
			t.Errorf("with random ids %v: got\n%swant\n%s", randomIDs, got, want)
		}
	}
}

func TestOneCauseIsOneFinding(t *testing.T) {
	triager, _ := examine(t, func(steps string, _ trial.Job) trial.Result {
		return findsIf(strings.Contains(steps, "cancel"), hang(strings.Fields(steps)...))
	}, "stall\ncancel", "cancel\nlisten", "wait\ncancel\ncut", "stall\ncancel")
	if found := only(t, triager); found.Key != "request-answered cancel" {
		t.Errorf("the key is %q", found.Key)
	}
}

func TestShrinkingDoesNotSlideToAnotherCrash(t *testing.T) {
	triager, _ := examine(t, func(steps string, _ trial.Job) trial.Result {
		return findsIf(strings.Contains(steps, "cancel"), crashAt(strings.Count(steps, "cancel")))
	}, "cancel\nstall\ncancel", "cancel")
	found := triager.Findings()
	if len(found) != 2 {
		t.Fatalf("got %+v, want a finding for each line", found)
	}
	for _, f := range found {
		if got := stepsOf(f.Script); got != strings.Repeat("cancel\n", f.Stack[0].Line) {
			t.Errorf("the crash at line %d has the steps %q", f.Stack[0].Line, got)
		}
	}
}

// onRuns finds f on some of its runs, which are counted from 1.
func onRuns(f finding.Finding, when func(run int) bool) fake {
	runs := 0
	return func(string, trial.Job) trial.Result {
		runs++
		return findsIf(when(runs), f)
	}
}

func TestFlakyFindingIsCountedAndRetried(t *testing.T) {
	triager, _ := examine(t, onRuns(hang(), func(run int) bool { return run != 4 && run != 6 }), "cancel")
	found := only(t, triager)
	if found.Recurred != 2 || found.Reruns != 3 {
		t.Fatalf("recurred in %d of %d, want 2 of 3", found.Recurred, found.Reruns)
	}
	path, err := found.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	saved, err := testcase.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if result, _ := triager.Replay(t.Context(), trial.Job{Case: saved}); len(result.Findings) == 0 {
		t.Error("the saved case is given up after one miss")
	}
}

func TestSuspectThatDoesNotRecurIsListed(t *testing.T) {
	for _, sightings := range []int{1, 2} {
		triager, _ := examine(t, onRuns(hang(), func(run int) bool { return run <= sightings }), "cancel")
		if found := only(t, triager); found.Failing || found.Excuse != finding.SeenOnce {
			t.Errorf("seen %d times and never again: failing %v, excuse %q", sightings, found.Failing, found.Excuse)
		}
	}
}

func TestCrashWithAStackNeedNotRecur(t *testing.T) {
	triager, _ := examine(t, onRuns(crashAt(1), func(run int) bool { return run == 1 }), "cancel")
	if found := only(t, triager); !found.Failing || found.Recurred != 0 || found.Reruns == 0 {
		t.Errorf("failing %v, recurred in %d of %d", found.Failing, found.Recurred, found.Reruns)
	}
}

func TestUnconfirmedExitFailsUnlessItIsTidy(t *testing.T) {
	for status, fails := range map[string]bool{"0": false, "1": false, "3": true} {
		exit := finding.Finding{
			Rule: "crash", Level: finding.Crash, Key: finding.NewKey("crash", "exit", "status:"+status),
			Title: "the process ends: exit status " + status,
		}
		unrepeated, _ := examine(t, onRuns(exit, func(run int) bool { return run == 1 }), "cancel")
		unexamined, _ := examine(t, onRuns(exit, func(int) bool { return false }))
		unexamined.Submit(triage.Suspect{Case: &testcase.Case{}, Finding: exit})
		if !unexamined.ListUnexamined() {
			t.Errorf("status %s: a run that leaves it unexamined can pass", status)
		}
		for name, triager := range map[string]*triage.Triager{"unrepeated": unrepeated, "unexamined": unexamined} {
			if found := only(t, triager); found.Failing != fails || (found.Excuse == finding.SeenOnce) == fails {
				t.Errorf("status %s, %s: failing %v, excuse %q", status, name, found.Failing, found.Excuse)
			}
		}
	}
}

// On a slow machine, endless recursion is still computing when an impatient peer gives up.
func TestASpinThatEndsInACrashIsTheCrash(t *testing.T) {
	spin := finding.Finding{Rule: "spin", Level: finding.Hang, Key: "spin f"}
	for want, inTheEnd := range map[string]finding.Finding{"crash": crashAt(1), "spin": hang()} {
		triager, _ := examine(t, func(_ string, job trial.Job) trial.Result {
			if job.Patient {
				return findsIf(true, inTheEnd)
			}
			return findsIf(true, spin)
		}, "cancel")
		if found := only(t, triager); found.Rule != want || !found.Failing {
			t.Errorf("got %s, failing %v; want a failing %s", found.Rule, found.Failing, want)
		}
	}
}

func TestAnInterruptedExaminationKeepsTheCaseThatShowedTheFault(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	parse := func(steps string) *testcase.Case {
		c, err := testcase.Parse("case", []byte(head+steps))
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	triager, _ := examineOn(t, runner(func(job trial.Job) (trial.Result, error) {
		if err := ctx.Err(); err != nil {
			return trial.Result{}, err
		}
		result := findsIf(len(job.Case.Before) > 0, crashAt(1))
		if result.Case, result.Revision = job.Case, job.Case.Revision; len(result.Findings) > 0 {
			interrupt()
		}
		return result, nil
	}))
	suspect := triage.Suspect{Case: parse("send ping"), Finding: crashAt(1)}
	suspect.History.Add(parse("cancel"))
	triager.Submit(suspect)
	if _, err := triager.Next(ctx, time.Minute); err == nil || !triager.ListUnexamined() {
		t.Fatalf("got the error %v, and no suspect that is left", err)
	}
	if found := only(t, triager); !found.Failing || !found.Unexamined || len(found.Script.Before) != 1 {
		t.Errorf("failing %v, unexamined %v, with the case\n%s", found.Failing, found.Unexamined, found.Script.Text())
	}
}

type runner func(trial.Job) (trial.Result, error)

func (r runner) Run(_ context.Context, _ *profile.Profile, job trial.Job) (trial.Result, error) {
	return r(job)
}

func TestFrozenClockAccusesNobody(t *testing.T) {
	for _, forGood := range []bool{false, true} {
		triager, said := examine(t, func(_ string, job trial.Job) trial.Result {
			if job.RealClock {
				return trial.Result{}
			}
			return trial.Result{Frozen: "real I/O", ForGood: forGood, Findings: []finding.Finding{hang()}}
		}, "cancel")
		if switched := triager.Profile().RealClock != ""; len(triager.Findings()) > 0 || switched != forGood || strings.Contains(said, "real I/O") != forGood {
			t.Errorf("for good %v: switched %v, said %q, found %+v", forGood, switched, said, triager.Findings())
		}
	}
}

func TestComparisonOfRunsMustAlwaysRecur(t *testing.T) {
	differs := finding.Finding{Rule: "same-meaning", Level: finding.Violation, Key: "same-meaning enc:crlf"}
	triager, _ := examine(t, onRuns(differs, func(run int) bool { return run%2 == 1 || run == 2 }), "cancel")
	if only(t, triager).Failing {
		t.Error("a difference that comes and goes fails")
	}
	if triager, _ = examine(t, onRuns(differs, func(int) bool { return true }), "cancel"); !only(t, triager).Failing {
		t.Error("a steady difference does not fail")
	}
}

func TestComparisonOfRunsIsNotRepeatedUntilItDiffers(t *testing.T) {
	differs := finding.Finding{Rule: "same-meaning", Level: finding.Violation, Key: "same-meaning enc:crlf"}
	first := true
	triager, _ := examine(t, func(_ string, job trial.Job) trial.Result {
		defer func() { first = false }()
		result := findsIf(first || len(job.Case.Before) > 0, differs)
		for range 50 {
			result.History.Add(job.Case)
		}
		return result
	}, "cancel")
	if found := only(t, triager); found.Failing || found.Excuse != finding.SeenOnce {
		t.Errorf("a difference that takes many tries: failing %v, excuse %q", found.Failing, found.Excuse)
	}
}
