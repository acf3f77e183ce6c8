package search

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

var server = &profile.Profile{
	Side: schema.Server, Revisions: schema.Revisions(),
	Catalog: profile.Catalog{Tools: []*profile.Tool{{Name: "nap", Takes: time.Second}, {Name: "echo", Takes: time.Millisecond}}},
}

// cases returns what a worker plays on a target that gives a new kind of response at each turn that news picks.
func cases(seed uint64, worker int, news func(turn int) bool) (texts []string) {
	pl := newPlan(seed, worker, Options{Workers: 2, Process: true}, nil, server)
	for turn := range 600 {
		job, _ := pl.next()
		c := job.Case
		if texts = append(texts, string(c.Text())); news(turn) {
			pl.learn(c, trial.Result{Kinds: []string{strconv.Itoa(turn)}})
		}
	}
	return texts
}

func same(a, b []string) (n int) {
	for i := range a {
		if a[i] == b[i] {
			n++
		}
	}
	return n
}

func TestSeedAndAnswersDecideTheCases(t *testing.T) {
	often := func(turn int) bool { return turn%3 == 0 && turn < 300 }
	first := cases(1, 0, often)
	if !slices.Equal(first, cases(1, 0, often)) {
		t.Error("one seed gives two runs")
	}
	if n := max(same(first, cases(2, 0, often)), same(first, cases(1, 1, often))); n > 5 {
		t.Errorf("%d cases are those of another seed or worker", n)
	}
	if n := same(first, cases(1, 0, func(int) bool { return false })); n > 300 {
		t.Errorf("%d cases are the same with no guidance", n)
	}
	if n := same(first, cases(1, 0, func(turn int) bool { return often(turn) || turn == 301 })); n < 400 { // 302 come before it
		t.Errorf("one more kind of response leaves only %d cases alone", n)
	}
}

func TestEachSeedIsPlayedOnce(t *testing.T) {
	seeds := make([]*testcase.Case, 7)
	for i := range seeds {
		seeds[i] = &testcase.Case{Target: schema.Server}
	}
	played := map[*testcase.Case]int{}
	for worker := range 3 {
		for pl := newPlan(1, worker, Options{Workers: 3, Process: true}, seeds, server); pl.turn < 200; {
			job, _ := pl.next()
			played[job.Case]++
		}
	}
	for i, c := range seeds {
		if played[c] != 1 {
			t.Errorf("seed %d is played %d times", i, played[c])
		}
	}
}

func TestReusingCasesAvoidSlowTools(t *testing.T) {
	pl := newPlan(1, 0, Options{Workers: 1, Process: true}, nil, server)
	pl.next()
	job, _ := pl.next()
	for tool, want := range map[string]bool{"nap": true, "echo": false} {
		step := testcase.Step{Method: "tools/call", Form: testcase.JSON, Data: `{"name":"` + tool + `"}`}
		if !job.Reuse || job.Avoid(step) != want {
			t.Errorf("%s: reuse %v, avoided %v", tool, job.Reuse, !want)
		}
	}
}

func TestARunningStdioServerIsSparedRequestsThatItMayDrop(t *testing.T) {
	for _, tt := range []struct {
		via    profile.Transport
		params string
		want   bool
	}{
		{profile.Stdio, `{"name":"echo","_meta":null}`, true},
		{profile.Stdio, `{"name":"echo","arguments":{"_meta":null}}`, false},
		{profile.HTTP, `{"name":"echo","_meta":null}`, false},
	} {
		p := server.Clone()
		p.Transport = tt.via
		unwanted := newPlan(1, 0, Options{Workers: 1, Process: true}, nil, p).unwanted()
		if got := unwanted(testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: tt.params}); got != tt.want {
			t.Errorf("%s over %s: left out %v", tt.params, tt.via, got)
		}
	}
}
