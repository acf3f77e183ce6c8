// The control is the documented minimal use of an SDK, with handlers that are correct.
// It keeps to the language of Go 1.23, since it is compiled in the user's module.
package main

import "flag"

// The flags say what the target is like. Package control sets them.
var (
	transportName = flag.String("transport", "stdio", "stdio, http or sse")
	stateless     = flag.Bool("stateless", false, "have no sessions")
	jsonReplies   = flag.Bool("json", false, "reply without an event stream")
	modern        = flag.Bool("modern", false, "the target speaks 2026-07-28")
	once          = flag.Bool("once", false, "as a client, make one call and exit")
	withOptions   = flag.Bool("options", false, "switch the SDK's optional features on")
)

const (
	controlName    = "mcpfuzz-control"
	controlVersion = "1.0.0"
	question       = "What is your name?"
)
