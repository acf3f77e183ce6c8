package broken

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
)

func FuzzBroken(f *testing.F) { fuzz.StdioServer(missing).Fuzz(f) }
