package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// One oversized frame must not bury the page; its case file has the rest.
const (
	maxLineBytes  = 2000
	maxBlockBytes = 20000
)

// A page is what page.html shows.
type page struct {
	*Report
	Style   template.CSS
	Verdict string
	Passed  bool
	Groups  []group
}

func (r *Report) html() ([]byte, error) {
	// html/template stops markup; line and lines stop what would hide or reorder text.
	t, err := template.New("page").Funcs(template.FuncMap{
		"line":       func(v any) string { return textsafe.Line(textsafe.Clip(fmt.Sprint(v), maxLineBytes)) },
		"lines":      func(s string) string { return textsafe.Block(textsafe.Clip(s, maxBlockBytes)) },
		"number":     console.Number[int64],
		"count":      console.Count[int],
		"note":       console.Note,
		"whose":      console.Whose,
		"upgrade":    console.Upgrade,
		"rule":       console.Rule,
		"source":     console.Source,
		"detail":     console.Detail,
		"accept":     console.HowToAccept,
		"shorten":    console.Shorten,
		"unit":       console.CoverageUnit,
		"place":      console.Place,
		"oneLine":    func(s string) string { return shorten(s, 200) },
		"legend":     func() string { return outcomeLegend },
		"gaps":       TargetResult.gaps,
		"outcomes":   TargetResult.outcomeRows,
		"never":      TargetResult.neverSucceeded,
		"advice":     func() string { return neverSucceededAdvice },
		"recurrence": console.Recurrence,
		"join":       strings.Join,
		"duration":   duration,
		"isLink":     isLink,
		"chart":      newChart,
		"runs":       runs,
		"methods":    func(t TargetResult) usage { return newUsage("Methods", t.Methods, nil) },
		"tools":      func(t TargetResult) usage { return newUsage("Tools", t.Tools, t.SkippedTools) },
		"rules":      r.rulesExercised,
		"hits":       r.hits,
	}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	p := page{Report: r, Style: template.CSS(pageCSS), Groups: r.groups()}
	p.Verdict, p.Passed = r.verdict()
	var b bytes.Buffer
	err = t.Execute(&b, p)
	return b.Bytes(), err
}

// A run is a stretch of a stack that is all the user's, or all the libraries'.
type run struct {
	Library, Open bool
	Frames        []finding.Frame
}

func runs(stack []finding.Frame) []run {
	var runs []run
	for i, f := range stack {
		if i == 0 || stack[i-1].Library != f.Library {
			// The top of the stack is where it went wrong, whoever wrote it.
			runs = append(runs, run{Library: f.Library, Open: i == 0})
		}
		last := &runs[len(runs)-1]
		last.Frames = append(last.Frames, f)
	}
	return runs
}

// A usage sorts the methods or the tools of a target by whether they were exercised.
type usage struct {
	Heading         string
	Total           int
	Used            map[string]int64
	Unused, Skipped []string
}

func newUsage(heading string, counts map[string]int64, skipped []string) usage {
	u := usage{Heading: heading, Used: map[string]int64{}}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if n := counts[name]; n > 0 {
			u.Used[name] = n
		} else if !slices.Contains(skipped, name) {
			u.Unused = append(u.Unused, name)
		}
	}
	u.Skipped = slices.DeleteFunc(slices.Sorted(slices.Values(skipped)), func(name string) bool { return counts[name] > 0 })
	u.Total = len(u.Used) + len(u.Unused) + len(u.Skipped)
	return u
}

func (r *Report) rulesExercised(exercised bool) []Rule {
	return slices.DeleteFunc(slices.Clone(r.Rules), func(rule Rule) bool {
		return (rule.Exercised > 0 || r.hits(rule.ID) > 0) != exercised
	})
}

// hits counts the findings of a rule.
func (r *Report) hits(rule string) int {
	n := 0
	for _, f := range r.Findings {
		for _, symptom := range f.Symptoms() {
			if symptom.Rule == rule {
				n++
			}
		}
	}
	return n
}
