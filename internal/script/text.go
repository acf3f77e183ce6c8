package script

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/tools/txtar"
)

// Format is the version of the text form that Text writes.
const Format = 1

// Text returns the stored form of the case.
func (c *Case) Text() []byte {
	var comment, steps strings.Builder
	for line := range strings.Lines(strings.TrimSpace(c.Comment)) {
		if isMarker(line) {
			line = "> " + line
		}
		comment.WriteString(line)
	}
	for _, s := range c.Steps {
		steps.WriteString(s.String() + "\n")
	}
	return txtar.Format(&txtar.Archive{Comment: []byte(comment.String()), Files: []txtar.File{
		{Name: "case", Data: fmt.Appendf(nil, "format %d\ntarget %s\nrevision %s\n", Format, c.Target, c.Revision)},
		{Name: "steps", Data: []byte(steps.String())},
	}})
}

func isMarker(line string) bool {
	line = strings.TrimSpace(line)
	return len(line) >= 6 && strings.HasPrefix(line, "-- ") && strings.HasSuffix(line, " --")
}

// Hash names the case by what it does; the comment has no part in it.
func (c *Case) Hash() string {
	bare := *c
	bare.Comment = ""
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
