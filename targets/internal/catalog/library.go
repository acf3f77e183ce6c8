package catalog

import "strings"

// Name and Version identify the servers and clients to their peers.
const (
	Name    = "mcpfuzz-target"
	Version = "1.0.0"
)

// PageSize is small enough that the list of tools takes several pages.
const PageSize = 5

// The resources, and the templates that match others.
const (
	ReadmeURI     = "demo://docs/readme"
	LogoURI       = "demo://images/logo"
	ExtraURI      = "demo://docs/extra"
	NoteTemplate  = "demo://notes/{topic}"
	ExtraTemplate = "demo://extras{/path*}{?query}"
)

// The first revisions to have each feature. Revisions are dates, so they
// compare as strings.
const (
	AudioSince        = "2025-03-26"
	ResourceLinkSince = "2025-06-18"
	StatelessSince    = "2026-07-28"
)

// Topics name the notes that exist. There is one prompt and one resource for
// each, which takes those lists past one page.
var Topics = []string{"cancellation", "completion", "logging", "paging", "progress", "roots"}

// NoteURI returns the URI of the note on a topic.
func NoteURI(topic string) string { return strings.Replace(NoteTemplate, "{topic}", topic, 1) }

// Complete returns the topics that start with prefix. The result is never nil.
func Complete(prefix string) []string {
	matches := []string{}
	for _, topic := range Topics {
		if strings.HasPrefix(topic, prefix) {
			matches = append(matches, topic)
		}
	}
	return matches
}
