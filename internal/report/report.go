// Package report writes the outcome of a run for people and for other tools.
package report

import "github.com/mcpfuzz/mcpfuzz/internal/triage/finding"

// Version is the format version of report.json.
const Version = 1

// A Report is the outcome of one run. Its JSON form is report.json.
type Report struct {
	Version  int     `json:"version"`
	Seconds  float64 `json:"seconds"`
	Cases    int64   `json:"cases"`
	Messages int64   `json:"messages"`
	Seed     uint64  `json:"seed"`
	// Check is set for mcpfuzz check, which has no seed.
	Check bool `json:"check,omitempty"`
	// Interrupted is set when Ctrl-C ended the run early.
	Interrupted bool              `json:"interrupted,omitempty"`
	Findings    []finding.Finding `json:"findings"`
	Targets     []TargetResult    `json:"targets"`
	Rules       []Rule            `json:"rules"`
	// Stale lists the baseline entries that did not occur in this run.
	Stale []string `json:"stale,omitempty"`
}

// A TargetResult is one fuzz function, command or URL, and what was tried on it.
type TargetResult struct {
	Name      string   `json:"name"`
	Side      string   `json:"side"`
	Transport string   `json:"transport"`
	Revisions []string `json:"revisions"`
	// SDK is the SDK that the target was seen to use, as name@version.
	SDK  string `json:"sdk,omitempty"`
	Pass Pass   `json:"pass"`
	// Clock is "virtual" or "real".
	Clock    string  `json:"clock"`
	Seconds  float64 `json:"seconds"`
	Cases    int64   `json:"cases"`
	Messages int64   `json:"messages"`
	// Parsed counts the cases in which the target showed that it had parsed a step's message.
	Parsed int64 `json:"parsed"`
	// Methods and Tools count what was sent; zero means never exercised.
	Methods map[string]int64 `json:"methods"`
	Tools   map[string]int64 `json:"tools"`
	// ToolOutcomes says by name how the calls of each callable tool went, and the next two the same of prompts and resources.
	ToolOutcomes     map[string]Outcomes `json:"toolOutcomes"`
	PromptOutcomes   map[string]Outcomes `json:"promptOutcomes,omitempty"`
	ResourceOutcomes map[string]Outcomes `json:"resourceOutcomes,omitempty"`
	// CommonestErrors is keyed by "tool", "prompt" or "resource", a space and the name.
	CommonestErrors map[string]string `json:"commonestErrors,omitempty"`
	// SkippedTools were barred because they are not marked read-only.
	SkippedTools []string `json:"skippedTools,omitempty"`
	// ListErrors says, by method, why a list could not be had, so that nothing on it was tested.
	ListErrors map[string]string `json:"listErrors,omitempty"`
	// CoverageUnit is "edges" where code coverage guides the search, and otherwise "response kinds".
	CoverageUnit string   `json:"coverageUnit"`
	Coverage     []Sample `json:"coverage"`
	// LineCoverage is set for a command whose processes report it.
	LineCoverage *LineCoverage `json:"lineCoverage,omitempty"`
	// Error says why the target could not be run, or was tested too little to pass.
	Error string `json:"error,omitempty"`
}

// A Pass says how much of the fixed pass was done.
type Pass struct {
	Cases  int `json:"cases"`
	Played int `json:"played"`
}

// A Sample is the coverage reached some seconds into the run.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Covered int     `json:"covered"`
}

// A Rule describes one check, and how often a case gave it something to judge.
type Rule struct {
	ID        string        `json:"id"`
	Level     finding.Level `json:"level"`
	Doc       string        `json:"doc"`
	Source    string        `json:"source,omitempty"`
	Exercised int64         `json:"exercised"`
}
