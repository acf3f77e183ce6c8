package fuzz

import (
	"fmt"

	"github.com/mcpfuzz/mcpfuzz/internal/target/examples"
)

// Examples gives the generator arguments that get past a tool's checks, from a TOML file:
//
//	[examples] # whole calls, by tool
//	get_order = [{ id = "A-1001" }]
//
//	[values] # by argument, for any tool
//	table = ["orders", "customers"]
func Examples(path string) Option {
	return Option{func(t *Target) error {
		set, err := examples.Read(path)
		if err != nil {
			return fmt.Errorf("fuzz.Examples: %w", err)
		}
		set.AddTo(t.settings.Profile)
		return nil
	}}
}
