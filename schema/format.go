package schema

import (
	"slices"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A format is a kind of string. Formats are never asserted, but a target may
// insist on them, so the generator keeps to them. Nil stands for any text.
type format struct {
	values []string // the plainest first

	// strict, if set, is a further bar on strings from elsewhere. A word that is
	// harmless as text is not harmless as a host or a command.
	strict func(string) bool

	// closed keeps out words and mentions, which would seldom be well formed.
	closed bool
}

func only(values ...string) *format { return &format{values: values, closed: true} }

var (
	uriFormat = &format{
		values: []string{
			"https://a.invalid/", "test://a.invalid/1", "https://a.invalid/b/c.txt?q=1#f", "urn:a:b", "http://192.0.2.1:8080/",
			"https://[2001:db8::1]/", "https://a.invalid/%C3%A9%20", "data:,a", "https://u:p@a.invalid:65535", "HTTPS://A.INVALID",
		},
		strict: func(s string) bool { return strings.Contains(s, "://") || strings.HasPrefix(s, "urn:") },
	}
	hostFormat = &format{
		values: []string{"a.invalid", "b.a.invalid", "xn--9ca.invalid", "A.INVALID", strings.Repeat("a", 63) + ".invalid"},
		strict: func(s string) bool { return safeHost(strings.ToLower(s)) },
	}
	emailFormat = &format{
		values: []string{"a@a.invalid", "a+b@b.a.invalid", "A_1@A.INVALID"},
		strict: func(s string) bool { return strings.Contains(s, "@") },
	}
	formats = map[string]*format{
		"uri": uriFormat, "url": uriFormat, "iri": uriFormat, "uri-reference": uriFormat, "iri-reference": uriFormat,
		"hostname": hostFormat, "idn-hostname": hostFormat,
		"email": emailFormat, "idn-email": emailFormat,
		"ipv4": {values: []string{"192.0.2.1", "198.51.100.0", "203.0.113.255"}, strict: hostFormat.strict},
		"ipv6": {values: []string{"2001:db8::1", "2001:db8::", "2001:db8:0:0:0:0:0:ffff"}, strict: hostFormat.strict},
		"command": {
			values: []string{"no-such-command", "", "no-such-command a", "é"},
			strict: func(string) bool { return false },
		},
		"uri-template": only("test://a.invalid/{id}", "https://a.invalid/", "test://a.invalid/{+rest}", "test://a.invalid/{a}/{b}{?q,r}"),
		"date-time": only("2024-01-01T00:00:00Z", "2024-02-29T23:59:59.999999999+14:00",
			"1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"),
		"date":     only("2024-01-01", "2024-02-29", "1970-01-01", "9999-12-31", "0001-01-01"),
		"time":     only("00:00:00Z", "23:59:59.999+14:00", "12:00:00-08:00"),
		"duration": only("PT1S", "PT0S", "P1Y2M3DT4H5M6S", "P1W"),
		"uuid": only("00000000-0000-4000-8000-000000000000", "00000000-0000-0000-0000-000000000000",
			"FFFFFFFF-FFFF-4FFF-BFFF-FFFFFFFFFFFF"),
		"byte":       only("", "YQ==", "YWI=", "YWJj", "AAAA", "+/+/", strings.Repeat("QUJD", 64)),
		"regex":      only("a", "", "^a*", "[a-z]+", "(a*)*b"),
		"media-type": only("text/plain", "application/json", "image/png", "audio/wav", "application/octet-stream"),
	}
)

// formatOf returns the declared format, or else the one that the member's name suggests.
func formatOf(parts []*jsonschema.Schema, name string) *format {
	for _, p := range parts {
		if f := formats[p.Format]; f != nil {
			return f
		}
	}
	return formats[formatByName(name)]
}

// formatByName guesses a format from the last word of a member's name.
func formatByName(name string) string {
	start := strings.LastIndexAny(name, "_-./ ") + 1
	for i := len(name) - 1; i > start; i-- {
		if unicode.IsUpper(rune(name[i])) && unicode.IsLower(rune(name[i-1])) {
			start = i
		}
	}
	switch word := strings.ToLower(name[start:]); word {
	case "url", "urls", "uri", "uris", "endpoint", "endpoints", "href", "webhook", "proxy", "$schema":
		return "uri"
	case "host", "hosts", "hostname", "hostnames", "domain", "domains", "server", "servers", "addr", "address", "addresses":
		return "hostname"
	case "ip", "ips":
		return "ipv4"
	case "email", "emails", "mail":
		return "email"
	case "command", "commands", "cmd", "script", "shell", "exec", "executable", "program", "argv":
		return "command"
	}
	switch name {
	case "mimeType":
		return "media-type"
	case "createdAt", "lastUpdatedAt", "lastModified":
		return "date-time"
	}
	return ""
}

// tolerates reports whether s is safe in the place of a string of format f.
func (f *format) tolerates(s string) bool {
	if f != nil && slices.Contains(f.values, s) {
		return true
	}
	return safe(s) && (f == nil || f.strict == nil || f.strict(s))
}

// admits reports whether s is also likely to be well formed.
func (f *format) admits(s string) bool {
	if f != nil && f.closed {
		return slices.Contains(f.values, s)
	}
	return f.tolerates(s)
}

// fit returns a harmless string of a length that t allows, well formed if it can be.
func (f *format) fit(t *textShape) string {
	plain := f.values[0]
	if host := strings.Index(plain, "a.invalid"); host >= 0 && len(plain) < t.min {
		return plain[:host] + strings.Repeat("a", t.min-len(plain)) + plain[host:]
	}
	if f.strict != nil {
		return t.fit(strings.Repeat("!", t.min)) // neither a host nor a command
	}
	return t.fit(plain)
}
