package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// Outcomes counts how the calls of one tool, prompt or resource went.
type Outcomes struct {
	OK int64 `json:"ok"`
	// Rejected counts the errors that were meant, and Failed the exceptions and internal errors.
	Rejected   int64 `json:"rejected"`
	Failed     int64 `json:"failed"`
	Unanswered int64 `json:"unanswered"`
}

// rank puts first a handler that never succeeded, then one that went wrong, and last one that was never called.
func (o Outcomes) rank() int {
	switch {
	case o == Outcomes{}:
		return 3
	case o.OK == 0:
		return 0
	case o.Failed+o.Unanswered > 0:
		return 1
	}
	return 2
}

// uncalled names the tools that the run did not get to.
func (t TargetResult) uncalled() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(t.ToolOutcomes)) {
		if t.ToolOutcomes[name] == (Outcomes{}) {
			names = append(names, name)
		}
	}
	return names
}

// An outcomeRow is one line of the table of a target's handlers.
type outcomeRow struct {
	Kind, Name string
	Outcomes
	CommonestError string
}

// outcomeRows lists tools, prompts and resources, each with those first that never succeeded.
func (t TargetResult) outcomeRows() (rows []outcomeRow) {
	for _, group := range []struct {
		kind   string
		byName map[string]Outcomes
	}{{"tool", t.ToolOutcomes}, {"prompt", t.PromptOutcomes}, {"resource", t.ResourceOutcomes}} {
		names := slices.Sorted(maps.Keys(group.byName))
		slices.SortStableFunc(names, func(a, b string) int { return group.byName[a].rank() - group.byName[b].rank() })
		for _, name := range names {
			rows = append(rows, outcomeRow{group.kind, name, group.byName[name], t.CommonestErrors[group.kind+" "+name]})
		}
	}
	return rows
}

// outcomeLegend explains the two columns that a reader could mix up.
const outcomeLegend = "rejected: an error on purpose; failed: an exception or an internal error"

// outcomeTable returns the outcomes as lines of text.
func (t TargetResult) outcomeTable() (header string, lines []string) {
	const longestName, longestError = 28, 44
	rows, width := t.outcomeRows(), 0
	label := func(row outcomeRow) string {
		return textsafe.Line(shorten(strings.TrimPrefix(row.Kind+" "+row.Name, "tool "), longestName))
	}
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(label(row)))
	}
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("%-*s %7d %8d %6d %10d  %s", width, label(row), row.OK, row.Rejected, row.Failed, row.Unanswered,
			shorten(row.CommonestError, longestError)))
	}
	return fmt.Sprintf("%-*s %7s %8s %6s %10s  %s", width, "", "ok", "rejected", "failed", "unanswered", "commonest error"), lines
}

// neverSucceeded returns the handlers that were called, but never with success.
func (t TargetResult) neverSucceeded() []outcomeRow {
	return slices.DeleteFunc(t.outcomeRows(), func(row outcomeRow) bool { return row.rank() != 0 })
}

// whyNot names a handler that never succeeded, with its commonest error.
func (row outcomeRow) whyNot() string {
	why := row.CommonestError
	if why == "" && row.Unanswered > 0 {
		why = "no answer"
	}
	return row.Kind + " " + row.Name + ": " + cmp.Or(shorten(why, 160), "an error without a message")
}

const neverSucceededAdvice = "Give arguments that work with --examples FILE, or files with --scratch-from FOLDER."

// allTargets adds up the targets, since the fuzz functions of one package mostly have the same handlers.
func (r *Report) allTargets() TargetResult {
	sum := TargetResult{CommonestErrors: map[string]string{}, ListErrors: map[string]string{}}
	add := func(to *map[string]Outcomes, more map[string]Outcomes) {
		for name, o := range more {
			if *to == nil {
				*to = map[string]Outcomes{}
			}
			have := (*to)[name]
			(*to)[name] = Outcomes{have.OK + o.OK, have.Rejected + o.Rejected, have.Failed + o.Failed, have.Unanswered + o.Unanswered}
		}
	}
	for _, t := range r.Targets {
		add(&sum.ToolOutcomes, t.ToolOutcomes)
		add(&sum.PromptOutcomes, t.PromptOutcomes)
		add(&sum.ResourceOutcomes, t.ResourceOutcomes)
		maps.Copy(sum.CommonestErrors, t.CommonestErrors)
		maps.Copy(sum.ListErrors, t.ListErrors)
		sum.Pass = Pass{Cases: sum.Pass.Cases + t.Pass.Cases, Played: sum.Pass.Played + t.Pass.Played}
	}
	return sum
}
