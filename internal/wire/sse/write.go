package sse

import (
	"slices"
	"strings"
)

// Frame writes an event in the named forms, which docs/cases.md lists. Each line
// of its data gets a field of its own. atStart says that nothing precedes it in
// the stream, which is the only place for a byte order mark.
func Frame(e Event, forms []string, atStart bool) string {
	has := func(form string) bool { return slices.Contains(forms, form) }
	field := func(name, value string) string {
		if has("nospace") && !strings.HasPrefix(value, " ") {
			return name + ":" + value
		}
		return name + ": " + value
	}
	var lines, data []string
	add := func(when bool, more ...string) {
		if when {
			lines = append(lines, more...)
		}
	}
	dataName := "data"
	if has("capital") {
		dataName = "Data"
	}
	for line := range strings.SplitSeq(e.Data, "\n") {
		if has("comment") {
			data = append(data, ": comment")
		}
		data = append(data, field(dataName, line))
	}
	add(has("other-event"), "event: other", "data: text", "")
	add(has("no-data"), "event: other", "", "retry: 3000", "")
	add(has("layout"), "", "")
	// A mark is only tested if the field that follows it matters.
	dataFirst := has("layout") || has("bom")
	add(dataFirst, data...)
	add(has("retyped"), field("event", "other"), field("event", e.Type))
	add(e.Type != "" && (e.Type != "message" || !has("untyped")), field("event", e.Type))
	add(has("mistyped"), field("event", "other"))
	add(e.HasID, field("id", e.ID))
	add(e.Retry != "", field("retry", e.Retry))
	add(has("nul-id"), "id: a\x00b")
	add(has("bad-retry"), "retry: 1.5", "retry: -1")
	add(has("unknown-field"), "Data: x", "data : x", "field", " ")
	add(!dataFirst, data...)
	add(!has("unended"), "")

	ends := []string{"\n"}
	switch {
	case has("mixed"):
		ends = []string{"\r", "\r\n", "\n"} // never CR and then LF, which would read as one
	case has("crlf"):
		ends = []string{"\r\n"}
	case has("cr"):
		ends = []string{"\r"}
	}
	var b strings.Builder
	if has("bom") && atStart {
		b.WriteString("\uFEFF")
	}
	for i, line := range lines {
		b.WriteString(line)
		b.WriteString(ends[i%len(ends)])
	}
	return b.String()
}
