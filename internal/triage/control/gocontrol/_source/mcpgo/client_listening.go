// Needs client/transport: func WithContinuousListening(

package main

import (
	"github.com/mark3labs/mcp-go/client/transport"
)

func init() { httpOptions = append(httpOptions, transport.WithContinuousListening()) }
