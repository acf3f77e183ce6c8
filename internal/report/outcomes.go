package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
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

// rank puts a handler that never succeeded first, and one that was never called last.
func (o Outcomes) rank() int {
	switch {
	case o == Outcomes{}:
		return 2
	case o.OK > 0:
		return 1
	}
	return 0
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

// OutcomeTable returns the outcomes as lines of text, with at most so many rows.
func (t TargetResult) OutcomeTable(most int) []string {
	const longestName = 36
	rows, width := t.outcomeRows(), 0
	if len(rows) == 0 {
		return nil
	}
	label := func(row outcomeRow) string {
		return textsafe.Line(textsafe.Clip(strings.TrimPrefix(row.Kind+" "+row.Name, "tool "), longestName))
	}
	for _, row := range rows {
		width = max(width, utf8.RuneCountInString(label(row)))
	}
	lines := []string{fmt.Sprintf("%-*s %8s %8s %6s %10s  %s", width, "", "ok", "rejected", "failed", "unanswered", "commonest error")}
	for _, row := range rows[:min(len(rows), most)] {
		line := fmt.Sprintf("%-*s %8d %8d %6d %10d  %s", width, label(row), row.OK, row.Rejected, row.Failed, row.Unanswered,
			textsafe.Line(textsafe.Clip(strings.Join(strings.Fields(row.CommonestError), " "), 60)))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	if len(rows) > most {
		lines = append(lines, fmt.Sprintf("and %d more, in report.html", len(rows)-most))
	}
	return lines
}

// neverSucceeded names the handlers of which no call succeeded, each with its commonest error.
func (t TargetResult) neverSucceeded() (lines []string) {
	for _, row := range t.outcomeRows() {
		if row.OK > 0 || row.Outcomes == (Outcomes{}) {
			continue
		}
		why := row.CommonestError
		if why == "" && row.Unanswered > 0 {
			why = "no answer"
		}
		lines = append(lines, row.Kind+" "+row.Name+": "+cmp.Or(textsafe.Clip(strings.Join(strings.Fields(why), " "), maxTitleBytes), "an error without a message"))
	}
	return lines
}

const neverSucceededAdvice = "Only their checks of arguments were tested. Give values that work with --examples FILE, or files " +
	"with --scratch-from FOLDER. With --require-success, such a tool fails the run."

// outcomeSections are the parts of the summary about handlers. The fuzz functions of one package mostly have the same, and are added up.
func (r *Report) outcomeSections() (table, never []string) {
	const mostRows = 20
	sum := TargetResult{CommonestErrors: map[string]string{}}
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
	}
	if never = sum.neverSucceeded(); len(never) > mostRows {
		never = append(never[:mostRows], fmt.Sprintf("and %d more", len(never)-mostRows))
	}
	if len(never) > 0 {
		never = append(never, strings.SplitAfter(neverSucceededAdvice, ". ")...)
	}
	if names := sum.uncalled(); len(names) > 0 {
		never = append(never, console.Count(len(names), "tool")+" got no call: "+textsafe.Clip(strings.Join(names, ", "), maxTitleBytes))
	}
	return sum.OutcomeTable(mostRows), never
}
