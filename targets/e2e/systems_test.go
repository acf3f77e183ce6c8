//go:build e2e

package e2e

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// To check the types from source takes a tenth of the time that compiling for another system does.
func TestTypesCheckOnOtherSystems(t *testing.T) {
	t.Parallel()
	for _, system := range []string{"darwin", "windows"} {
		loaded := must(packages.Load(&packages.Config{
			Context: t.Context(), Dir: "../..", Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"),
		}, "./..."))
		if len(loaded) == 0 {
			t.Errorf("%s: no package was loaded", system)
		}
		for p := range packages.Postorder(loaded) {
			for _, err := range p.Errors {
				t.Errorf("%s: %v", system, err)
			}
		}
	}
}
