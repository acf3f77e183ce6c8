package finding

import (
	"fmt"
	"regexp"
)

// A Line is one turn of the dialogue that led to a finding.
type Line struct {
	// From is "peer" or "target", or empty for a remark, such as how long mcpfuzz waited.
	From string `json:"from,omitempty"`
	Text string `json:"text"`
	// Blamed marks the turn that breaks the rule.
	Blamed bool `json:"blamed,omitempty"`
}

var (
	// sessionPrefix starts the turns of every session but the main one.
	sessionPrefix = regexp.MustCompile(`^\w+ (?:client|session): `)
	// action matches a turn in which a party does something other than send a message.
	action = regexp.MustCompile(`^(?:breaks|closes|ends|forgets|has|lets|redirects|returns|sends|stops|takes|writes)(?: |$)`)
)

// Split separates the words that name the line's session, if it has any, from the rest.
func (l Line) Split() (session, rest string) {
	session = sessionPrefix.FindString(l.Text)
	return session, l.Text[len(session):]
}

// Describe labels a message "sent" or "got", and another act "then". A remark has no label. The text is not escaped.
func (l Line) Describe() (label, text string) {
	session, rest := l.Split()
	switch {
	case l.From == "peer" && action.MatchString(rest):
		return "then", session + "mcpfuzz " + rest
	case l.From == "target" && action.MatchString(rest):
		return "then", session + "the target " + rest
	case l.From == "peer":
		return "sent", l.Text
	case l.From == "target":
		return "got", l.Text
	}
	return "", "(" + l.Text + ")"
}

// String is Describe on one line, for an error.
func (l Line) String() string {
	label, text := l.Describe()
	if label != "" {
		label += ":"
	}
	return fmt.Sprintf("%-5s %s", label, text)
}
