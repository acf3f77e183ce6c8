// Package coverage reports what a measured corpus reached, by package and file.
package coverage

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/tools/cover"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/measure"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/counters"
	"github.com/mcpfuzz/mcpfuzz/internal/target/linecov"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// A Report is summed over all targets. Its JSON form is what corpus cover writes.
type Report struct {
	Version int `json:"version"`
	Count
	Targets  []TargetCoverage `json:"targets"`
	Packages []Package        `json:"packages"`

	profiles []*cover.Profile
	lines    []linecov.File
}

// A Count is how many statements there are, and how many ran.
type Count struct {
	Statements int `json:"statements"`
	Covered    int `json:"covered"`
}

// A TargetCoverage is what was played on one target. Kinds counts its kinds of response, if its statements are not counted.
type TargetCoverage struct {
	Name    string `json:"name"`
	Cases   int    `json:"cases"`
	Crashes int    `json:"crashes"`
	Kinds   int    `json:"kinds,omitempty"`
}

// A Package is the sum of its files.
type Package struct {
	Name string `json:"name"`
	Count
	Files []File `json:"files"`
}

// A File has the first and last line of each stretch that did not run.
type File struct {
	Name string `json:"name"`
	Count
	Unreached [][2]int `json:"unreached"`
}

// Measure runs the plays, and reports what they reached.
func Measure(ctx context.Context, s *measure.Meter, plays []measure.Play) (*Report, error) {
	outcomes, err := s.Run(ctx, plays)
	if err != nil {
		return nil, err
	}
	r := &Report{Version: 1, Packages: []Package{}}
	binaries := map[string][]*measure.Learned{}
	lines := linecov.Set{}
	for _, t := range s.Targets {
		if t.Lines != nil {
			lines.Add(t.Lines()...)
		}
		var kinds measure.Set
		for i, o := range outcomes {
			if plays[i].On == t && !t.Counted && !t.Covered {
				kinds.Include(o.Reached)
			}
		}
		if r.Targets = append(r.Targets, TargetCoverage{t.Name, t.Cases, t.Crashes, kinds.Len()}); t.Counted {
			binaries[t.Go.Binary] = append(binaries[t.Go.Binary], t)
		}
	}
	merged := []byte(modeLine)
	for _, targets := range binaries {
		text, err := textProfile(ctx, targets)
		if err != nil {
			return nil, err
		}
		merged = append(merged, bytes.TrimPrefix(text, []byte(modeLine))...)
	}
	if r.profiles, err = cover.ParseProfilesFromReader(bytes.NewReader(merged)); err != nil {
		return nil, err
	}
	for _, p := range r.profiles {
		r.add(p)
	}
	for _, f := range lines.Files() {
		r.addLines(f)
	}
	return r, nil
}

const modeLine = "mode: atomic\n"

// textProfile has the binary of the targets sum their counters, as it would those of its own subprocesses.
func textProfile(ctx context.Context, targets []*measure.Learned) ([]byte, error) {
	dir, err := os.MkdirTemp("", "mcpfuzz-cover-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	n := 0
	for _, t := range targets {
		for _, data := range t.Counters {
			n++
			if err := os.WriteFile(filepath.Join(dir, counters.FileName(data, n)), data, 0o600); err != nil {
				return nil, err
			}
		}
	}
	out := filepath.Join(dir, "profile")
	cmd := exec.CommandContext(ctx, targets[0].Go.Binary, "-test.run=^$", "-test.gocoverdir="+dir, "-test.coverprofile="+out)
	cmd.Dir = targets[0].Go.Dir
	if said, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("summing the counters of %s: %w\n%s", targets[0].Name, err, textsafe.Block(string(said)))
	}
	return os.ReadFile(out)
}

func (r *Report) add(p *cover.Profile) {
	f, inStretch := File{Name: path.Base(p.FileName), Unreached: [][2]int{}}, false
	for _, b := range p.Blocks {
		switch f.Statements += b.NumStmt; {
		case b.Count > 0:
			f.Covered, inStretch = f.Covered+b.NumStmt, false
		case b.NumStmt == 0:
		case inStretch:
			f.Unreached[len(f.Unreached)-1][1] = b.EndLine
		default:
			f.Unreached, inStretch = append(f.Unreached, [2]int{b.StartLine, b.EndLine}), true
		}
	}
	i := slices.IndexFunc(r.Packages, func(pkg Package) bool { return pkg.Name == path.Dir(p.FileName) })
	if i < 0 {
		i, r.Packages = len(r.Packages), append(r.Packages, Package{Name: path.Dir(p.FileName)})
	}
	r.Packages[i].Files = append(r.Packages[i].Files, f)
	for _, sum := range []*Count{&r.Packages[i].Count, &r.Count} {
		sum.Statements, sum.Covered = sum.Statements+f.Statements, sum.Covered+f.Covered
	}
}
