package shipped_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase/shipped"
)

func TestNamedCases(t *testing.T) {
	files, err := shipped.Named()
	if err != nil {
		t.Fatal(err)
	}
	named := map[string]int{}
	for _, f := range files {
		side := filepath.Base(filepath.Dir(f.Path))
		if side != "server" && side != "client" {
			continue
		}
		named[side]++
		if f.Target.String() != side {
			t.Errorf("%s is a case for a %s", f.Path, f.Target)
		}
		if f.Comment == "" || len(f.Steps) == 0 {
			t.Errorf("%s lacks a comment or steps", f.Path)
		}
		if strings.HasPrefix(filepath.Base(f.Path), "report-") && !strings.Contains(f.Comment, "#") {
			t.Errorf("%s does not name its report", f.Path)
		}
	}
	if named["server"] == 0 || named["client"] == 0 {
		t.Errorf("named cases by side: %v", named)
	}
}
