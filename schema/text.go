package schema

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const longText = 4096 // characters in a string that is as long as it may be

type textShape struct {
	min, max int // in characters
	format   *format
	patterns []*pattern
	mentions []string // words from the description
}

var (
	shortWords = []string{"a", "abc", "hello", "x", "1", "0", "true", "null", "Abc", "a b", "-1", "foo_bar"}
	oddTexts   = []string{
		" ", "a\u2028", "\u0085", "\x00", "a\x00b", "😀", "e\u0301", "é", "日本語", "\u202eabc", "\ufeff", "\ufffd",
		"a\n", "\r\n", "\t", "İß", "\u2029", "\x7f", "%s%d", "%", "{}", "[", "{{a}}", "a\\", `"`, "'",
	}
	formatLike = []string{
		"https://a.invalid/", "user@a.invalid", "192.0.2.1", "2024-02-29", "2024-02-29T23:59:59Z", "dir/a.txt",
		"1.5", "1e9", "NaN", `{"a":1}`, "[1,2]", "a,b,c", "a=1", "a:b", "YQ==", "00000000-0000-4000-8000-000000000000",
	}
	longLengths = []int{16, 33, 65, 101, 129, 256, 257, 1025}
)

func (s *shape) buildText() {
	t := &s.text
	t.max = unbounded
	for _, p := range s.parts {
		if p.Always != nil {
			continue
		}
		t.min, t.max = max(t.min, p.MinLength), atMost(t.max, p.MaxLength)
		if p.Pattern != nil {
			t.patterns = append(t.patterns, newPattern(p.Pattern))
		}
		t.mentions = append(t.mentions, mentions(p.Description)...)
	}
	t.mentions = slices.DeleteFunc(t.mentions, func(word string) bool { return !t.allows(word) || !t.format.admits(word) })
}

var mention = sync.OnceValues(func() (quoted, listed *regexp.Regexp) {
	const word = `[\pL\pN_][\pL\pN_./+-]*`
	return regexp.MustCompile("\"([^\"]{1,40})\"|`([^`]{1,40})`|\\B'([^']{1,40})'\\B"),
		regexp.MustCompile(word + `(?:(?:,? +(?:or|and) +| *[,|] *)` + word + `)+`)
})

// mentions returns the words that a description quotes or lists. Many tools
// name their modes only there.
func mentions(description string) []string {
	if description == "" {
		return nil
	}
	description = description[:min(len(description), 2000)]
	quoted, listed := mention()
	var words []string
	for _, match := range quoted.FindAllStringSubmatch(description, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	for _, list := range listed.FindAllString(description, -1) {
		for _, word := range strings.FieldsFunc(list, func(r rune) bool { return r == ' ' || r == ',' || r == '|' }) {
			if word != "or" && word != "and" {
				words = append(words, strings.TrimRight(word, "."))
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func (t *textShape) allows(s string) bool {
	if n := utf8.RuneCountInString(s); n < t.min || n > t.max {
		return false
	}
	return !slices.ContainsFunc(t.patterns, func(p *pattern) bool { return !p.re.MatchString(s) })
}

// fit pads or cuts s to an allowed length.
func (t *textShape) fit(s string) string {
	switch n := utf8.RuneCountInString(s); {
	case n < t.min:
		return s + strings.Repeat("a", t.min-n)
	case n > t.max:
		return string([]rune(s)[:t.max])
	}
	return s
}

func (w *writer) text(s *shape, d dice) bool {
	t := &s.text
	if t.min > t.max || t.min > hardSize-len(w.out) {
		w.put(`""`)
		return false
	}
	class := w.pick(&d, 32)
	if len(s.samples) > 0 && class < 4 && !w.boundary {
		w.put(oneOf(w, &d, s.samples))
		return true
	}
	text := w.candidate(t, class, &d)
	if t.format == nil {
		text = t.fit(text)
	}
	ok := t.allows(text) && t.format.admits(text)
	if !ok {
		text, ok = w.fallback(t, &d)
	}
	if !ok && len(s.samples) > 0 {
		w.put(s.samples[0])
		return true
	}
	w.out = appendQuoted(w.out, text)
	return ok
}

// candidate returns a string that may turn out to be unsafe or not allowed.
func (w *writer) candidate(t *textShape, class int, d *dice) string {
	edge := w.boundary && !w.tight()
	switch {
	case len(t.mentions) > 0 && !edge && class >= 4 && class < 14:
		return oneOf(w, d, t.mentions)
	case len(w.Words) > 0 && !edge && class >= 10 && class < 22 && (t.format == nil || class >= 19):
		return oneOf(w, d, w.Words)
	case t.format != nil:
		return oneOf(w, d, t.format.values)
	case len(t.patterns) > 0 && edge && class%2 == 1:
		return w.matching(t.patterns[0], min(t.max, longText/16))
	case len(t.patterns) > 0:
		return w.matching(t.patterns[0], t.min)
	case edge && class%4 == 1:
		// Lengths are in characters, which a target may take for bytes.
		return strings.Repeat(oneOf(w, d, []string{"a", "é", "😀", "0"}), min(t.max, longText))
	case edge && class%4 > 1:
		return oneOf(w, d, oddTexts)
	case edge, class < 3, w.tight():
		return ""
	case class < 22:
		return oneOf(w, d, shortWords)
	case class < 26:
		return oneOf(w, d, oddTexts)
	case class < 28:
		return oneOf(w, d, formatLike)
	case class < 29:
		return strings.Repeat("a", oneOf(w, d, longLengths))
	}
	raw := make([]rune, 1+w.pick(d, 8))
	for i := range raw {
		raw[i] = rune(w.next())
	}
	return string(raw)
}

// fallback looks for any string that is safe and allowed. Failing that it
// returns one that is only safe.
func (w *writer) fallback(t *textShape, d *dice) (string, bool) {
	if t.format != nil {
		first := int(d.value % uint64(len(t.format.values)))
		for i := range t.format.values {
			if text := t.format.values[(first+i)%len(t.format.values)]; t.allows(text) {
				return text, true
			}
		}
		if text := t.format.fit(t); t.allows(text) {
			return text, true
		}
	}
	w.retrying++
	defer func() { w.retrying-- }()
	w.noise += uint32(d.value)
	for try := 0; try < 2*maxTries && !w.spent(); try++ {
		text := "a"
		if len(t.patterns) > 0 {
			text = w.matching(t.patterns[try%len(t.patterns)], t.min)
			if try%2 == 1 {
				text = underInvalid(text)
			}
		}
		if text = t.fit(text); t.allows(text) && t.format.tolerates(text) {
			return text, true
		}
		w.steps += 1 + len(text)/64
	}
	return "", false
}

// appendQuoted writes s as a JSON string. Unlike encoding/json it leaves
// U+2028 and its kin as they are, since those are what break line readers.
func appendQuoted(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"', r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, '\\', 'n')
		case r < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
