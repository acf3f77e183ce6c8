// Package adapt fits the clients to package fuzz, which they do not import.
package adapt

import (
	"context"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// Connect makes a connect function return a [fuzz.Session].
func Connect[A, B any](connect func(context.Context, A, B) (*session.Session, error)) func(context.Context, A, B) (fuzz.Session, error) {
	return func(ctx context.Context, a A, b B) (fuzz.Session, error) {
		s, err := connect(ctx, a, b)
		if err != nil {
			return nil, err
		}
		return s, nil
	}
}
