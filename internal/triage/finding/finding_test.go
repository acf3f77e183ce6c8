package finding

import (
	"slices"
	"testing"
)

func TestNewKeyFitsOneLineOfABaseline(t *testing.T) {
	if got, want := NewKey("rule", "z", "", "a b\n#é", "z"), Key("rule a_b___ z"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCovers(t *testing.T) {
	for other, want := range map[Key]bool{"hang a": true, "hang a b": true, "hang": false, "hang ab": false, "leak a hang": false} {
		if got := Key("hang a").Covers(other); got != want {
			t.Errorf("%q: got %v", other, got)
		}
	}
}

func TestTwoPanicsInOneFunctionAreTwoCauses(t *testing.T) {
	at := func(line int) Finding {
		return Finding{Level: Crash, Key: "crash f", Stack: []Frame{{Func: "f", Line: line}}}
	}
	if first := at(1); !first.SameCause(at(1)) || first.SameCause(at(2)) {
		t.Error("the line does not decide")
	}
}

func TestCompare(t *testing.T) {
	want := []Finding{
		{Failing: true, Level: Hang, Key: "z"}, {Failing: true, Level: Hang, Key: "a b"},
		{Failing: true, Level: Violation}, {Level: Crash}, {Level: Note},
	}
	for i, f := range want {
		if slices.ContainsFunc(want[i+1:], func(later Finding) bool { return Compare(f, later) >= 0 || Compare(later, f) <= 0 }) {
			t.Errorf("%+v does not come before all that follow", f)
		}
	}
}

func TestParseLevel(t *testing.T) {
	if l, err := ParseLevel("Leak"); err != nil || !l.AtLeast(Violation) || l.AtLeast(Hang) {
		t.Errorf("got %q, error %v", l, err)
	}
	if _, err := ParseLevel("fatal"); err == nil {
		t.Error("an unknown level is taken")
	}
}
