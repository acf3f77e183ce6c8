package console

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// maxTurns keeps a finding on one screen. The report files hold every turn.
const maxTurns = 16

// dialogue writes each turn as "sent", "got" or "then", with ✗ before those that break the rule or lead to that.
func (p *printer) dialogue(lines []finding.Line) {
	for _, l := range lines {
		label, text := l.Describe()
		switch text = clip(text); {
		case l.Blamed:
			p.printf("%s", Red.Paint("✗ "+pad(label)+text, p.color))
		case l.From == "":
			p.printf("  %s", Dim.Paint(pad(label)+text, p.color))
		default:
			p.printf("  %s%s", Dim.Paint(pad(label), p.color), text)
		}
	}
}

// abridge keeps the turns that lead up to the first blamed one, or else the last ones.
func abridge(lines []finding.Line) []finding.Line {
	const after = 3
	end := len(lines)
	if end <= maxTurns+2 {
		return lines
	}
	if i := slices.IndexFunc(lines, func(l finding.Line) bool { return l.Blamed }); i >= 0 {
		end = min(end, max(maxTurns, i+1+after))
	}
	gap := func(n int, when string) []finding.Line {
		if n == 0 {
			return nil
		}
		return []finding.Line{{Text: Count(n, when+" line") + " left out"}}
	}
	return slices.Concat(gap(end-maxTurns, "earlier"), lines[end-maxTurns:end], gap(len(lines)-end, "later"))
}

const envelopeID = `"id":(?P<id>\d+|"[\w-]*")`

var (
	// envelopes match JSON-RPC messages in their usual spellings. Any other spelling may be the point of a finding, and is shown whole.
	envelopes = []*regexp.Regexp{
		regexp.MustCompile(`^\{"jsonrpc":"2\.0",(?:` + envelopeID + `,)?"method":"(?P<kind>[\w/]+)"(?:,"params":(?P<body>.+?))?\}?$`),
		regexp.MustCompile(`^\{"jsonrpc":"2\.0",` + envelopeID + `,"(?P<kind>result|error)":(?P<body>.+?)\}?$`),
		regexp.MustCompile(`^\{"(?P<kind>result|error)":(?P<body>.+?)(?:,"jsonrpc":"2\.0",` + envelopeID + `\})$`),
		regexp.MustCompile(`^\{"method":"(?P<kind>[\w/]+)","params":(?P<body>.+),"jsonrpc":"2\.0"(?:,` + envelopeID + `)?\}$`),
		regexp.MustCompile(`^\{"(?P<kind>result|error)":(?P<body>.+… \(\d+ bytes\))$`),
	}
	clipped = regexp.MustCompile(`… \(\d+ bytes\)$`)
	// routineMeta matches the _meta that every request has, or what the transcript has left of it.
	routineMeta = regexp.MustCompile(`,"_meta":\{(?:…|"progressToken":"p\d+")\}|"_meta":\{(?:…|"progressToken":"p\d+")\},?`)
	aboutMeta   = regexp.MustCompile(`(?i)progress|meta`)
)

// A message is a turn without its JSON-RPC envelope. Its kind is a method, "result" or "error".
type message struct{ kind, id, body string }

func parseMessage(text string) (m message, ok bool) {
	for _, envelope := range envelopes {
		if match := envelope.FindStringSubmatch(text); match != nil {
			m.kind, m.body = match[envelope.SubexpIndex("kind")], match[envelope.SubexpIndex("body")]
			if i := envelope.SubexpIndex("id"); i >= 0 {
				m.id = match[i]
			}
			valid := func(text string) bool { return json.Valid([]byte(strings.ReplaceAll(text, "{…}", "{}"))) }
			return m, clipped.MatchString(text) || valid(text) && (m.body == "" || valid(m.body))
		}
	}
	return m, false
}

// Shorten returns the dialogue of f without what every message has: the envelope, a routine _meta unless
// the finding may be about it, and the ids unless there is more than one request or response to tell apart.
func Shorten(f finding.Finding) []finding.Line {
	keepMeta := aboutMeta.MatchString(f.Title + " " + string(f.Key))
	var ids []string
	senders := map[string]int{}
	for _, l := range f.Dialogue {
		keepMeta = keepMeta || strings.Contains(l.Text, "notifications/progress")
		if _, text := l.Split(); strings.Contains(text, "{") && l.From != "" {
			m, _ := parseMessage(text)
			ids = append(ids, m.id)
			senders[l.From]++
		}
	}
	keepIDs := len(slices.Compact(ids)) > 1 || senders["peer"] > 1 || senders["target"] > 1
	lines := slices.Clone(f.Dialogue)
	for i, l := range lines {
		session, text := l.Split()
		m, ok := parseMessage(text)
		if !ok {
			continue
		}
		if !keepMeta {
			m.body = routineMeta.ReplaceAllString(m.body, "")
		}
		if keepIDs && m.id != "" {
			m.kind += " id=" + m.id
		}
		lines[i].Text = strings.TrimSpace(session + m.kind + " " + m.body)
	}
	// That a target which has ended gives no more answers goes without saying.
	if n := len(lines) - 1; n > 0 && !lines[n].Blamed && strings.HasSuffix(lines[n].Text, " gets no answer: the target "+lines[n-1].Text) {
		return lines[:n]
	}
	return lines
}
