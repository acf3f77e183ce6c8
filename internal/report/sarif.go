package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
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
// so one with neither a frame nor a case is placed in the file fallback.
func (r *Report) sarif(fallback string) ([]byte, error) {
	root, err := checkoutRoot()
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
	occurrences := map[finding.Key]int{}
	for _, f := range r.Findings {
		declare(Rule{ID: f.Rule, Level: f.Level})
		occurrences[f.Key]++
		// GitHub matches alerts by primaryLocationLineHash alone.
		fingerprint := fmt.Sprintf("%.8x:%d", sha256.Sum256([]byte(f.Key)), occurrences[f.Key])
		result := object{
			"ruleId":              f.Rule,
			"ruleIndex":           index[f.Rule],
			"level":               resultLevel(f),
			"message":             sarifMessage(plainText(f)),
			"locations":           []object{location(f, root, fallback)},
			"partialFingerprints": object{"mcpfuzzKey/v1": fingerprint, "primaryLocationLineHash": fingerprint},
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

func (r *Report) invocation() object {
	problems := []object{}
	outcomes := object{}
	for _, t := range r.Targets {
		outcomes[textsafe.Line(t.Name)] = t.ToolOutcomes
		for _, line := range t.neverSucceeded() {
			problems = append(problems, object{"level": "warning", "message": sarifMessage(textsafe.Line(t.Name + ": never succeeded: " + line))})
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

func location(f finding.Finding, root, fallback string) object {
	path, line := cmp.Or(f.Case, fallback), 1
	for _, frame := range f.Stack {
		if !frame.Library && frame.File != "" {
			path, line = frame.File, max(frame.Line, 1)
			break
		}
	}
	return object{"physicalLocation": object{
		"artifactLocation": object{"uri": fileURI(path, root)},
		"region":           object{"startLine": line},
	}}
}

// fileURI is relative for a file below root, which lets code scanning show the line.
func fileURI(path, root string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if rel, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rel) {
		return (&url.URL{Path: filepath.ToSlash(rel)}).String()
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// checkoutRoot returns the top of the Git checkout, or else the working directory.
func checkoutRoot() (string, error) {
	wd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := wd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return wd, nil
}
