package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxDepth is the nesting at which values are only checked for syntax. The
	// library recurses, and takes quadratic time in the depth.
	maxDepth = 64

	// maxDigits bounds the digits and the exponent of a number. The library
	// computes with exact fractions, and panics when they get too large.
	maxDigits = 400
)

// decode parses JSON as encoding/json does with UseNumber, but refuses a
// repeated member name and applies the limits above. Its error is an *Invalid.
func decode(data []byte) (any, error) {
	d := decoder{text: string(data)}
	return d.document()
}

type decoder struct {
	text   string
	pos    int
	pruned bool     // a value at maxDepth was replaced by null
	twice  []string // the path to a repeated member, innermost first
}

func (d *decoder) document() (any, error) {
	v, ok := d.value(0)
	if ok {
		d.peek()
	}
	switch {
	case d.twice != nil:
		slices.Reverse(d.twice)
		return nil, &Invalid{Path: strings.Join(d.twice, "."), Reason: "appears twice", Repeated: true}
	case !ok || d.pos < len(d.text):
		return nil, &Invalid{Reason: fmt.Sprintf("not JSON at byte %d", d.pos)}
	}
	return v, nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (d *decoder) peek() byte {
	for ; d.pos < len(d.text); d.pos++ {
		if c := d.text[d.pos]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (d *decoder) accept(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.pos++
	return true
}

func (d *decoder) value(depth int) (any, bool) {
	switch {
	case depth == maxDepth:
		d.pruned = true
		return nil, d.skip()
	case d.accept('{'):
		return d.object(depth)
	case d.accept('['):
		return d.array(depth)
	}
	return d.scalar()
}

func (d *decoder) object(depth int) (any, bool) {
	members := tree{}
	for more := d.peek() != '}'; more; more = d.accept(',') {
		name, ok := d.name()
		if !ok {
			return nil, false
		}
		if _, ok := members[name]; ok {
			d.twice = []string{name}
			return nil, false
		}
		if members[name], ok = d.value(depth + 1); !ok {
			return d.failedIn(name)
		}
	}
	return members, d.accept('}')
}

func (d *decoder) array(depth int) (any, bool) {
	items := []any{}
	for more := d.peek() != ']'; more; more = d.accept(',') {
		item, ok := d.value(depth + 1)
		if !ok {
			return d.failedIn("*")
		}
		items = append(items, item)
	}
	return items, d.accept(']')
}

func (d *decoder) failedIn(step string) (any, bool) {
	if d.twice != nil {
		d.twice = append(d.twice, step)
	}
	return nil, false
}

// skip passes over a value of any depth without recursion.
func (d *decoder) skip() bool {
	var closers []byte
	for {
		if len(closers) > 0 && closers[len(closers)-1] == '}' {
			if _, ok := d.name(); !ok {
				return false
			}
		}
		if c := d.peek(); c == '{' || c == '[' {
			d.pos++
			if closer := c + ('}' - '{'); !d.accept(closer) {
				closers = append(closers, closer)
				continue
			}
		} else if _, ok := d.scalar(); !ok {
			return false
		}
		for len(closers) > 0 && d.accept(closers[len(closers)-1]) {
			closers = closers[:len(closers)-1]
		}
		if len(closers) == 0 {
			return true
		}
		if !d.accept(',') {
			return false
		}
	}
}

func (d *decoder) name() (string, bool) {
	name, ok := d.quoted()
	return name, ok && d.accept(':')
}

func (d *decoder) scalar() (any, bool) {
	switch d.peek() {
	case '"':
		return d.quoted()
	case 't':
		return true, d.word("true")
	case 'f':
		return false, d.word("false")
	case 'n':
		return nil, d.word("null")
	}
	return d.number()
}

func (d *decoder) word(w string) bool {
	if !strings.HasPrefix(d.text[d.pos:], w) {
		return false
	}
	d.pos += len(w)
	return true
}

func (d *decoder) quoted() (string, bool) {
	if !d.accept('"') {
		return "", false
	}
	start, escaped := d.pos, false
	for i := start; i < len(d.text) && d.text[i] >= ' '; i++ {
		switch d.text[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			d.pos = i + 1
			if !escaped {
				return d.text[start:i], true
			}
			var s string
			err := json.Unmarshal([]byte(d.text[start-1:d.pos]), &s)
			return s, err == nil
		}
	}
	return "", false
}

func (d *decoder) digits() string {
	start := d.pos
	for d.pos < len(d.text) && isDigit(d.text[d.pos]) {
		d.pos++
	}
	return d.text[start:d.pos]
}

func (d *decoder) number() (any, bool) {
	start := d.pos
	var sign, fraction string
	if d.word("-") {
		sign = "-"
	}
	whole := d.digits()
	if whole == "" || whole[0] == '0' && len(whole) > 1 {
		return nil, false
	}
	if d.word(".") {
		if fraction = d.digits(); fraction == "" {
			return nil, false
		}
	}
	var exponent int64
	if d.word("e") || d.word("E") {
		from := d.pos
		_ = d.word("-") || d.word("+")
		if d.digits() == "" {
			return nil, false
		}
		exponent, _ = strconv.ParseInt(d.text[from:d.pos], 10, 32) // saturates
	}
	if d.pos-start <= maxDigits && max(exponent, -exponent) <= maxDigits {
		return json.Number(d.text[start:d.pos]), true
	}
	return json.Number(sign + shorten(whole+fraction, exponent-int64(len(fraction)))), true
}

// shorten returns a number of manageable size that stands in for
// digits × 10^exponent: zero, whole or tiny if that is, and as large as any
// sensible bound.
func shorten(digits string, exponent int64) string {
	digits = strings.TrimLeft(digits, "0")
	if digits == "" {
		return "0"
	}
	kept := strings.TrimRight(digits, "0")
	if len(kept) > maxDigits {
		kept = kept[:maxDigits-1] + "1"
	}
	exponent += int64(len(digits) - len(kept))
	return kept + "e" + strconv.FormatInt(min(max(exponent, -2*maxDigits), maxDigits), 10)
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
