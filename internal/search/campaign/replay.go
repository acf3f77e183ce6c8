package campaign

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/report"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console/terminal"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/triage"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Replay plays each case and prints what is found. A case in a subject's folder is played on that subject, and any other
// on every subject of its side, server or client. With trace it prints the whole dialogue, not only what led to a finding.
func Replay(ctx context.Context, subjects []*Subject, files []testcase.File, opts Options, trace bool,
	out io.Writer) (*report.Report, error) {
	r, began := &report.Report{Version: report.Version}, time.Now()
	var errs []error
	for _, s := range subjects {
		own := slices.DeleteFunc(slices.Clone(files), func(f testcase.File) bool {
			return f.Target != s.Base.Side || !s.keeps(f) && slices.ContainsFunc(subjects, func(other *Subject) bool { return other.keeps(f) })
		})
		if len(own) > 0 {
			if err := replay(ctx, s, own, opts, trace, r, out); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", s.Name, err))
			}
		}
		s.Close()
	}
	if r.Seconds = time.Since(began).Seconds(); r.Cases == 0 && errs == nil {
		return nil, fmt.Errorf("nothing to replay: %s is a case for a %s, and no target is one", files[0].Path, files[0].Target)
	}
	return r, errors.Join(errs...)
}

// keeps reports whether a case lies in a folder that is named after the subject, as a run and go test save them.
func (s *Subject) keeps(f testcase.File) bool {
	folder := filepath.Base(filepath.Dir(f.Path))
	return f.Target == s.Base.Side && (folder == s.Section || folder == filepath.Base(s.Dir("", "")))
}

func replay(ctx context.Context, s *Subject, files []testcase.File, opts Options, trace bool, r *report.Report, out io.Writer) error {
	say := func(format string, args ...any) {
		_, _ = fmt.Fprintf(out, "%s: %s\n", s.Name, fmt.Sprintf(format, args...))
	}
	triager, err := s.NewTriager(opts, say)
	if err != nil {
		return err
	}
	control, err := s.learn(ctx, triager)
	if err != nil {
		return err
	}
	defer control.Close()
	color := terminal.Color(out)
	var barred []error
	for _, file := range files {
		if tool := trial.BarredTool(triager.Profile(), file.Case); tool != "" {
			barred = append(barred, barredError(triager.Profile(), file.Path, tool))
			continue
		}
		job := trial.Job{Case: file.Case, Fresh: trace, Patient: true, Trace: trace}
		result, err := assess(ctx, triager, job)
		if err == nil && !job.Fresh && slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Failing }) {
			job.Fresh = true // an earlier case may have left something behind
			result, err = assess(ctx, triager, job)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		crashed := slices.ContainsFunc(result.Findings, func(f finding.Finding) bool { return f.Level == finding.Crash })
		if result.Messages == 0 && !crashed && file.Finds == "" && file.PlainHandshake() {
			return fmt.Errorf("%s was not played: the target ended or stayed silent before the session began", file.Path)
		}
		r.Cases, r.Messages = r.Cases+1, r.Messages+int64(result.Messages)
		verdict := "ok"
		if len(result.Findings) > 0 {
			verdict = console.Count(len(result.Findings), "finding")
		}
		say("%s: %s", textsafe.Line(file.Path), verdict)
		if trace {
			console.PrintDialogue(out, result.Dialogue, color)
		}
		for _, f := range result.Findings {
			f.Target, f.Case, f.Replay = s.Name, file.Path, s.Replay(file.Path)
			r.Findings = append(r.Findings, f)
			if trace {
				f.Dialogue = nil
			}
			console.PrintFinding(out, f, color)
			_, _ = fmt.Fprintln(out)
		}
	}
	return errors.Join(barred...)
}

// assess replays a job, and says of each finding whose it is and whether it fails.
func assess(ctx context.Context, triager *triage.Triager, job trial.Job) (trial.Result, error) {
	result, err := triager.Replay(ctx, job)
	for i := 0; err == nil && i < len(result.Findings); i++ {
		result.Findings[i], err = triager.Assess(ctx, result.Case, result.Findings[i])
	}
	return result, err
}
