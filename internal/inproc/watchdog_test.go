package inproc

import (
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/finding"
)

func TestASpinIsPlacedAtItsLoop(t *testing.T) {
	var loop []finding.Frame
	for _, look := range []string{"get list loop call", "yield loop call", "get list loop call"} {
		var stack []finding.Frame
		for name := range strings.FieldsSeq(look) {
			stack = append(stack, finding.Frame{Func: name})
		}
		loop = sharedFrames(stack, loop)
	}
	if len(loop) != 2 || loop[0].Func != "loop" {
		t.Errorf("got %v", loop)
	}
}
