package export

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/search/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/capture"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A line is one case as it was played on one target. docs/corpora.md describes it.
type line struct {
	Format    int             `json:"format"`
	Case      string          `json:"case"`
	Comment   string          `json:"comment,omitempty"`
	Side      string          `json:"side"`
	Transport string          `json:"transport"`
	Revision  string          `json:"revision"`
	Findings  []finding.Key   `json:"findings,omitempty"`
	Finds     string          `json:"finds,omitempty"`
	Tries     int             `json:"tries,omitempty"`
	Before    []earlier       `json:"before,omitempty"`
	Events    []capture.Event `json:"events"`
}

// An earlier is a session that the same process plays before that of its line.
type earlier struct {
	Times    int             `json:"times"`
	Revision string          `json:"revision"`
	Events   []capture.Event `json:"events"`
}

// play returns the line of a case, or nil if the target did not survive one of its sessions.
func play(ctx context.Context, run func(context.Context, trial.Job) (trial.Result, error), c *testcase.Case) (*line, error) {
	l := &line{Format: 1, Case: c.Hash(), Comment: c.Comment, Side: c.Target.String(), Finds: c.Finds, Tries: c.Tries}
	for i, e := range c.Before {
		result, err := run(ctx, trial.Job{Case: c.Session(e), Fresh: i == 0, Capture: true, Quick: true})
		if err != nil || len(result.Capture) == 0 {
			return nil, err
		}
		// A reader that knows only format 1 would play the last session alone.
		l.Format, l.Before = 2, append(l.Before, earlier{max(e.Times, 1), string(result.Case.Revision), result.Capture})
	}
	result, err := run(ctx, trial.Job{Case: c, Fresh: len(c.Before) > 0, Capture: true, Quick: true})
	if err != nil || len(result.Capture) == 0 {
		return nil, err
	}
	l.Revision, l.Events = string(result.Case.Revision), result.Capture
	for _, f := range result.Findings {
		l.Findings = append(l.Findings, f.Key)
	}
	return l, nil
}

// JSONLines plays each case on the subjects of its side, and writes a line for each session.
// It returns how many it wrote, and how many were lost with the process that they crashed.
func JSONLines(ctx context.Context, path string, subjects []*campaign.Subject, cases []*testcase.Case) (written, lost int, err error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, s := range subjects {
		own := slices.DeleteFunc(slices.Clone(cases), func(c *testcase.Case) bool { return c.Target != s.Base.Side })
		if len(own) == 0 {
			continue
		}
		triager, err := learn(ctx, s)
		if err != nil {
			return 0, 0, err
		}
		for _, c := range own {
			l, err := play(ctx, triager.Run, c)
			if err != nil {
				return 0, 0, fmt.Errorf("%s: case %s: %w", s.Name, c.Hash(), err)
			}
			if l == nil {
				lost++
				continue
			}
			l.Transport = string(triager.Profile().Transport)
			if err := encoder.Encode(l); err != nil {
				return 0, 0, err
			}
			written++
		}
		s.Close()
	}
	if written == 0 {
		return 0, lost, errors.New("no case was played to its end on a target of its side")
	}
	return written, lost, atomicfile.Write(path, out.Bytes())
}
