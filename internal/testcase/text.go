package testcase

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Format is the newest version of the text form.
const Format = 3

// format returns the oldest version that can hold the case, so that older releases read what they can play.
func (c *Case) format() int {
	if c.Settings.Given() || slices.ContainsFunc(c.AllSteps(), Step.needsFormat3) {
		return 3
	}
	if len(c.Before) > 0 || c.Finds != "" || c.Tries > 1 {
		return 2
	}
	return 1
}

func (s Step) needsFormat3() bool {
	refers := s.Form == JSON && strings.Contains(s.Data, "${") && (Reference.MatchString(s.Data) || strings.Contains(s.Data, Counter))
	return refers || s.Verb == Expect || s.IsOAuth() || s.Any(SinceFormat3) || s.Is(Resume, "listening")
}

// Text returns the stored form of the case.
func (c *Case) Text() []byte {
	var comment strings.Builder
	for line := range strings.Lines(strings.TrimSpace(c.Comment)) {
		if isMarker(line) {
			line = "> " + line
		}
		comment.WriteString(line)
	}
	// Package txtar would bring all that x/tools requires into the module of each user of package fuzz.
	text := appendSection(endLine([]byte(comment.String())), "case", c.settingsText())
	for _, earlier := range c.Before {
		text = appendSection(text, "before", earlier.text(c.Revision))
	}
	return appendSection(text, "steps", appendSteps(nil, c.Steps))
}

func appendSection(text []byte, name string, data []byte) []byte {
	return endLine(append(append(text, "-- "+name+" --\n"...), data...))
}

func endLine(text []byte) []byte {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		return append(text, '\n')
	}
	return text
}

func (c *Case) settingsText() []byte {
	text := fmt.Appendf(nil, "format %d\ntarget %s\nrevision %s\n", c.format(), c.Target, c.Revision)
	if c.Settings.Given() {
		text = fmt.Appendf(text, "settings %s\n", c.Settings)
	}
	if c.Finds != "" {
		text = fmt.Appendf(text, "finds %s\n", c.Finds)
	}
	if c.Tries > 1 {
		text = fmt.Appendf(text, "tries %d\n", min(c.Tries, MaxTries))
	}
	return text
}

// text leaves out the settings that have their defaults: once, and in the revision of the case.
func (e Earlier) text(ofCase schema.Revision) (text []byte) {
	if e.Times > 1 {
		text = fmt.Appendf(text, "times %d\n", min(e.Times, MaxTimes))
	}
	if e.Revision != "" && e.Revision != ofCase {
		text = fmt.Appendf(text, "revision %s\n", e.Revision)
	}
	return appendSteps(text, e.Steps)
}

func appendSteps(text []byte, steps []Step) []byte {
	for _, s := range steps {
		text = fmt.Appendln(text, s)
	}
	return text
}

func isMarker(line string) bool {
	line = strings.TrimSpace(line)
	return len(line) >= 6 && strings.HasPrefix(line, "-- ") && strings.HasSuffix(line, " --")
}

// Hash names the case by what it does. The comment, Finds and Tries have no part in it.
func (c *Case) Hash() string {
	bare := *c
	bare.Comment, bare.Finds, bare.Tries = "", "", 0
	sum := sha256.Sum256(bare.Text())
	return hex.EncodeToString(sum[:8])
}

// MarshalText lets a case travel in JSON as its text form.
func (c *Case) MarshalText() ([]byte, error) { return c.Text(), nil }

// UnmarshalText is the inverse of MarshalText.
func (c *Case) UnmarshalText(text []byte) error {
	parsed, err := Parse("case", text)
	if err == nil {
		*c = *parsed
	}
	return err
}

// String returns the step as one line of a text case.
func (s Step) String() string {
	words := []string{s.Verb.String()}
	if s.Verb.hasMethod() {
		words = append(words, escapeWord(s.Method))
	}
	for _, o := range s.Options {
		words = append(words, o.String())
	}
	switch {
	case s.Form.Generated():
		words = append(words, formNames[s.Form]+":"+hex.EncodeToString([]byte(s.Data)))
	case s.Form == JSON:
		words = append(words, s.Data)
	case s.Form == Bytes:
		words = append(words, strconv.Quote(s.Data))
	}
	return strings.Join(words, " ")
}

func (o Option) String() string {
	if o.Value == "" {
		return string(o.Key)
	}
	return string(o.Key) + "=" + escapeWord(o.Value)
}

// escapeWord percent-encodes what would end a word or be hard to see.
func escapeWord(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c <= ' ' || c > '~' || c == '%' {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
