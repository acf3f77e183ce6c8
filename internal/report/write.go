package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Files are the names of all that Write may write.
var Files = []string{"report.json", "junit.xml", "report.sarif", "report.html", "coverage.lcov"}

// Write writes report.json, junit.xml, report.sarif, report.html and any coverage.lcov into dir,
// each whole or not at all. One that fails does not stop the others.
// Relative paths in findings are taken from the working directory.
func (r *Report) Write(dir string) error {
	r = r.normalized()
	errs := []error{r.writeLCOV(filepath.Join(dir, "coverage.lcov"))}
	for _, format := range []struct {
		name   string
		render func() ([]byte, error)
	}{
		{"report.json", func() ([]byte, error) { return marshal(r) }},
		{"junit.xml", r.junit},
		{"report.sarif", func() ([]byte, error) { return r.sarif(filepath.Join(dir, "report.json")) }},
		{"report.html", r.html},
	} {
		data, err := format.render()
		if err != nil {
			errs = append(errs, fmt.Errorf("rendering %s: %w", format.name, err))
			continue
		}
		errs = append(errs, atomicfile.Write(filepath.Join(dir, format.name), data))
	}
	return errors.Join(errs...)
}

// normalized returns a copy with the worst findings first, and with empty lists
// for nil ones, so that a reader of the JSON never meets null.
func (r *Report) normalized() *Report {
	n := *r
	n.Version = Version
	n.Findings, n.Targets, n.Rules = cloneList(r.Findings), cloneList(r.Targets), cloneList(r.Rules)
	slices.SortStableFunc(n.Findings, func(a, b finding.Finding) int {
		return cmp.Or(cmp.Compare(standing(a), standing(b)), cmp.Compare(a.Level.Rank(), b.Level.Rank()),
			cmp.Compare(a.Key, b.Key), cmp.Compare(a.Target, b.Target))
	})
	for i := range n.Targets {
		t := &n.Targets[i]
		t.Revisions, t.Coverage = cloneList(t.Revisions), cloneList(t.Coverage)
		if t.Methods == nil {
			t.Methods = map[string]int64{}
		}
		if t.ToolOutcomes == nil {
			t.ToolOutcomes = map[string]Outcomes{}
		}
		if t.Tools == nil {
			t.Tools = map[string]int64{}
		}
	}
	return &n
}

func cloneList[T any](list []T) []T { return append([]T{}, list...) }

// standing orders findings by how much they ask of the user.
func standing(f finding.Finding) int {
	switch {
	case f.Failing:
		return 0
	case f.Excuse == "":
		return 1
	case f.Excuse == finding.SeenOnce:
		return 2
	case f.Excuse == finding.SDKFault:
		return 3
	}
	return 4
}

// marshal returns indented JSON that is safe to show on a terminal:
// encoding/json lets C1 and bidirectional controls through.
func marshal(v any) ([]byte, error) {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, r := range text.String() {
		if r == '\n' || unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.Bytes(), nil
}

// plainText is the terminal form of f, for formats that carry it as a message.
func plainText(f finding.Finding) string {
	var b strings.Builder
	console.PrintFinding(&b, f, false)
	return b.String()
}
