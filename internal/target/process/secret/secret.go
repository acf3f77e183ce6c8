// Package secret keeps the credentials that a target was given out of what is shown and stored.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands for a secret.
const Mask = "REDACTED"

// A Set is the values to hide. It is safe for concurrent use.
type Set struct {
	mu     sync.RWMutex
	values []string
}

// Short values are settings more often than not, and hiding "1" or "true" would garble every report.
const shortest, shortestNamed = 8, 4

var telling = regexp.MustCompile(`(?i)key|token|secret|pass|_pwd|auth|cred|cookie|sig`)

// Add hides the value of a header, variable or parameter, and the credentials inside it.
func (s *Set) Add(name, value string) {
	least := shortest
	if telling.MatchString(name) {
		least = shortestNamed
	}
	s.add(value, least)
	if _, credential, ok := strings.Cut(value, " "); ok && least == shortestNamed {
		s.add(credential, least)
		if decoded, err := base64.StdEncoding.DecodeString(credential); err == nil {
			_, password, _ := strings.Cut(string(decoded), ":")
			s.add(password, least)
		}
	}
	s.AddURL(value)
}

// AddHeader hides the values of HTTP headers.
func (s *Set) AddHeader(header map[string][]string) {
	for name, values := range header {
		for _, value := range values {
			s.Add(name, value)
		}
	}
}

// AddInherited hides the variables of an environment whose names say that they are credentials.
func (s *Set) AddInherited(environ []string) {
	for _, setting := range environ {
		if name, value, _ := strings.Cut(setting, "="); credentialName.MatchString(name) {
			s.add(value, shortest)
		}
	}
}

var credentialName = regexp.MustCompile(`(?i)(?:^|_)(?:(?:api)?key|token|secret|password|passwd|credentials?)(?:$|_)`)

// tokenLike matches a part of a path that is more likely a key than a word.
var tokenLike = regexp.MustCompile(`^[\w=~-]{20,}$`)

// AddURL hides the user, the query's values and any key in the path, if text is a URL.
func (s *Set) AddURL(text string) {
	u, err := url.Parse(strings.ReplaceAll(text, ":{port}", ":1"))
	if err != nil || u.Host == "" {
		return
	}
	password, has := u.User.Password()
	if !has {
		password = u.User.Username()
	}
	s.add(password, shortestNamed)
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, raw, _ := strings.Cut(pair, "=")
		value, _ := url.QueryUnescape(raw)
		s.Add(name, raw)
		s.Add(name, value)
	}
	for part := range strings.SplitSeq(u.Path, "/") {
		if tokenLike.MatchString(part) {
			s.add(part, shortest)
		}
	}
}

// AddArgs hides what a command line gives to flags such as --api-key, and the credentials in its URLs.
func (s *Set) AddArgs(args []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case joined && telling.MatchString(name) && !strings.Contains(name, "/"):
			s.Add(name, value)
		case strings.HasPrefix(arg, "-") && telling.MatchString(arg) && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			s.Add(arg, args[i+1])
		}
		if name, value, ok := strings.Cut(arg, ":"); ok && telling.MatchString(name) && !strings.ContainsAny(name, "/\\ ") {
			s.Add(name, strings.TrimSpace(value)) // a header
		}
		s.AddURL(arg)
		s.AddURL(value)
	}
}

// add takes a value in each spelling in which a target may repeat it, and keeps the longest first.
func (s *Set) add(value string, least int) {
	if len(value) < least || strings.Contains(value, "{port}") || strings.Contains(value, "{scratch}") {
		return
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	spellings := []string{value, url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(value, "/", `\/`)}
	for _, escape := range []bool{true, false} {
		quoted.Reset()
		encoder.SetEscapeHTML(escape)
		_ = encoder.Encode(value) // a string always encodes
		spellings = append(spellings, quoted.String()[1:quoted.Len()-2])
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spelling := range spellings {
		if !slices.Contains(s.values, spelling) {
			s.values = append(s.values, spelling)
		}
	}
	slices.SortStableFunc(s.values, func(a, b string) int { return len(b) - len(a) })
}

// Hide masks each secret in text, and the start of one where the text was clipped.
func (s *Set) Hide(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, Mask)
	}
	for _, value := range s.values {
		if !strings.Contains(text, value[:shortestNamed]) {
			continue
		}
		for n := min(len(value)-1, len(text)); n >= shortestNamed; n-- {
			text = strings.ReplaceAll(text, value[:n]+"…", Mask+"…")
		}
	}
	return text
}
