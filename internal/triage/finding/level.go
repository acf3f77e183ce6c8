package finding

import (
	"fmt"
	"slices"
	"strings"
)

// A Level says how bad a finding is.
type Level string

// The levels, worst first.
const (
	Crash     Level = "crash"
	Hang      Level = "hang"
	Recovery  Level = "recovery"
	Leak      Level = "leak"
	Violation Level = "violation"
	Warning   Level = "warning"
	Note      Level = "note"
)

// Levels returns every level, worst first.
func Levels() []Level { return []Level{Crash, Hang, Recovery, Leak, Violation, Warning, Note} }

// Rank orders levels: the worst is 0.
func (l Level) Rank() int { return slices.Index(Levels(), l) }

// AtLeast reports whether l is as bad as other, or worse.
func (l Level) AtLeast(other Level) bool { return l.Rank() <= other.Rank() }

// ParseLevel reads a level in any letter case.
func ParseLevel(s string) (Level, error) {
	l := Level(strings.ToLower(s))
	if l.Rank() < 0 {
		return "", fmt.Errorf("unknown level %q: want one of %v", s, Levels())
	}
	return l, nil
}
