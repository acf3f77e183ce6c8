package process

import (
	"slices"
	"strings"
	"testing"
)

func TestALongStackKeepsTheHeadOfItsError(t *testing.T) {
	stack := slices.Repeat([]string{"    at f (a.js:1:1)"}, 30)
	log := slices.Concat([]string{"Error: an old one", "TypeError: the cause"}, stack)
	if got := tailWithErrorHead(log); !strings.HasPrefix(got, "TypeError: the cause\n…\n") || strings.Count(got, "\n") != tailLines+1 {
		t.Errorf("got:\n%s", got)
	}
	if got := tailWithErrorHead(append(log, "KeyError: a later one")); strings.Contains(got, "the cause") {
		t.Errorf("an earlier error is shown:\n%s", got)
	}
}
