package shipped_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/bundle"
	"github.com/mcpfuzz/mcpfuzz/internal/script"
	"github.com/mcpfuzz/mcpfuzz/internal/shipped"
)

func TestShippedCasesLoadAndStaySmall(t *testing.T) {
	files, err := shipped.Cases()
	if err != nil {
		t.Fatal(err)
	}
	if size := len(bundle.Format(script.Cases(files))); len(files) == 0 || size > 1_000_000 {
		t.Errorf("%d cases take %d bytes; want some, in under 1 MB", len(files), size)
	}
}
