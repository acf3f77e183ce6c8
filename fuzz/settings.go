package fuzz

import (
	"context"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
)

// Settings returns a struct that is filled from the current case, so that the options of a server or
// client are fuzzed too. Call it with the ctx that the target's function is given, and with one type for each target.
//
// T's exported fields get any value of their types, so keep to bools and small numbers. The zero T has to be the ordinary
// setup, because mcpfuzz uses it to learn what the target offers. To refuse settings that make no sense together,
// return an error. A saved case holds the settings as JSON.
func Settings[T any](ctx context.Context) T {
	var settings T
	inproc.FillSettings(ctx, &settings)
	return settings
}
