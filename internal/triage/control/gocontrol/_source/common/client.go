package main

import (
	"context"
	"encoding/json"
	"errors"
)

// A method makes one kind of call through the SDK.
type method func(ctx context.Context, params json.RawMessage) (any, error)

// A session is a connected client.
type session struct {
	methods map[string]method
	close   func() error
}

func (s *session) Call(ctx context.Context, name string, params json.RawMessage) (any, error) {
	if call := s.methods[name]; call != nil {
		return call(ctx, params)
	}
	return nil, errors.ErrUnsupported
}

func (s *session) Close() error { return s.close() }

// typed makes a method of a function whose parameters decode from JSON.
func typed[P, R any](call func(context.Context, *P) (R, error)) method {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		params := new(P)
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, params); err != nil {
				return nil, err
			}
		}
		return call(ctx, params)
	}
}

// void gives a function that has no result the protocol's empty one.
func void[P any](call func(context.Context, P) error) func(context.Context, P) (struct{}, error) {
	return func(ctx context.Context, params P) (struct{}, error) { return struct{}{}, call(ctx, params) }
}
