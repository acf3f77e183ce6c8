package schema

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPattern bounds the text of a pattern, and ten times it the compiled
// program, whose size multiplies the cost of every match.
const maxPattern = 2000

var escapes = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]+\}|.)`)

// goPattern respells an ECMAScript pattern for Go, and reports whether Go can use it.
func goPattern(text string) (string, bool) {
	if len(text) > maxPattern {
		return "", false
	}
	text = escapes.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) > 2 && escape[1] == 'u' {
			return `\x{` + strings.Trim(escape[2:], "{}") + "}"
		}
		return escape
	})
	re, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return "", false
	}
	program, err := syntax.Compile(re.Simplify())
	return text, err == nil && len(program.Inst) <= 10*maxPattern
}

type pattern struct {
	re     *regexp.Regexp
	syntax *syntax.Regexp
}

func newPattern(re *regexp.Regexp) *pattern {
	parsed, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		panic(err) // regexp has parsed it already
	}
	return &pattern{re, parsed}
}

// matching returns a string that most likely matches p, with its repetitions
// stretched towards the given length.
func (w *writer) matching(p *pattern, length int) string {
	m := matcher{writer: w, length: length, dice: dice{span: 1}}
	m.emit(p.syntax)
	w.steps += m.visits / 16
	return string(m.text)
}

type matcher struct {
	*writer
	dice   dice
	length int
	text   []rune
	visits int
}

func (m *matcher) emit(re *syntax.Regexp) {
	if m.visits++; m.visits > 4*longText {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase != 0 {
				r = unicode.ToLower(r)
			}
			m.text = append(m.text, r)
		}
		m.visits += len(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		m.text = append(m.text, rune(plainCharacters[m.pick(&m.dice, len(plainCharacters))]))
	case syntax.OpCharClass:
		m.class(re.Rune)
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			m.emit(sub)
		}
	case syntax.OpAlternate:
		m.emit(oneOf(m.writer, &m.dice, re.Sub))
	case syntax.OpStar:
		m.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		m.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		m.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		m.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (m *matcher) repeat(re *syntax.Regexp, least, most int) {
	most = atMost(longText, most)
	count := least + m.pick(&m.dice, min(most-least+1, 4))
	for i := 0; i < most && (i < count || len(m.text) < m.length) && m.visits <= 4*longText; i++ {
		m.emit(re)
	}
}

const plainCharacters = "ab1cxz0AZ9_-"

// class adds one character from ranges, which holds pairs of first and last.
// Plain ones are preferred: the others often make a string unsafe.
func (m *matcher) class(ranges []rune) {
	if len(ranges) == 0 {
		return
	}
	n := m.pick(&m.dice, 16)
	for i := 0; n < len(plainCharacters) && i < len(plainCharacters); i++ {
		r := rune(plainCharacters[(n+i)%len(plainCharacters)])
		for j := 0; j < len(ranges) && ranges[j] <= r; j += 2 {
			if r <= ranges[j+1] {
				m.text = append(m.text, r)
				return
			}
		}
	}
	pair := 2 * m.pick(&m.dice, len(ranges)/2)
	r := ranges[pair] + rune(m.pick(&m.dice, min(int(ranges[pair+1]-ranges[pair])+1, 64)))
	if !utf8.ValidRune(r) {
		r = utf8.RuneError
	}
	m.text = append(m.text, r)
}
