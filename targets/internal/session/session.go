// Package session puts an SDK's typed client behind one call that takes a
// method name and JSON, which is how the fuzzer and the drivers use a client.
package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
)

// A Method makes one kind of call through an SDK.
type Method func(ctx context.Context, params json.RawMessage) (any, error)

// Methods maps the protocol's method names to their implementations.
type Methods map[string]Method

// A Session is a connected client.
type Session struct {
	methods Methods
	close   func() error
}

// New returns a session that has the given methods.
func New(methods Methods, close func() error) *Session {
	return &Session{methods: methods, close: close}
}

// Call calls a method. It returns [errors.ErrUnsupported] if the SDK lacks it.
func (s *Session) Call(ctx context.Context, method string, params json.RawMessage) (any, error) {
	call, ok := s.methods[method]
	if !ok {
		return nil, fmt.Errorf("%s: %w", method, errors.ErrUnsupported)
	}
	return call(ctx, params)
}

// Close closes the client.
func (s *Session) Close() error { return s.close() }

// Typed makes a Method of a function whose parameters decode from JSON.
func Typed[P, R any](call func(context.Context, *P) (R, error)) Method {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		params := new(P)
		if len(raw) > 0 {
			if err := json.Unmarshal(raw, params); err != nil {
				return nil, fmt.Errorf("decoding params: %w", err)
			}
		}
		result, err := call(ctx, params)
		if err != nil {
			return nil, err
		}
		return result, nil
	}
}

// Void gives a function that has no result the protocol's empty one.
func Void[P any](call func(context.Context, P) error) func(context.Context, P) (struct{}, error) {
	return func(ctx context.Context, params P) (struct{}, error) {
		return struct{}{}, call(ctx, params)
	}
}

// List makes a Method that fetches one page if it is given a cursor, and all
// pages otherwise.
func List(page, all Method) Method {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params struct{ Cursor string }
		if json.Unmarshal(raw, &params) == nil && params.Cursor != "" {
			return page(ctx, raw)
		}
		return all(ctx, raw)
	}
}

// Collect turns a paging iterator into a function that returns one list
// result, with the items under key.
func Collect[P, T any](key string, items func(context.Context, P) iter.Seq2[T, error]) func(context.Context, P) (map[string][]T, error) {
	return func(ctx context.Context, params P) (map[string][]T, error) {
		all := []T{}
		for item, err := range items(ctx, params) {
			if err != nil {
				return nil, err
			}
			all = append(all, item)
		}
		return map[string][]T{key: all}, nil
	}
}
