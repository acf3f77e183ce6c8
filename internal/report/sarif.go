package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// An object is a JSON object. SARIF nests too many one-member objects to name each.
type object = map[string]any

// GitHub cuts a rule's descriptions off beyond this.
const maxDescription = 1000

// sarif renders SARIF 2.1.0. Code scanning wants a location for every result,
// so one with no other place, and no case, is put in the file fallback.
func (r *Report) sarif(fallback string) ([]byte, error) {
	source, err := openCheckout()
	if err != nil {
		return nil, err
	}
	rules, results := []object{}, []object{}
	index := map[string]int{}
	declare := func(rule Rule) {
		if _, ok := index[rule.ID]; !ok {
			index[rule.ID] = len(rules)
			rules = append(rules, sarifRule(rule))
		}
	}
	for _, rule := range r.Rules {
		declare(rule)
	}
	occurrences := map[string]int{}
	for _, f := range r.Findings {
		if !isAlert(f) {
			continue
		}
		declare(Rule{ID: f.Rule, Level: f.Level})
		identity := f.Target + "\n" + string(f.Key)
		occurrences[identity]++
		result := object{
			"ruleId":    f.Rule,
			"ruleIndex": index[f.Rule],
			"level":     resultLevel(f),
			"message":   sarifMessage(plainText(f)),
			"locations": []object{source.location(f, cmp.Or(f.Case, fallback))},
			// GitHub's uploader adds primaryLocationLineHash, and warns of one that it has not computed.
			"partialFingerprints": object{"mcpfuzzKey/v2": fmt.Sprintf("%.8x:%d", sha256.Sum256([]byte(identity)), occurrences[identity])},
		}
		if excuse := console.Excuse(f); excuse != "" {
			result["suppressions"] = []object{{"kind": "external", "justification": textsafe.Line(excuse)}}
		}
		results = append(results, result)
	}
	return marshal(object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "mcpfuzz", "rules": rules}},
			"invocations": []object{r.invocation()},
			"results":     results,
		}},
	})
}

// isAlert is false for what the user has accepted or cannot fix, unless it fails the run.
// Such a finding is left out, since GitHub ignores a result's suppressions.
func isAlert(f finding.Finding) bool {
	return f.Failing || f.Owner != finding.OwnerSDK && f.Excuse != finding.SDKFault && f.Excuse != finding.Accepted
}

func (r *Report) invocation() object {
	problems := []object{}
	outcomes := object{}
	for _, t := range r.Targets {
		outcomes[textsafe.Line(t.Name)] = t.ToolOutcomes
		for _, row := range t.neverSucceeded() {
			text := textsafe.Line(t.Name + ": never succeeded: " + row.whyNot())
			problems = append(problems, object{"level": "warning", "message": sarifMessage(text)})
		}
		if t.Error != "" {
			problems = append(problems, object{"level": "error", "message": sarifMessage(textsafe.Block(t.Name + ": " + t.Error))})
		}
	}
	tested := !slices.ContainsFunc(r.Targets, func(t TargetResult) bool { return t.Error != "" })
	return object{"executionSuccessful": tested, "toolExecutionNotifications": problems, "properties": object{"toolOutcomes": outcomes}}
}

func sarifRule(rule Rule) object {
	doc := cmp.Or(rule.Doc, rule.ID)
	help := doc
	if rule.Source != "" {
		help += "\n\nSource: " + rule.Source
	}
	level := "warning"
	if rule.Level == finding.Note {
		level = "note"
	} else if rule.Level.AtLeast(finding.Violation) {
		level = "error"
	}
	short, _, _ := strings.Cut(strings.Join(strings.Fields(doc), " "), ". ")
	o := object{
		"id":                   rule.ID,
		"shortDescription":     object{"text": textsafe.Clip(short, maxDescription)},
		"fullDescription":      object{"text": textsafe.Clip(doc, maxDescription)},
		"help":                 object{"text": help},
		"defaultConfiguration": object{"level": level},
		"properties":           object{"tags": []string{"mcp", string(rule.Level)}},
	}
	if isLink(rule.Source) {
		o["helpUri"] = rule.Source
	}
	return o
}

func isLink(source string) bool {
	return strings.HasPrefix(source, "https://") && !strings.Contains(source, " ")
}

// resultLevel lowers excused findings too, for readers that ignore suppressions.
func resultLevel(f finding.Finding) string {
	switch {
	case f.Failing:
		return "error"
	case f.Excuse != "" || f.Level == finding.Note:
		return "note"
	}
	return "warning"
}

// In a SARIF message, brackets make links and braces make placeholders.
var messageEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(text string) object {
	return object{"text": messageEscaper.Replace(strings.TrimSpace(text))}
}
