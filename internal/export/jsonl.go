package export

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/campaign"
	"github.com/mcpfuzz/mcpfuzz/internal/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/tape"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// A line is one case as it was played on one target. docs/corpora.md describes it.
type line struct {
	Format    int           `json:"format"`
	Case      string        `json:"case"`
	Comment   string        `json:"comment,omitempty"`
	Side      string        `json:"side"`
	Transport string        `json:"transport"`
	Revision  string        `json:"revision"`
	Findings  []finding.Key `json:"findings,omitempty"`
	Events    []tape.Event  `json:"events"`
}

// JSONLines plays each case on the subjects of its side, and writes a line for each session.
// It returns how many it wrote, and how many were lost with the process that they crashed.
func JSONLines(ctx context.Context, path string, subjects []*campaign.Subject, cases []*script.Case) (written, lost int, err error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, s := range subjects {
		own := slices.DeleteFunc(slices.Clone(cases), func(c *script.Case) bool { return c.Target != s.Base.Side })
		if len(own) == 0 {
			continue
		}
		desk, err := learn(ctx, s)
		if err != nil {
			return 0, 0, err
		}
		for _, c := range own {
			result, err := desk.Run(ctx, trial.Job{Case: c, Tape: true, Quick: true})
			if err != nil {
				return 0, 0, fmt.Errorf("%s: case %s: %w", s.Name, c.Hash(), err)
			}
			if len(result.Tape) == 0 {
				lost++
				continue
			}
			l := line{1, c.Hash(), c.Comment, c.Target.String(), string(desk.Profile().Transport), string(result.Case.Revision), nil, result.Tape}
			for _, f := range result.Findings {
				l.Findings = append(l.Findings, f.Key)
			}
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
