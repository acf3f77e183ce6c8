package schema

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

const (
	maxEffort  = 200000 // for all the shapes of a document, in schemas merged or applied
	maxChoices = 512    // values taken from one enum
	unbounded  = math.MaxInt32
)

// A kind is a JSON type. Kinds are in the order that the generator prefers.
type kind uint8

const (
	kindString kind = iota
	kindInteger
	kindNumber
	kindBoolean
	kindObject
	kindArray
	kindNull
)

var kindNames = [...]string{"string", "integer", "number", "boolean", "object", "array", "null"}

// A shape is what the generator needs to know about a value that must satisfy
// several schemas at once. It does not change once it is built.
type shape struct {
	parts []*jsonschema.Schema // with $ref and allOf followed
	kinds []kind               // none if no value fits
	width int                  // bytes that its own decisions usually need

	// verify is set if a keyword is only approximated, so that the library has
	// to confirm each value.
	verify bool

	choices  []string // from const or enum, as JSON
	branches []*slot  // of the first open union, smallest first
	samples  []string // from default and examples, as JSON

	text   textShape
	number numberShape
	object objectShape
	array  arrayShape
}

type objectShape struct {
	members  []*member // required ones first
	min, max int
	open     bool  // members with other names are expected
	other    *slot // their values, unless patterns decide
	names    *slot // from propertyNames, or nil
	patterns []*pattern
}

type member struct {
	name, key string // key is the name as JSON, with a colon
	required  bool
	needs     []int // members that must be present with it
	value     slot
}

type arrayShape struct {
	prefix   []*slot
	rest     *slot
	min, max int
	unique   bool
}

// A slot is a shape that is built on first use, since schemas may be recursive.
type slot struct {
	parts   []*jsonschema.Schema
	settled int    // unions among parts whose branch is already one of them
	name    string // of the nearest member
	built   atomic.Pointer[shape]
}

func (s *Schema) shape() *shape { return s.doc.shape(&s.root) }

// narrow makes the generator read from as to.
func (d *document) narrow(from, to *jsonschema.Schema) {
	if from != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.narrowed[from] = to
	}
}

func (d *document) shape(at *slot) *shape {
	if s := at.built.Load(); s != nil {
		return s
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	parts := d.flatten(at.parts)
	key := binary.AppendUvarint(append([]byte(formatByName(at.name)), 0), uint64(at.settled))
	for _, part := range parts {
		if d.ids[part] == 0 {
			d.ids[part] = len(d.ids) + 1
		}
		key = binary.AppendUvarint(key, uint64(d.ids[part]))
	}
	s := d.shapes[string(key)]
	if s == nil {
		s = new(shape)
		if d.effort < maxEffort { // unions multiply, so there may be no end of shapes
			d.effort += 1 + len(parts)
			s = d.build(parts, at)
			d.shapes[string(key)] = s
		}
	}
	at.built.Store(s)
	return s
}

// flatten adds the schemas that roots always apply. More roots only ever add
// to the end of the result, which is what lets slot.settled be a count.
func (d *document) flatten(roots []*jsonschema.Schema) []*jsonschema.Schema {
	var parts []*jsonschema.Schema
	seen := map[*jsonschema.Schema]bool{nil: true}
	var add func(...*jsonschema.Schema)
	add = func(list ...*jsonschema.Schema) {
		for _, s := range list {
			if s = cmp.Or(d.narrowed[s], s); !seen[s] {
				seen[s] = true
				parts = append(parts, s)
				add(s.Ref, s.RecursiveRef, s.DynamicRef)
				add(s.AllOf...)
			}
		}
	}
	add(roots...)
	return parts
}

func (d *document) build(parts []*jsonschema.Schema, at *slot) *shape {
	s := &shape{parts: parts, kinds: kindsOf(parts), width: 2}
	if len(s.kinds) == 0 {
		return s
	}
	var unions [][][]*jsonschema.Schema
	var samples []any
	for _, p := range parts {
		if listed := slices.Concat(p.Constant, p.Enum); len(listed) > 0 {
			if s.choices = d.allowed(parts, listed); s.choices == nil {
				s.kinds = nil
			}
			s.width = min(len(s.choices)-1, 1+len(s.choices)/32, 2)
			return s
		}
		unions = append(unions, unionsOf(p)...)
		s.verify = s.verify || approximated(p)
		if p.Default != nil {
			samples = append(samples, p.Default)
		}
		samples = append(samples, p.Examples...)
	}
	if at.settled < len(unions) {
		s.verify = false // left to each branch
		d.buildBranches(s, unions[at.settled], at)
		return s
	}
	s.text.format = formatOf(parts, at.name)
	s.samples = d.allowed(parts, slices.DeleteFunc(samples, func(v any) bool { return !safeValue(v, s.text.format) }))
	for _, k := range s.kinds {
		switch k {
		case kindString:
			s.buildText()
		case kindInteger, kindNumber:
			s.buildNumber(k == kindInteger)
		case kindObject:
			s.buildObject()
		case kindArray:
			s.buildArray(at.name)
		}
	}
	d.effort += len(s.object.members) * len(parts) / 4
	if len(s.kinds) == 1 && s.kinds[0] >= kindBoolean {
		s.width = 1
	}
	return s
}

// kindsOf returns the types that all of parts allow. Where none names a type,
// it goes by their other keywords.
func kindsOf(parts []*jsonschema.Schema) []kind {
	all := []kind{kindString, kindInteger, kindNumber, kindBoolean, kindObject, kindArray, kindNull}
	var implied []kind
	typed := false
	for _, p := range parts {
		switch {
		case p.Always != nil && !*p.Always:
			return nil
		case len(p.Types) > 0:
			typed = true
			all = slices.DeleteFunc(all, func(k kind) bool {
				return !slices.Contains(p.Types, kindNames[k]) && (k != kindInteger || !slices.Contains(p.Types, "number"))
			})
		case len(p.Properties)+len(p.Required) > 0:
			implied = []kind{kindObject}
		case p.Items != nil || p.Items2020 != nil || p.PrefixItems != nil:
			implied = []kind{kindArray}
		}
	}
	if !typed && implied != nil {
		return implied
	}
	if slices.Contains(all, kindNumber) {
		return slices.DeleteFunc(all, func(k kind) bool { return k == kindInteger })
	}
	return all
}

// unionsOf returns the choices that s offers. Each branch is a list of schemas.
func unionsOf(s *jsonschema.Schema) (unions [][][]*jsonschema.Schema) {
	for _, branches := range [][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		if len(branches) > 0 {
			unions = append(unions, slices.Collect(slices.Chunk(branches, 1)))
		}
	}
	if s.If != nil {
		unions = append(unions, [][]*jsonschema.Schema{{s.Else}, {s.If, s.Then}})
	}
	return unions
}

func approximated(s *jsonschema.Schema) bool {
	keyword := cmp.Or(s.Not, s.If, s.Contains, s.PropertyNames, s.UnevaluatedProperties, s.UnevaluatedItems, s.DynamicRef, s.RecursiveRef)
	return keyword != nil || len(s.OneOf)+len(s.Dependencies)+len(s.DependentSchemas) > 0 || s.UniqueItems
}

// allowed returns, as JSON, those of values that satisfy every part.
func (d *document) allowed(parts []*jsonschema.Schema, values []any) []string {
	var list []string
	for _, v := range values[:min(len(values), maxChoices)] {
		if d.effort > maxEffort {
			break
		}
		ok, work := d.satisfies(parts, v)
		d.effort += work
		if text, err := json.Marshal(v); ok && err == nil && len(text) <= softSize {
			list = append(list, string(text))
		}
	}
	return list
}

func (d *document) satisfies(parts []*jsonschema.Schema, v any) (ok bool, work int) {
	all := blank()
	all.AllOf = parts
	failure, work := d.run(all, v)
	return failure == nil, work
}

func (d *document) buildBranches(s *shape, union [][]*jsonschema.Schema, at *slot) {
	size := func(branch []*jsonschema.Schema) int { return d.size(branch[len(branch)-1], maxChain) }
	slices.SortStableFunc(union, func(a, b []*jsonschema.Schema) int { return size(a) - size(b) })
	for _, branch := range union {
		s.branches = append(s.branches, &slot{parts: slices.Concat(s.parts, branch), settled: at.settled + 1, name: at.name})
	}
	d.effort += len(union) * len(s.parts) / 16
}

type sizeKey struct {
	schema *jsonschema.Schema
	fuel   int
}

// size estimates the smallest value of s. Taking the smallest branch of each
// union is what ends a recursive value.
func (d *document) size(s *jsonschema.Schema, fuel int) int {
	const endless = 1 << 20
	switch {
	case s == nil:
		return 0
	case fuel == 0, s.Always != nil && !*s.Always:
		return endless
	case slices.Equal(s.Types, []string{"null"}):
		return 1 // other scalars are more natural
	}
	n, ok := d.sizes[sizeKey{s, fuel}]
	if ok {
		return n
	}
	add := func(more int) { n = min(n+more, endless) }
	add(d.size(s.Ref, fuel-1))
	for _, part := range s.AllOf {
		add(d.size(part, fuel-1))
	}
	for _, name := range s.Required {
		add(2 + d.size(s.Properties[name], fuel-1))
	}
	if _, rest := itemSchemas(s); s.MinItems > 0 {
		add(2 + d.size(rest, fuel-1))
	} else if rest != nil && d.protocol {
		add(8) // older peers know the single form only
	}
	if branches := slices.Concat(s.AnyOf, s.OneOf); len(branches) > 0 {
		least := endless
		for _, branch := range branches {
			least = min(least, d.size(branch, fuel-1))
		}
		add(least)
	}
	d.sizes[sizeKey{s, fuel}] = n
	return n
}

// atMost tightens an upper bound by one of the library's, where -1 means none.
func atMost(bound, other int) int {
	if other < 0 {
		return bound
	}
	return min(bound, other)
}

func (s *shape) buildObject() {
	o := &s.object
	o.max = unbounded
	required, needs := map[string]bool{}, map[string][]string{}
	var others, names []*jsonschema.Schema
	for _, p := range s.parts {
		if p.Always != nil {
			continue
		}
		o.min, o.max = max(o.min, p.MinProperties), atMost(o.max, p.MaxProperties)
		for name := range p.Properties {
			required[name] = required[name] || false
		}
		for _, name := range p.Required {
			required[name] = true
		}
		for name, list := range p.DependentRequired {
			needs[name] = append(needs[name], list...)
		}
		for name, dependency := range p.Dependencies {
			list, _ := dependency.([]string)
			needs[name] = append(needs[name], list...)
		}
		for re := range p.PatternProperties {
			o.patterns = append(o.patterns, newPattern(re))
		}
		if other := subschema(p.AdditionalProperties); other != nil {
			others = append(others, other)
		}
		if p.PropertyNames != nil {
			names = append(names, p.PropertyNames)
		}
	}
	for name, list := range needs {
		for _, name := range append(list, name) {
			required[name] = required[name] || false
		}
	}
	slices.SortFunc(o.patterns, func(a, b *pattern) int { return cmp.Compare(a.re.String(), b.re.String()) })
	o.other = &slot{parts: others}
	o.open = len(o.patterns) > 0 || (len(required) == 0 || len(others) > 0) && !slices.Contains(others, nothing)
	if names != nil {
		text := blank()
		text.Types = []string{"string"}
		o.names = &slot{parts: append(names, text)}
	}

	// Early members get their bytes even from a short input, so _meta goes last.
	rank := func(name string) int {
		switch {
		case required[name]:
			return 0
		case name == "_meta":
			return 2
		}
		return 1
	}
	order := slices.SortedFunc(maps.Keys(required), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	for _, name := range order {
		m := &member{name: name, key: string(appendQuoted(nil, name)) + ":", required: required[name]}
		m.value.parts, m.value.name = s.memberSchemas(name), name
		for _, other := range needs[name] {
			m.needs = append(m.needs, slices.Index(order, other))
		}
		o.members = append(o.members, m)
	}
}

// memberSchemas returns the schemas that apply to the member of the given name.
func (s *shape) memberSchemas(name string) []*jsonschema.Schema {
	var list []*jsonschema.Schema
	for _, p := range s.parts {
		before := len(list)
		if declared := p.Properties[name]; declared != nil {
			list = append(list, declared)
		}
		if len(p.PatternProperties) > 0 {
			byText := func(a, b *regexp.Regexp) int { return cmp.Compare(a.String(), b.String()) }
			for _, re := range slices.SortedFunc(maps.Keys(p.PatternProperties), byText) {
				if re.MatchString(name) {
					list = append(list, p.PatternProperties[re])
				}
			}
		}
		if other := subschema(p.AdditionalProperties); other != nil && len(list) == before {
			list = append(list, other)
		}
	}
	return list
}

func (s *shape) declares(name string) bool {
	return slices.ContainsFunc(s.parts, func(p *jsonschema.Schema) bool { return p.Properties[name] != nil })
}

func (s *shape) buildArray(name string) {
	a := &s.array
	a.max = unbounded
	fixed := 0
	for _, p := range s.parts {
		if p.Always != nil {
			continue
		}
		a.min, a.max, a.unique = max(a.min, p.MinItems), atMost(a.max, p.MaxItems), a.unique || p.UniqueItems
		prefix, rest := itemSchemas(p)
		fixed = max(fixed, len(prefix))
		if rest != nil && rest.Always != nil && !*rest.Always {
			a.max = min(a.max, len(prefix))
		}
		if p.Contains != nil {
			a.min = max(a.min, p.MinContains)
			fixed = max(fixed, len(prefix)+min(p.MinContains, wideList))
		}
	}
	for i := range fixed + 1 {
		item := &slot{name: name}
		for _, p := range s.parts {
			prefix, rest := itemSchemas(p)
			switch {
			case i < len(prefix):
				item.parts = append(item.parts, prefix[i])
			case i < len(prefix)+p.MinContains:
				item.parts = append(item.parts, rest, p.Contains)
			default:
				item.parts = append(item.parts, rest)
			}
		}
		a.prefix = append(a.prefix, item)
	}
	a.prefix, a.rest = a.prefix[:fixed], a.prefix[fixed]
}
