package shipped_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/bundle"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/shipped"
)

func TestShippedCasesLoadAndStaySmall(t *testing.T) {
	files, err := shipped.Cases()
	if err != nil {
		t.Fatal(err)
	}
	if size := len(bundle.Format(testcase.Cases(files))); len(files) == 0 || size > 1_000_000 {
		t.Errorf("%d cases take %d bytes; want some, in under 1 MB", len(files), size)
	}
}
