package jsontree

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	// MaxDepth is the nesting below which values are Opaque.
	MaxDepth = 100
	// maxValues bounds the memory of one tree; later lists and objects are Opaque.
	maxValues = 500_000
	// fewKeys is what an object that was begun may still hold, so that a message keeps its envelope.
	fewKeys = 100
)

// A SyntaxError says where text stops being JSON.
type SyntaxError struct{ Offset int }

func (e *SyntaxError) Error() string { return fmt.Sprintf("not JSON at byte %d", e.Offset+1) }

// Parse reads exactly one value.
func Parse(text string) (*Value, error) {
	p := parser{text: text}
	v := p.value(0)
	if p.space(); v == nil || p.at < len(text) {
		return nil, &SyntaxError{min(p.at, len(text))}
	}
	return v, nil
}

// MustParse is Parse for text that the program wrote itself.
func MustParse(text string) *Value {
	v, err := Parse(text)
	if err != nil {
		panic(fmt.Sprintf("jsontree: %v: %.200q", err, text))
	}
	return v
}

type parser struct {
	text   string
	at     int
	values int
	slab   []Value
}

func (p *parser) space() {
	for p.at < len(p.text) {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return
		}
		p.at++
	}
}

func (p *parser) take(set string) bool {
	if p.at < len(p.text) && strings.IndexByte(set, p.text[p.at]) >= 0 {
		p.at++
		return true
	}
	return false
}

func (p *parser) takeByte(c byte) bool {
	if p.at < len(p.text) && p.text[p.at] == c {
		p.at++
		return true
	}
	return false
}

func (p *parser) value(depth int) *Value {
	if p.space(); p.at == len(p.text) {
		return nil
	}
	if len(p.slab) == 0 {
		p.slab = make([]Value, min(1+(len(p.text)-p.at)/16, 32))
	}
	v, start, ok := &p.slab[0], p.at, false
	p.slab = p.slab[1:]
	p.values++
	switch c := p.text[p.at]; {
	case (c == '[' || c == '{') && (depth >= MaxDepth || p.values > maxValues):
		v.Kind, ok = Opaque, p.skip()
	case c == '[':
		v.Kind = Array
		ok = p.items(v, "]", depth)
	case c == '{':
		v.Kind = Object
		ok = p.items(v, "}", depth)
	default:
		ok = p.scalar(v)
	}
	if !ok {
		return nil
	}
	v.Text = p.text[start:p.at]
	return v
}

func (p *parser) scalar(v *Value) (ok bool) {
	switch {
	case strings.HasPrefix(p.text[p.at:], `"`):
		v.Kind = String
		v.str, ok = p.string()
		return ok
	case p.word("null"):
		return true
	case p.word("true") || p.word("false"):
		v.Kind = Bool
		return true
	}
	v.Kind = Number
	return p.number()
}

// name reads a member's name and the colon after it.
func (p *parser) name() (string, bool) {
	p.space()
	name, ok := p.string()
	p.space()
	return name, ok && p.take(":")
}

func (p *parser) word(w string) bool {
	ok := strings.HasPrefix(p.text[p.at:], w)
	if ok {
		p.at += len(w)
	}
	return ok
}

func (p *parser) digits() bool {
	start := p.at
	for p.at < len(p.text) && p.text[p.at]-'0' < 10 {
		p.at++
	}
	return p.at > start
}

func (p *parser) number() bool {
	p.take("-")
	if !p.take("0") && !p.digits() || p.take(".") && !p.digits() {
		return false
	}
	if p.take("eE") {
		p.take("+-")
		return p.digits()
	}
	return true
}

func (p *parser) string() (string, bool) {
	start, escaped := p.at, false
	if !p.take(`"`) {
		return "", false
	}
	for ; p.at < len(p.text) && p.text[p.at] >= ' '; p.at++ {
		switch p.text[p.at] {
		case '\\':
			escaped = true
			p.at++
		case '"':
			p.at++
			if !escaped {
				return p.text[start+1 : p.at-1], true
			}
			var s string
			err := json.Unmarshal([]byte(p.text[start:p.at]), &s)
			return s, err == nil
		}
	}
	return "", false
}

func (p *parser) items(v *Value, closer string, depth int) bool {
	start := p.at
	p.at++
	if p.space(); p.take(closer) {
		return true
	}
	v.Items = make([]*Value, 0, 4)
	for {
		if p.values > maxValues && (v.Kind == Array || len(v.Keys) > fewKeys) {
			*v, p.at = Value{Kind: Opaque}, start
			return p.skip()
		}
		if v.Kind == Object {
			key, ok := p.name()
			if !ok {
				return false
			}
			if v.Keys == nil {
				v.Keys = make([]string, 0, 4)
			}
			v.Keys = append(v.Keys, key)
		}
		item := p.value(depth + 1)
		if item == nil {
			return false
		}
		v.Items = append(v.Items, item)
		if p.space(); !p.take(",") {
			return p.take(closer)
		}
	}
}

// skip checks a list or object of any depth, without recursion and without keeping it.
func (p *parser) skip() bool {
	var closers []byte
	for {
		inObject := len(closers) > 0 && closers[len(closers)-1] == '}'
		if inObject {
			if _, ok := p.name(); !ok {
				return false
			}
		}
		if p.space(); p.takeByte('[') || p.takeByte('{') {
			closer := p.text[p.at-1] + ('}' - '{')
			if p.space(); !p.takeByte(closer) {
				closers = append(closers, closer)
				continue
			}
		} else if !p.scalar(&Value{}) {
			return false
		}
		for p.space(); len(closers) > 0 && p.takeByte(closers[len(closers)-1]); {
			if closers = closers[:len(closers)-1]; len(closers) > 0 {
				p.space()
			}
		}
		if len(closers) == 0 {
			return true
		}
		if !p.take(",") {
			return false
		}
	}
}
