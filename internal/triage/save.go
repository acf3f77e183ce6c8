package triage

import (
	"fmt"
	"path/filepath"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// Save writes a finding's case into dir, and returns its path.
func (c Confirmed) Save(dir string) (string, error) {
	saved := *c.Script
	saved.Comment = fmt.Sprintf("%s: %s\nkey: %s", c.Level, textsafe.Line(c.Title), c.Key)
	saved.Finds, saved.Tries = "", 0
	if c.Recurred < c.Reruns {
		saved.Tries = raceTries
	}
	if saved.Tries > 0 || len(saved.Before) > 0 || rules.JudgesGrowth(c.Rule) {
		saved.Finds = c.Rule
	}
	path := filepath.Join(dir, c.Rule+"-"+saved.Hash()[:8]+".txt")
	return path, atomicfile.Write(path, saved.Text())
}
