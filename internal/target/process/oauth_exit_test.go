package process

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestUndrivenClientMayDieOfAWrongSignIn(t *testing.T) {
	v := &visit{}
	v.cfg.Profile, v.job.Case = &profile.Profile{Undriven: true}, &testcase.Case{Steps: []testcase.Step{testcase.Nothing}}
	for flaw, want := range map[transcript.Flaw]exitPolicy{transcript.BadOAuth: mayFail, transcript.BadHTTP: mayGiveUp} {
		run := transcript.New(v.cfg.Profile)
		s := run.NewSession(transcript.Main, schema.Rev20251125)
		if s.Spoil(flaw); v.exitPolicy(run, s) != want {
			t.Errorf("after %s: got %v, want %v", flaw, v.exitPolicy(run, s), want)
		}
	}
}
