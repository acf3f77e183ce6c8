package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const (
	pageFile     = "benchmark-handlers.md"
	sectionStart = "<!-- results -->\n"
	sectionEnd   = "<!-- /results -->"
)

type results struct {
	scores   []score
	controls []control
}

// A score is a bug with the finding that counts for it, if there is one.
type score struct {
	bug
	hit *finding.Finding
}

// A control is a run on a correct app.
type control struct {
	app
	outcome
}

func (r results) markdown(o options) string {
	var rows strings.Builder
	found := 0
	for _, s := range r.scores {
		result := "missed | "
		if s.hit != nil {
			found++
			weight := "warning"
			if s.hit.Failing {
				weight = "failing"
			}
			result = fmt.Sprintf("%.1f s | %s, `%s`", s.hit.Seconds, weight, s.hit.Rule)
		}
		fmt.Fprintf(&rows, "| `%s` | %s | `%s`: %s | %s |\n", s.id, s.app, s.place, s.fault, result)
	}
	text := fmt.Sprintf("Found %d of %d, in %g s an app on %d cores (%s/%s)",
		found, len(r.scores), o.time.Seconds(), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	if len(o.extra) > 0 {
		text += ", with `" + strings.Join(o.extra, " ") + "`"
	}
	text += ".\n\n| Bug | App | Fault | Found at | As |\n|---|---|---|---|---|\n" + rows.String()
	if len(r.controls) == 0 {
		return text + "\nThe correct apps were not fuzzed.\n"
	}
	text += "\n| Correct app | SDK | Exit status | Failing keys |\n|---|---|---|---|\n"
	for _, c := range r.controls {
		text += fmt.Sprintf("| %s | %s | %d | %s |\n", c.name, c.sdk, c.status, cmp.Or(failingKeys(c.Findings), "none"))
	}
	return text
}

func failingKeys(findings []finding.Finding) string {
	var keys []string
	for _, f := range symptoms(findings) {
		if f.Failing {
			keys = append(keys, "`"+strings.ReplaceAll(string(f.Key), "|", `\|`)+"`")
		}
	}
	return strings.Join(keys, ", ")
}

// writePage replaces the marked section. A folder that has no page yet gets a copy of the clone's.
func writePage(root, docs, section string) error {
	path := filepath.Join(docs, pageFile)
	page, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		page, err = os.ReadFile(filepath.Join(root, "docs", pageFile))
	}
	if err = errors.Join(err, os.MkdirAll(docs, 0o777)); err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), sectionStart)
	_, after, ok := strings.Cut(rest, sectionEnd)
	if !ok {
		return fmt.Errorf("%s lacks %q and then %q", path, sectionStart, sectionEnd)
	}
	return os.WriteFile(path, []byte(before+sectionStart+section+sectionEnd+after), 0o666)
}
