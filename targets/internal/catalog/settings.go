package catalog

import "cmp"

// Settings are the options of an HTTP server that the fuzzer chooses. The zero value is the ordinary server.
type Settings struct {
	Stateless, JSONReplies, NoEventStore bool
	PageSize                             uint8
}

// Pages returns how many items a page of a list holds.
func (s Settings) Pages() int { return cmp.Or(int(s.PageSize%16), PageSize) }
