package trial_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestOnlyComparableRunsGetAReference(t *testing.T) {
	for name, test := range map[string]struct {
		steps, trait, params string
		spoiled, want        bool
	}{
		"re-encoded":       {steps: "send ping enc=spaces", trait: "enc:spaces", want: true},
		"unlike names":     {steps: "send ping enc=reversed", trait: "enc:reversed", params: `{"x":{"a":1,"b":2}}`, want: true},
		"alike names":      {steps: "send ping enc=reversed", trait: "enc:reversed", params: `{"x":{"a":1,"A":2}}`},
		"plain":            {steps: "send ping"},
		"never played":     {steps: "reply roots/list enc=spaces"},
		"spoiled":          {steps: "send ping enc=spaces", trait: "enc:spaces", spoiled: true},
		"held":             {steps: "send ping enc=spaces hold", trait: "enc:spaces"},
		"handshake first":  {steps: "handshake\nreply roots/list enc=spaces", trait: "enc:spaces", want: true},
		"handshake second": {steps: "reply roots/list enc=spaces\nhandshake", trait: "enc:spaces"},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := testcase.Parse(name, []byte("-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n"+test.steps+"\n"))
			if err != nil {
				t.Fatal(err)
			}
			run := &peer.Run{Case: c, Transcript: transcript.New(&profile.Profile{Side: schema.Server, Transport: profile.Stdio})}
			run.AddTrait(test.trait)
			s := run.NewSession(transcript.Main, c.Revision)
			if test.spoiled {
				s.Spoil(transcript.BadFraming)
			} else if test.params != "" {
				s.Record(transcript.Peer, `{"jsonrpc":"2.0","id":1,"method":"ping","params":`+test.params+"}", nil)
			}
			got := false
			trial.AddReferences(run, func(*testcase.Case) *peer.Run {
				got = true
				return nil
			})
			if got != test.want {
				t.Errorf("played a reference: %v, want %v", got, test.want)
			}
		})
	}
}
