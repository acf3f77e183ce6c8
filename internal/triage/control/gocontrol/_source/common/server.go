package main

import (
	"context"
	"encoding/json"
	"time"
)

const (
	promptName  = "control-prompt"
	resourceURI = "control://mcpfuzz.invalid/doc"
)

type arguments struct {
	Text string `json:"text,omitempty"`
	Data any    `json:"data,omitempty"`
}

var form = json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)

// work is the slow tool. It reports as it starts, and in a burst just before it returns.
func work(ctx context.Context, report func(progress float64)) error {
	report(1)
	timer := time.NewTimer(300 * time.Millisecond)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
	}
	for progress := 2.0; progress <= 10; progress++ {
		report(progress)
	}
	return nil
}
