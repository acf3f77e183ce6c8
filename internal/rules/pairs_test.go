package rules_test

import (
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
)

// A pair is a target that breaks a rule in a scenario, and one that comes close and keeps it.
type pair struct {
	rule string
	scenario
	trip, miss subject
}

func pairs() []pair {
	return slices.Concat(
		survivalPairs(),
		isolationPairs(),
		callPairs(),
		messagePairs(),
		lifecyclePairs(),
		featurePairs(),
		streamPairs(),
		sessionPairs(),
		protectionPairs(),
		deliveryPairs(),
		httpClientPairs(),
		oauthPairs(),
		modernPairs(),
		taskPairs(),
		dutyPairs(),
		handlerPairs(),
		catalogPairs(),
		effectPairs(),
	)
}

func TestEveryRuleHasAPair(t *testing.T) {
	tested := map[string]bool{rules.NeverSucceedsID: true} // by the scripts of the command
	for _, p := range pairs() {
		tested[p.rule] = true
	}
	for _, p := range recordedPairs {
		tested[p.rule] = true
	}
	for _, rule := range rules.All() {
		if !tested[rule.ID] {
			t.Errorf("%s has no target that trips it and near miss", rule.ID)
		}
	}
}

func TestPairs(t *testing.T) {
	for _, p := range pairs() {
		t.Run(p.rule, func(t *testing.T) {
			if o := p.play(t, p.trip); o.find(p.rule) == nil {
				t.Errorf("the fault is missed:\n%v", o)
			}
			switch o := p.play(t, p.miss); {
			case o.find(p.rule) != nil || o.fails():
				t.Errorf("the near miss is accused:\n%v", o)
			case o.exercised[p.rule] == 0 && !o.flooded:
				t.Errorf("the near miss gave the rule nothing to judge:\n%v", o)
			}
		})
	}
}
