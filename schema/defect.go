package schema

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A Defect is the one thing that is wrong with a value.
type Defect struct {
	// Kind is one of:
	//
	//	dropped       a required member is missing
	//	null          a member is null
	//	retyped       a value has another type
	//	duplicated    a member appears twice
	//	recased       a required member's name is in another letter case
	//	null-item     a list holds a null
	//	out-of-range  a value breaks an enum, a bound, a length or a pattern
	//	unexpected    a closed object has one more member
	Kind string

	// Path is written as in [Invalid].
	Path string
}

// A site is a value in the output where a defect could go.
type site struct {
	shape      *shape
	member     *member // nil for an item and for the root
	path       string
	key        int // where the member's name starts
	start, end int
}

// An edit replaces out[from:to].
type edit struct {
	from, to int
	text     string
}

// A spoiler proposes an edit at a site, if its kind of defect can go there.
// The variant chooses among several.
type spoiler func(out []byte, at site, variant int) (edit, bool)

var spoilers = []struct {
	kind  string
	below string // what the defect's path adds to the site's
	spoil spoiler
}{
	{"dropped", "", drop},
	{"null", "", nullify},
	{"retyped", "", retype},
	{"duplicated", "", duplicate},
	{"recased", "", recase},
	{"null-item", "*", addNullItem},
	{"out-of-range", "", exceed},
	{"unexpected", unexpectedName, addMember},
}

// Defective returns a value that would be valid but for one defect, and that
// [Schema.Validate] rejects. It reports false if it finds none, as for a schema
// that allows anything. A member that came from [Generator.Hint] may be dropped
// or replaced, but is never changed inside.
func (g *Generator) Defective(s *Schema) (value []byte, d Defect, ok bool) {
	w := g.writer(s)
	w.recording = true
	firstKind, firstSite, variant := int(w.next()), int(w.next()), int(w.next())
	root := s.shape()
	if !w.value(root, w.roll(root.width)) {
		return nil, Defect{}, false
	}
	whole := site{shape: root, end: len(w.out)}

	// A defect in the root's own type says little, so it is the last resort.
	for _, sites := range [][]site{append(w.sites, whole), {whole}} {
		lastResort := len(sites) == 1
		for i := range spoilers {
			kind, tries := spoilers[(firstKind+i)%len(spoilers)], 0
			for j := 0; j < len(sites) && tries < maxTries/2; j++ {
				at := sites[(firstSite+j)%len(sites)]
				if at == whole && kind.kind == "retyped" && !lastResort {
					continue
				}
				e, ok := kind.spoil(w.out, at, variant)
				if !ok {
					continue
				}
				// In a union, the spoiled value may fit another branch.
				tries++
				if value := slices.Concat(w.out[:e.from], []byte(e.text), w.out[e.to:]); s.Validate(value) != nil {
					path := at.path
					if path != "" && kind.below != "" {
						path += "."
					}
					return value, Defect{Kind: kind.kind, Path: path + kind.below}, true
				}
			}
		}
	}
	return nil, Defect{}, false
}

func drop(out []byte, at site, _ int) (edit, bool) {
	if at.member == nil || !at.member.required {
		return edit{}, false
	}
	e := edit{from: at.key, to: at.end}
	if out[e.to] == ',' {
		e.to++
	} else if out[e.from-1] == ',' {
		e.from--
	}
	return e, true
}

// mayAllow reports whether s could allow a value of kind k.
func (s *shape) mayAllow(k kind) bool {
	return s.branches == nil && s.choices == nil && slices.Contains(s.kinds, k)
}

func nullify(_ []byte, at site, _ int) (edit, bool) {
	return edit{at.start, at.end, "null"}, at.member != nil && !at.shape.mayAllow(kindNull)
}

var strangers = []struct {
	kind kind
	text string
}{
	{kindString, `"a"`}, {kindInteger, "1"}, {kindArray, "[]"}, {kindObject, "{}"}, {kindBoolean, "true"},
	{kindNumber, "1.5"}, {kindString, `"1"`}, {kindArray, `["a"]`}, {kindInteger, "0"}, {kindString, `""`},
}

func retype(out []byte, at site, variant int) (edit, bool) {
	s := at.shape
	for i := range strangers {
		other := strangers[(variant+i)%len(strangers)]
		sameType := at.start < at.end && out[at.start] == other.text[0] ||
			s.choices != nil && slices.Contains(s.kinds, other.kind) && len(s.kinds) < 3
		if !sameType && !s.mayAllow(other.kind) && (other.kind != kindInteger || !s.mayAllow(kindNumber)) {
			return edit{at.start, at.end, other.text}, true
		}
	}
	return edit{}, false
}

// duplicate repeats the value too: whichever copy a target reads, it reads one
// that the caller has seen.
func duplicate(out []byte, at site, _ int) (edit, bool) {
	if at.member == nil {
		return edit{}, false
	}
	return edit{at.end, at.end, "," + string(out[at.key:at.end])}, true
}

func recase(_ []byte, at site, variant int) (edit, bool) {
	if at.member == nil || !at.member.required {
		return edit{}, false
	}
	name := at.member.name
	first, size := utf8.DecodeRuneInString(name)
	spellings := []string{string(unicode.ToUpper(first)) + name[size:], strings.ToUpper(name), strings.ToLower(name)}
	for i := range spellings {
		if other := spellings[(variant+i)%len(spellings)]; other != name && name != "" {
			return edit{at.key, at.start - 1, string(appendQuoted(nil, other))}, true
		}
	}
	return edit{}, false
}

// extend adds text at the end of the list or object at the site.
func extend(out []byte, at site, brackets, text string) (edit, bool) {
	if at.end-at.start < 2 || out[at.start] != brackets[0] || out[at.end-1] != brackets[1] {
		return edit{}, false
	}
	if strings.TrimSpace(string(out[at.start+1:at.end-1])) != "" {
		text = "," + text
	}
	return edit{at.end - 1, at.end - 1, text}, true
}

func addNullItem(out []byte, at site, _ int) (edit, bool) {
	if a := at.shape.array; at.shape.branches == nil && (a.rest == nil || a.max != unbounded) {
		// A list of bounded length may be full, and would then have two defects.
		return edit{at.start, at.end, "[null]"}, a.rest != nil && a.min <= 1 && a.max >= 1 && out[at.start] == '['
	}
	return extend(out, at, "[]", "null")
}

const unexpectedName = "unexpected"

func addMember(out []byte, at site, _ int) (edit, bool) {
	if o := at.shape.object; o.other == nil || !slices.Contains(o.other.parts, nothing) {
		return edit{}, false
	}
	return extend(out, at, "{}", `"`+unexpectedName+`":1`)
}

func exceed(out []byte, at site, variant int) (edit, bool) {
	if at.start == at.end {
		return edit{}, false
	}
	s, old := at.shape, string(out[at.start:at.end])
	var options []string
	switch first := old[0]; {
	case first == '"' && (s.choices != nil || s.branches != nil):
		options = []string{`"unlisted"`, `""`}
	case first == '"':
		options = s.text.outside()
	case (first == '-' || isDigit(first)) && s.choices != nil:
		options = []string{"-12345"}
	case first == '-' || isDigit(first):
		options = s.number.outside
	case first == '[':
		options = s.array.outside(old)
	}
	if len(options) == 0 {
		return edit{}, false
	}
	return edit{at.start, at.end, options[variant%len(options)]}, true
}

// outside returns strings, as JSON, that break a limit of t.
func (t *textShape) outside() []string {
	filler := "a"
	if t.format != nil {
		filler = "!" // letters could name a host
	}
	var options []string
	add := func(filler string, n int) { options = append(options, `"`+strings.Repeat(filler, n)+`"`) }
	if t.min > 0 && t.min < softSize {
		add(filler, t.min-1)
	}
	if t.max < softSize {
		add(filler, t.max+1)
	}
	if len(t.patterns) > 0 && t.min < softSize {
		add("!", min(max(t.min, 1), t.max))
	}
	return options
}

// outside returns lists that are one item too short or too long, made from a valid one.
func (a *arrayShape) outside(valid string) []string {
	list, _ := jsontree.Parse(valid)
	var items []string
	for _, item := range list.List() {
		items = append(items, item.Text)
	}
	var options []string
	add := func(items []string) { options = append(options, "["+strings.Join(items, ",")+"]") }
	if a.min > 0 && a.min <= len(items) {
		add(items[:a.min-1])
	}
	if n := len(items); n > 0 && n <= a.max && a.max < softSize/len(items[n-1]) && (!a.unique || n == a.max) {
		add(append(items, slices.Repeat(items[n-1:], a.max+1-n)...))
	}
	return options
}
