package fuzz

import (
	"errors"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

func TestCheckSeesEachCallAfterTheEarlierOnes(t *testing.T) {
	target := StdioServer(fixture.Server{}.ServeStdio, Check(func(call Call) error {
		if n := len(call.Earlier); n > 0 && !call.Failed && string(call.Earlier[n-1].Result) == string(call.Result) {
			return errors.New("the same answer twice")
		}
		return nil
	}))
	executor := &inproc.Executor{Target: &target.code, T: t, Unhurried: true}
	p, _, err := trial.Learn(t.Context(), executor, target.settings.Profile)
	if err != nil {
		t.Fatal(err)
	}
	for second, want := range map[string]string{"a": "echo does not pass your check: the same answer twice", "b": ""} {
		const call = `send tools/call {"name":"echo","arguments":{"text":"a"}}` + "\n"
		text := "-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n" + call + strings.Replace(call, `"a"`, `"`+second+`"`, 1)
		c, err := testcase.Parse("case", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		result, err := executor.Run(t.Context(), p, trial.Job{Case: c})
		got := ""
		for _, f := range result.Findings {
			got += f.Title
		}
		if err != nil || got != want {
			t.Errorf("a and then %s: got %q, %v; want %q", second, got, err, want)
		}
	}
}
