package matrix

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const legend = "A cell says how the call ended, and then what it took to get an answer again. " +
	"≠ marks a row where targets disagree, and ! a failing finding."

// Title names the table.
func (t *Table) Title() string {
	over := map[profile.Transport]string{profile.Stdio: "stdio", profile.HTTP: "Streamable HTTP", profile.SSE: "legacy HTTP+SSE"}[t.Transport]
	return map[string]string{"server": "Servers over ", "client": "Clients over ", "proxy": "Proxies whose upstream is "}[t.Role] + over
}

// Label is the case's name, marked if the targets disagree.
func (r Row) Label() string {
	if r.Disagree {
		return r.Case + " ≠"
	}
	return r.Case
}

// Failing reports whether one of the cell's findings fails.
func (c Cell) Failing() bool {
	return slices.ContainsFunc(c.Findings, func(f finding.Finding) bool { return f.Failing })
}

// String gives each different run with its count, and the median time to clean up.
func (c Cell) String() string {
	var kinds []string
	var times []int64
	counts := map[string]int{}
	for _, run := range c.Runs {
		kind := string(run.Call) + ", " + string(run.Recovery)
		if run.Recovery == oneCall {
			kind = string(run.Call)
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
		if run.CleanupMs != nil {
			times = append(times, *run.CleanupMs)
		}
	}
	if len(kinds) == 0 {
		return "not run"
	}
	for i, kind := range kinds {
		if len(kinds) > 1 {
			kinds[i] = fmt.Sprintf("%d× %s", counts[kind], kind)
		}
	}
	text := strings.Join(kinds, "; ")
	if slices.Sort(times); len(times) > 0 {
		text += fmt.Sprintf(" (%d ms)", times[len(times)/2])
	}
	if c.Failing() {
		text += " !"
	}
	return text
}

// grid returns the table as lines of cells, the first of which is the heading.
func (t *Table) grid(escape func(string) string) [][]string {
	lines := [][]string{append([]string{"case"}, t.Targets...)}
	for _, row := range t.Rows {
		line := []string{row.Label()}
		for _, cell := range row.Cells {
			line = append(line, cell.String())
		}
		lines = append(lines, line)
	}
	for _, line := range lines {
		for i := range line {
			line[i] = escape(line[i])
		}
	}
	return lines
}

// failures describes each failing finding.
func (t *Table) failures() (lines []string) {
	for _, row := range t.Rows {
		for _, cell := range row.Cells {
			for _, f := range cell.Findings {
				if f.Failing {
					lines = append(lines, fmt.Sprintf("%s, %s: %s: %s [%s]", cell.Target, row.Case, f.Level, f.Title, f.Key))
				}
			}
		}
	}
	return lines
}

// Print writes the tables for a terminal.
func (m *Matrix) Print(w io.Writer, color bool) {
	for _, t := range m.Tables {
		var aligned strings.Builder
		columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
		for _, line := range t.grid(textsafe.Line) {
			_, _ = fmt.Fprintln(columns, strings.Join(line, "\t"))
		}
		_ = columns.Flush()
		_, _ = fmt.Fprintf(w, "\n%s\n", console.Bold.Paint(t.Title(), color))
		for i, line := range strings.Split(strings.TrimSuffix(aligned.String(), "\n"), "\n") {
			_, _ = fmt.Fprintf(w, "  %s\n", console.Yellow.Paint(line, color && i > 0 && t.Rows[i-1].Disagree))
		}
		for _, line := range t.failures() {
			_, _ = fmt.Fprintf(w, "  %s\n", console.Red.Paint("! "+textsafe.Line(line), color))
		}
	}
	if len(m.Tables) > 0 {
		_, _ = fmt.Fprintf(w, "\n%s\n", m.Summary())
	}
}

// Summary says how to read the tables.
func (m *Matrix) Summary() string {
	text := legend + " Each case ran " + console.Count(m.Repeat, "time") + "."
	if m.Interrupted {
		text += " The run was interrupted."
	}
	return text
}

// markup matches what Markdown or HTML would act on, and what would make a link of an address or a mention.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#@]|://|www\\.")

func inert(text string) string {
	return markup.ReplaceAllStringFunc(textsafe.Line(text), func(found string) string {
		if found == "www." {
			return `www\.`
		}
		return `\` + found
	})
}

func (m *Matrix) markdown() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "# Compatibility matrix\n\n%s\n", m.Summary())
	list := func(items []string) {
		for i, item := range items {
			if i == 0 {
				b.WriteString("\n")
			}
			fmt.Fprintf(&b, "- %s\n", inert(item))
		}
	}
	list(m.Errors)
	for _, t := range m.Tables {
		fmt.Fprintf(&b, "\n## %s\n\n", t.Title())
		for i, line := range t.grid(inert) {
			if fmt.Fprintf(&b, "| %s |\n", strings.Join(line, " | ")); i == 0 {
				fmt.Fprintf(&b, "|%s\n", strings.Repeat("---|", len(line)))
			}
		}
		list(t.failures())
	}
	return b.Bytes()
}

//go:embed page.html
var pageHTML string

func (m *Matrix) html() ([]byte, error) {
	page, err := template.New("page").Funcs(template.FuncMap{"line": textsafe.Line, "lines": textsafe.Block}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = page.Execute(&b, m)
	return b.Bytes(), err
}

// Write writes matrix.json, matrix.md and matrix.html into dir.
func (m *Matrix) Write(dir string) error {
	data, jsonErr := json.MarshalIndent(m, "", "  ")
	page, htmlErr := m.html()
	if err := errors.Join(jsonErr, htmlErr); err != nil {
		return err
	}
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, "matrix.json"), append(data, '\n')),
		atomicfile.Write(filepath.Join(dir, "matrix.md"), m.markdown()),
		atomicfile.Write(filepath.Join(dir, "matrix.html"), page),
	)
}
