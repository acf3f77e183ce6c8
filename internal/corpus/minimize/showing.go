package minimize

import (
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A showing is the features that were reached, and the causes that were found.
type showing struct{ reached, found measure.Set }

func (s showing) len() int { return s.reached.Len() + s.found.Len() }

func (s showing) within(other showing) showing {
	return showing{s.reached.Within(other.reached), s.found.Within(other.found)}
}

func (s showing) without(other showing) showing {
	return showing{s.reached.Without(other.reached), s.found.Without(other.found)}
}

func (s *showing) include(other showing) {
	s.reached.Include(other.reached)
	s.found.Include(other.found)
}

// A cause is a finding of one target, by the shortest key that it was seen with.
type cause struct {
	target *measure.Learned
	finding.Finding
}

type causes []cause

// causesOf folds the findings whose keys differ only by departures that have no part in them.
func causesOf(plays []measure.Play, outcomes []measure.Outcome) (folded causes) {
	var all causes
	for i, o := range outcomes {
		for _, f := range o.Findings {
			all = append(all, cause{plays[i].On, f})
		}
	}
	slices.SortStableFunc(all, func(a, b cause) int { return strings.Count(string(a.Key), " ") - strings.Count(string(b.Key), " ") })
	for _, c := range all {
		if folded.match(c.target, []finding.Finding{c.Finding}).Len() == 0 {
			folded = append(folded, c)
		}
	}
	return folded
}

// match returns the causes that findings show. Dropping a step may have shortened a key.
func (cs causes) match(t *measure.Learned, findings []finding.Finding) (found measure.Set) {
	for _, f := range findings {
		for i, c := range cs {
			if c.target == t && (c.SameCause(f) || f.SameCause(c.Finding)) {
				found.Add(i)
			}
		}
	}
	return found
}
