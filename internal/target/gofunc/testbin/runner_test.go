package testbin

import (
	"context"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// FuzzChild is the child of the tests below. Its server exits at prompts/list, if its settings say so.
func FuzzChild(f *testing.F) {
	if !IsChild() {
		f.Skip("only a Runner starts this")
	}
	serve := func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		var settings struct{ Fragile bool }
		inproc.FillSettings(ctx, &settings)
		server := fixture.Server{}
		if settings.Fragile {
			server.Methods = fixture.Methods{"prompts/list": func(*fixture.Request) (string, error) { os.Exit(3); return "", nil }}
		}
		return server.ServeStdio(ctx, in, out)
	}
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, _ []byte) {
		executor := &inproc.Executor{Target: &inproc.Code{Transport: profile.Stdio, Serve: serve}, T: t}
		if err := Serve(executor, Settings{Profile: &profile.Profile{}}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestADeathCostsOneProcessAndKeepsWhatWasPlayed(t *testing.T) {
	r := &Runner{Binary: os.Args[0], Func: "FuzzChild"}
	defer r.Close()
	p, _, err := trial.Learn(t.Context(), r, &profile.Profile{Side: schema.Server, Transport: profile.Stdio})
	if err != nil || !p.HasSettings {
		t.Fatalf("learned %+v, %v; want a target with settings", p, err)
	}
	var outcomes []string
	for _, decision := range []string{"\x00", "\x01"} { // go-fuzz-headers reads an even byte as true
		c := &testcase.Case{Target: schema.Server, Revision: schema.Rev20251125, Settings: testcase.Settings{Form: testcase.Valid, Data: decision}}
		c.Steps = []testcase.Step{{Verb: testcase.Send, Method: "prompts/list"}}
		result, err := r.Run(t.Context(), p, trial.Job{Case: c})
		if err != nil {
			t.Fatal(err)
		}
		outcomes = append(outcomes, result.Case.Settings.String())
		for _, f := range result.Findings {
			outcomes = append(outcomes, string(f.Key))
		}
	}
	if want := []string{`{"Fragile":true}`, "crash exit prompts/list status:3", ""}; !slices.Equal(outcomes, want) {
		t.Errorf("got %q, want %q", outcomes, want)
	}
}
