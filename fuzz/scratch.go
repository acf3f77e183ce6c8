package fuzz

import (
	"fmt"

	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
)

// Scratch gives each process that plays cases a new working folder and HOME, which start as a
// copy of seedFolder, or empty if that is "". A finding is confirmed in a new process, and so on a new copy.
//
// The process moves there before its first case, but after TestMain and the code before Fuzz have run.
// So open files in the target's function. Nothing keeps the target from writing elsewhere.
func Scratch(seedFolder string) Option {
	return Option{func(t *Target) error {
		seed, err := scratch.ReadSeed(seedFolder)
		if err != nil {
			return fmt.Errorf("fuzz.Scratch: %w", err)
		}
		t.settings.Seed, t.settings.Profile.Scratch, t.settings.Profile.Files = seed.Dir(), true, seed.Files()
		return nil
	}}
}
