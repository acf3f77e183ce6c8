package schema

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// Past a soft limit only what the schema demands is added. At a hard one the
// generator gives up on being valid.
const (
	softSize, hardSize   = 32 << 10, 256 << 10
	softSteps, hardSteps = 2000, 30000
	softDepth, hardDepth = 8, 32

	maxTries = 12  // for a value that can only be found by trial
	wideList = 128 // items in a list that is as long as it may be
)

// A Source supplies the bytes from which a [Generator] makes its choices. Once it is exhausted it gives 0 for ever.
type Source interface{ Byte() byte }

// A Generator makes JSON values from schemas. Equal bytes from the Source give
// equal values, and zeros give the smallest: required members only.
//
// What it makes up is safe to hand to a real tool: hosts are under .invalid,
// addresses are in the documentation ranges, paths are relative, and nothing
// is a shell command. Words, defaults and examples are used only if they are as safe.
// The values of const and enum are the target's own, and are used as they are.
//
// If a schema allows no value, or only ones that are huge, unsafe or too hard
// to find, the result is still JSON of bounded size, but is not valid.
type Generator struct {
	Source  Source
	Words   []string // from the target's code; may be empty
	Numbers []int64  // likewise

	// Hint, if set, is asked for the JSON of each member that the generator has
	// decided to include. The path holds member names from the root, without
	// list indexes, and is only good during the call. A nil result means
	// generate it; anything else is used as it is.
	Hint func(path []string) []byte
}

// Valid returns compact JSON that s allows.
func (g *Generator) Valid(s *Schema) []byte {
	w := g.writer(s)
	return w.run(s)
}

// Boundary is like Valid, but its numbers, strings and lists are at their limits.
func (g *Generator) Boundary(s *Schema) []byte {
	w := g.writer(s)
	w.boundary = true
	return w.run(s)
}

// A writer holds the state of one value in the making.
type writer struct {
	*Generator
	doc      *document
	boundary bool
	out      []byte
	path     []string // member names
	depth    int
	steps    int
	hints    int // used so far

	// While retrying is above zero, bytes come from noise. A Source that is
	// exhausted would repeat the failure, and one that is not would lose its place.
	retrying int
	noise    uint32

	recording bool
	trail     []string // like path, with "*" for items
	sites     []site
}

func (g *Generator) writer(s *Schema) writer {
	return writer{Generator: g, doc: s.doc, out: make([]byte, 0, 256)}
}

func (w *writer) run(s *Schema) []byte {
	root := s.shape()
	w.value(root, w.roll(root.width))
	return w.out
}

func (w *writer) next() byte {
	switch {
	case w.retrying > 0:
		w.noise = w.noise*1664525 + 1013904223
		return byte(w.noise >> 24)
	case w.Source == nil:
		return 0
	}
	return w.Source.Byte()
}

// dice are bytes set aside for the decisions about one value, as a number
// below span. An object rolls for all its members before it writes any, so a
// change to one member seldom moves the bytes of another.
type dice struct{ value, span uint64 }

func (w *writer) roll(width int) dice {
	d := dice{span: 1}
	for range width {
		d.value += d.span * uint64(w.next())
		d.span <<= 8
	}
	return d
}

// pick returns a number below n, reading more bytes only if d has run out.
func (w *writer) pick(d *dice, n int) int {
	k := uint64(max(n, 1))
	for d.span < k {
		d.value += d.span * uint64(w.next())
		d.span <<= 8
	}
	v := d.value % k
	d.value, d.span = d.value/k, (d.span+k-1)/k
	return int(v)
}

func oneOf[T any](w *writer, d *dice, list []T) T { return list[w.pick(d, len(list))] }

func (w *writer) tight() bool {
	return w.depth >= softDepth || w.steps > softSteps || len(w.out) > softSize
}

func (w *writer) spent() bool { return w.steps > hardSteps || len(w.out) > hardSize }

// A mark is a point to which the output can be taken back.
type mark struct{ out, sites int }

func (w *writer) mark() mark  { return mark{len(w.out), len(w.sites)} }
func (w *writer) undo(m mark) { w.out, w.sites = w.out[:m.out], w.sites[:m.sites] }
func (w *writer) put(s string) {
	w.out = append(w.out, s...)
}

// value writes some JSON value, and reports whether s allows it.
func (w *writer) value(s *shape, d dice) bool {
	start, hints := w.mark(), w.hints
	ok := w.attempt(s, d)
	if !s.verify {
		return ok
	}
	w.retrying++
	defer func() { w.retrying-- }()
	for try := 1; ; try++ {
		if ok && (w.hints > hints || w.confirm(s, w.out[start.out:])) {
			return true
		}
		if try == maxTries || w.spent() {
			return false
		}
		w.undo(start)
		hints = w.hints
		ok = w.attempt(s, w.roll(s.width))
	}
}

func (w *writer) confirm(s *shape, text []byte) bool {
	v, err := decode(text)
	if err != nil {
		return false
	}
	ok, work := w.doc.satisfies(s.parts, v)
	w.steps += work/4 + len(text)/256
	return ok
}

func (w *writer) attempt(s *shape, d dice) bool {
	w.steps++
	switch {
	case len(s.kinds) == 0 || w.depth > hardDepth || w.spent():
		w.put("null")
		return false
	case s.choices != nil:
		w.put(oneOf(w, &d, s.choices))
		return true
	}

	// The dice choose where to start; the other options are fallbacks.
	options := len(s.kinds)
	if s.branches != nil {
		options = len(s.branches)
	}
	first := w.pick(&d, options)
	if w.tight() {
		first = 0
	}
	if first == 0 && s.branches == nil && s.kinds[0] >= kindObject && w.depth >= softDepth/2 {
		first = max(0, slices.Index(s.kinds, kindNull)) // ends a required, nullable recursion
	}
	start := w.mark()
	for i := range options {
		w.undo(start)
		option := (first + i) % options
		if s.branches != nil {
			if w.value(w.doc.shape(s.branches[option]), d) {
				return true
			}
		} else if w.ofKind(s, s.kinds[option], d) {
			return true
		}
		if w.spent() {
			break
		}
	}
	return false
}

func (w *writer) ofKind(s *shape, k kind, d dice) bool {
	switch k {
	case kindString:
		return w.text(s, d)
	case kindInteger, kindNumber:
		return w.number(s, d)
	case kindBoolean:
		w.out = strconv.AppendBool(w.out, w.pick(&d, 2) == 1)
		return true
	case kindNull:
		w.put("null")
		return true
	}
	if len(s.samples) > 0 && w.Hint == nil && w.pick(&d, 8) == 7 {
		w.put(oneOf(w, &d, s.samples))
		return true
	}
	w.depth++
	defer func() { w.depth-- }()
	if k == kindObject {
		return w.object(s, d)
	}
	return w.array(&s.array, d)
}

// presence is how many times in eight an optional member appears, by depth.
var presence = [softDepth]int{5, 5, 5, 3, 3, 2, 1, 1}

// A plan is what an object has decided about one of its members.
type plan struct {
	present, needed bool
	dice            dice
}

func (w *writer) plan(o *objectShape, plans []plan) []plan {
	w.steps += len(o.members) / 8
	count := 0
	for _, m := range o.members {
		p := plan{present: m.required, needed: m.required, dice: dice{span: 1}}
		switch {
		case m.required:
			p.dice = w.roll(w.doc.shape(&m.value).width)
		case !w.tight():
			p.dice = w.roll(max(1, w.doc.shape(&m.value).width))
			p.present = w.pick(&p.dice, 8) >= 8-presence[w.depth] && count < o.max
		}
		if p.present {
			count++
		}
		plans = append(plans, p)
	}
	for i := 0; count < o.min && i < len(plans); i++ {
		if !plans[i].present {
			plans[i].present = true
			count++
		}
	}
	var bring func(i int)
	bring = func(i int) {
		for _, other := range o.members[i].needs {
			was := plans[other].present
			plans[other].present, plans[other].needed = true, true
			if !was {
				bring(other)
			}
		}
	}
	for i := range plans {
		if plans[i].present {
			bring(i)
		}
	}
	return plans
}

func (w *writer) object(s *shape, d dice) bool {
	o := &s.object
	var room [12]plan
	ok, count := true, 0
	w.put("{")
	for i, p := range w.plan(o, room[:0]) {
		if !p.present {
			continue
		}
		m, start := o.members[i], w.mark()
		switch {
		case w.member(m, p.dice, count):
		case !p.needed:
			w.undo(start)
			continue
		default:
			ok = false
		}
		count++
		// Near the root a failed value is what the caller gets, so it is finished.
		if !ok && (w.depth > 2 || w.spent()) {
			break
		}
	}
	want := o.min
	if o.open && !w.tight() {
		want = max(want, min(count+oneOf(w, &d, otherCounts), o.max))
	}
	var taken []string
	for misses := 0; ok && count < want && misses < maxTries && !w.spent(); {
		start := w.mark()
		if m := w.otherMember(s, taken, misses); m != nil && w.member(m, w.roll(2), count) {
			taken = append(taken, m.name)
			count++
			continue
		}
		w.undo(start)
		if misses++; count >= o.min {
			break
		}
	}
	w.put("}")
	return ok && o.min <= count && count <= o.max
}

var (
	otherCounts = []int{0, 0, 1, 0, 1, 2, 0, 1}
	otherNames  = []string{"a", "b", "key", "x-1", "constructor", "A.1", "toString", "0"}
)

// otherMember makes up a member that s does not declare, or returns nil.
func (w *writer) otherMember(s *shape, taken []string, misses int) *member {
	if misses > 0 {
		w.retrying++
		defer func() { w.retrying-- }()
	}
	w.steps += 1 + len(taken)/16
	o, d := &s.object, w.roll(1)
	var name string
	switch {
	case len(o.patterns) > 0:
		name = w.matching(oneOf(w, &d, o.patterns), 0)
	case o.names != nil:
		start := w.mark()
		ok := w.value(w.doc.shape(o.names), d)
		v, _ := decode(w.out[start.out:])
		w.undo(start)
		if name, _ = v.(string); !ok {
			return nil
		}
	// In the protocol's own open objects, a word might be a name with a meaning.
	case w.pick(&d, 2) == 1 && len(w.Words) > 0 && (!w.doc.protocol || slices.Contains(w.path, "arguments")):
		name = oneOf(w, &d, w.Words)
	default:
		if name = oneOf(w, &d, otherNames); slices.Contains(taken, name) {
			name += strconv.Itoa(len(taken))
		}
	}
	// Many decoders ignore the case of names.
	declared := slices.ContainsFunc(o.members, func(m *member) bool { return strings.EqualFold(m.name, name) })
	if declared || slices.Contains(taken, name) || !safe(name) {
		return nil
	}
	m := &member{name: name, key: string(appendQuoted(nil, name)) + ":"}
	if len(o.patterns) > 0 || formatByName(name) != "" {
		m.value.parts, m.value.name = s.memberSchemas(name), name
	} else {
		m.value.built.Store(w.doc.shape(o.other))
	}
	return m
}

// member writes a member that has the given number before it.
func (w *writer) member(m *member, d dice, before int) bool {
	if before > 0 {
		w.put(",")
	}
	at := site{shape: w.doc.shape(&m.value), member: m, key: len(w.out)}
	w.put(m.key)
	w.path = append(w.path, m.name)
	var hint []byte
	if w.Hint != nil {
		hint = w.Hint(w.path)
	}
	ok := w.inner(at, m.name, d, hint)
	w.path = w.path[:len(w.path)-1]
	return ok
}

// inner writes the value of a member or an item, and records where it is.
func (w *writer) inner(at site, step string, d dice, hint []byte) bool {
	at.start = len(w.out)
	if w.recording {
		w.trail = append(w.trail, step)
	}
	ok := true
	if hint != nil {
		w.out = append(w.out, hint...)
		w.hints++
	} else {
		ok = w.value(at.shape, d)
	}
	if w.recording {
		at.end, at.path = len(w.out), strings.Join(w.trail, ".")
		w.sites = append(w.sites, at)
		w.trail = w.trail[:len(w.trail)-1]
	}
	return ok
}

var itemCounts = []int{0, 1, 1, 2, 1, 3, 2, 1, 0, 1, 1, 2, 1, 3, 2, 8}

func (w *writer) array(a *arrayShape, d dice) bool {
	want := a.min
	switch {
	case w.tight():
	case w.boundary:
		want = oneOf(w, &d, []int{a.min, a.min + 1, max(a.min, min(a.max, wideList)), a.min + 1})
	default:
		want += oneOf(w, &d, itemCounts) / (1 + w.depth/5)
	}
	want = min(want, a.max)

	w.put("[")
	var seen [][]byte
	count, misses := 0, 0
	for count < want && misses < maxTries && !w.spent() && (count < a.min || !w.tight()) {
		item := a.rest
		if count < len(a.prefix) {
			item = a.prefix[count]
		}
		s, start := w.doc.shape(item), w.mark()
		if count > 0 {
			w.put(",")
		}
		from := len(w.out)
		w.retrying += misses
		ok := w.inner(site{shape: s}, "*", w.roll(s.width), nil)
		w.retrying -= misses
		if ok && a.unique {
			w.steps += len(seen) / 16
			text := w.out[from:]
			if ok = !slices.ContainsFunc(seen, func(other []byte) bool { return bytes.Equal(other, text) }); ok {
				seen = append(seen, text)
			}
		}
		if ok {
			count, misses = count+1, 0
			continue
		}
		w.undo(start)
		if misses++; count >= a.min || !a.unique {
			break
		}
	}
	w.put("]")
	return a.min <= count
}
