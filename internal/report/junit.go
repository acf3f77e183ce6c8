package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitRoot struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// junit has a suite for each target, with one test for the run itself and one
// for each finding. A finding that does not fail is a skipped test.
func (r *Report) junit() ([]byte, error) {
	root := junitRoot{junitCounts: junitCounts{Name: "mcpfuzz", Time: seconds(r.Seconds)}}
	suites := map[string]*junitSuite{}
	seen := map[[2]string]int{}
	add := func(target string, elapsed float64, c junitCase) {
		target = textsafe.Line(cmp.Or(target, root.Name))
		s := suites[target]
		if s == nil {
			s = &junitSuite{junitCounts: junitCounts{Name: target, Time: seconds(elapsed)}}
			suites[target] = s
			root.Suites = append(root.Suites, s)
		}
		// CI servers merge tests of one name, and two panics may share a key.
		id := [2]string{target, c.Name}
		if seen[id]++; seen[id] > 1 {
			c.Name += fmt.Sprintf(" #%d", seen[id])
		}
		c.Class, c.Time = target, seconds(elapsed)
		s.Cases = append(s.Cases, c)
		s.count(c)
		root.count(c)
	}
	for _, t := range r.Targets {
		add(t.Name, t.Seconds, targetCase(t))
	}
	for _, f := range r.Findings {
		add(f.Target, 0, findingCase(f))
	}
	data, err := xml.MarshalIndent(root, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

func targetCase(t TargetResult) junitCase {
	c := junitCase{Name: "run", Output: console.Count(t.Cases, "case") + ", " + console.Count(t.Messages, "message")}
	if header, rows := t.outcomeTable(); len(rows) > 0 {
		for _, line := range append([]string{header}, rows...) {
			c.Output += "\n" + textsafe.Line(strings.TrimRight(line, " "))
		}
	}
	if t.Error != "" {
		c.Error = &junitOutcome{Message: "not tested", Text: textsafe.Block(t.Error)}
	}
	return c
}

func findingCase(f finding.Finding) junitCase {
	c := junitCase{Name: textsafe.Line(cmp.Or(string(f.Key), f.Rule))}
	if f.Failing {
		c.Failure = &junitOutcome{Message: textsafe.Line(f.Title), Type: string(f.Level), Text: plainText(f)}
	} else {
		reason := cmp.Or(console.Excuse(f), string(f.Level))
		c.Skipped = &junitOutcome{Message: textsafe.Line(f.Title + " (" + reason + ")")}
		c.Output = plainText(f)
	}
	return c
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func seconds(s float64) string { return fmt.Sprintf("%.3f", s) }
