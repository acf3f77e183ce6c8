package arguments

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A Style says where the arguments of a generated call come from.
type Style byte

const (
	// Generated arguments come from the schema alone.
	Generated Style = iota
	// Filled ones also take values from earlier calls and from samples. Rich ones have most optional members as well.
	Filled
	Rich
	// Varied ones are those of a call that has succeeded, or an example of the user's, with one change.
	Varied
	styles
)

// The last bytes of a step's decisions give its style and seed, so that a change to the others changes only what they generate.
const seedBytes = 4

// StyleOf returns the style that decisions ask for, and the source of its choices.
func StyleOf(decisions string) (Style, *rand.Rand) {
	if len(decisions) < 2*seedBytes {
		return Generated, nil
	}
	last := []byte(decisions[len(decisions)-seedBytes:])
	return Style(last[seedBytes-1]) % styles, rand.New(rand.NewPCG(uint64(binary.LittleEndian.Uint32(last)), 0))
}

// CallOf returns a step that calls the nth callable tool.
func CallOf(r *rand.Rand, n int, style Style) testcase.Step {
	step := testcase.RandomCall(r, n)
	step.Data += string([]byte{byte(style)})
	return step
}

// A Filler makes the arguments of one call.
type Filler struct {
	Profile *profile.Profile
	// Tool may also describe a prompt, or the variables of a URI template.
	Tool    *profile.Tool
	History History
	Rand    *rand.Rand
	// Generate returns other arguments from the schema each time.
	Generate func() *jsontree.Value

	arguments *jsontree.Value
	// references holds, for values in arguments, the text by which a saved case finds them again.
	references map[*jsontree.Value]string
	// madeUpOnly leaves out samples, so that a later call can be told from this one by its words.
	madeUpOnly bool
}

// Arguments returns arguments in a style, with references in place of the values that came from earlier calls.
func (f *Filler) Arguments(style Style) *jsontree.Value {
	f.references = map[*jsontree.Value]string{}
	working := Working(f.Profile, f.Tool)
	if style == Varied && len(working) > 0 {
		f.vary(jsontree.MustParse(Refresh(choose(f.Rand, working), f.Rand)))
	} else if f.arguments = f.Generate(); f.arguments.Is(jsontree.Object) && style != Generated {
		if style == Rich {
			f.enrich()
			f.dropUndeclared()
			f.madeUpOnly = f.Rand.IntN(2) == 0
		}
		for _, place := range f.places() {
			f.fill(place, style == Rich)
		}
	}
	for value, reference := range f.references {
		*value = *jsontree.NewString(reference)
	}
	return f.arguments
}

// Working returns the arguments that are known or said to work: the user's examples, and those of the recipe.
func Working(p *profile.Profile, t *profile.Tool) []string {
	working := slices.Clip(p.Examples[t.Name])
	if n := len(t.Recipe); n > 0 {
		working = append(working, jsontree.MustParse(t.Recipe[n-1]).Get("arguments").String())
	}
	return working
}

func choose[T any](r *rand.Rand, values []T) T { return values[r.IntN(len(values))] }

func (f *Filler) places() []jsontree.Place {
	const most = 24
	places := f.arguments.Places()
	return places[:min(len(places), most)]
}

// enrich adds the members that other draws have, and lists that are not empty.
func (f *Filler) enrich() {
	for range 4 {
		for name, member := range f.Generate().Members() {
			if have := f.arguments.Get(name); have == nil || have.Is(jsontree.Null) || strings.Contains(have.String(), "[]") {
				f.arguments.Set(name, member)
			}
		}
	}
}

// dropUndeclared removes the members that a schema merely tolerates, if it plainly lists those that the tool reads.
func (f *Filler) dropUndeclared() {
	input := f.Tool.InputTree()
	declaresMore := func(keyword string) bool { return input.Get(keyword) != nil }
	if input.Get("properties") == nil || input.Get("additionalProperties", "type") != nil ||
		slices.ContainsFunc([]string{"patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref", "minProperties"}, declaresMore) {
		return
	}
	for _, name := range slices.Clone(f.arguments.Keys) {
		required := slices.ContainsFunc(input.Get("required").List(), func(v *jsontree.Value) bool { return v.Str() == name })
		if input.Get("properties", name) == nil && !required {
			f.arguments.Delete(name)
		}
	}
}

// vary makes one change to arguments that have worked.
func (f *Filler) vary(working *jsontree.Value) {
	f.arguments = working
	for _, place := range f.places() {
		if text := place.Value().Str(); testcase.Reference.MatchString(text) {
			f.references[place.Value()] = text
			f.History.Resolve(place.Value(), func(string) bool { return true }) // it is judged when it is sent
		}
	}
	places, change := f.places(), f.Rand.IntN(8)
	if change < 2 || len(places) == 0 {
		if other := f.Generate(); change == 1 && len(other.Keys) > 0 {
			i := f.Rand.IntN(len(other.Keys))
			f.arguments.Set(other.Keys[i], other.Items[i])
		}
		return
	}
	switch place := choose(f.Rand, places); change {
	case 2, 3:
		if hurting := Hurting(place.Value()); len(hurting) > 0 {
			f.try(place, choose(f.Rand, hurting), "")
		}
	case 4:
		other := choose(f.Rand, places).Value()
		if len(other.Items) == 0 {
			f.try(place, other, f.references[other])
		}
	case 5:
		place.Remove()
	default:
		f.fill(place, true)
	}
}

// try puts a copy of a value at a place, if that is safe and the schema allows it.
func (f *Filler) try(place jsontree.Place, value *jsontree.Value, reference string) bool {
	input, _ := f.Tool.Schemas()
	text := value.String()
	if input == nil || !input.SafeAt(Names(place.Path), []byte(text)) && !f.listed(value.Str()) {
		return false
	}
	old := place.Value()
	if place.Replace(jsontree.MustParse(text)); input.Validate([]byte(f.arguments.String())) != nil {
		place.Replace(old)
		return false
	}
	if reference != "" {
		f.references[place.Value()] = reference
	}
	return true
}

// listed reports whether text names a file of the scratch folder, whose extension may look like the end of a host's name.
func (f *Filler) listed(text string) bool { return slices.Contains(f.Profile.Files, text) }

// fill may replace one generated value. ordinary prefers values that get in to those that the generator likes.
func (f *Filler) fill(place jsontree.Place, ordinary bool) {
	r, names := f.Rand, Names(place.Path)
	if len(names) == 0 || place.Value().Is(jsontree.Bool) {
		return
	}
	name, declared := names[len(names)-1], f.declaration(names)
	if own := f.Profile.Values[profile.FoldName(name)]; len(own) > 0 && r.IntN(4) > 0 {
		if value := jsontree.MustParse(choose(r, own)); value.Is(jsontree.Array) == place.Value().Is(jsontree.Array) {
			place.Replace(value)
			return
		}
	}
	isPath := place.Value().Is(jsontree.String) && shared(words(name), pathWords) > 0
	switch {
	case place.Value().Is(jsontree.Array):
	case place.Value().Is(jsontree.Object):
		if declared.Get("properties") == nil {
			f.fillRecord(place)
		}
	case isPath && len(f.Profile.Files) > 0 && r.IntN(3) > 0 && f.try(place, jsontree.NewString(choose(r, f.Profile.Files)), ""):
	case f.fillFromHistory(place, words(name)):
	case !ordinary && r.IntN(3) == 0:
	case !f.madeUpOnly && f.fillFromSamples(place, words(name), declared):
	case place.Value().Is(jsontree.Number):
		f.try(place, jsontree.MustParse(strconv.Itoa(1+r.IntN(5))), "")
	case isPath && r.IntN(2) == 0:
		f.try(place, jsontree.NewString(FreshWord(r)+".txt"), "")
	default:
		f.try(place, jsontree.NewString(FreshWord(r)), "")
	}
}

// declaration returns the schema of a member, as far as it can be found without following references.
func (f *Filler) declaration(names []string) *jsontree.Value {
	declared := f.Tool.InputTree()
	for _, name := range names {
		declared = cmp.Or(declared.Get("items"), declared).Get("properties", name)
	}
	return declared
}

// A candidate is a value of an earlier call, and how to refer to that call.
type candidate struct {
	found
	source string
	weight int
}

func (f *Filler) candidates(argument []string, wanted func(*jsontree.Value) bool) (all []candidate) {
	const mostCalls = 8
	back := map[string]int{}
	for _, call := range slices.Backward(f.History[max(0, len(f.History)-mostCalls):]) {
		if call.Result == nil || strings.ContainsAny(call.Source, ` {}~"\`) {
			continue
		}
		source, sourceWords := call.Source, words(call.Source)
		if back[source]++; back[source] > 1 {
			source += "~" + strconv.Itoa(back[source])
		}
		for _, value := range call.found() {
			if wanted(value.value) {
				all = append(all, candidate{value, source, value.affinity(argument, sourceWords)})
			}
		}
	}
	return all
}

// pick draws a candidate, and strongly prefers the likely ones.
func (f *Filler) pick(all []candidate) (picked candidate) {
	total := 0
	for _, c := range all {
		weight := c.weight * c.weight * c.weight
		if total += weight; f.Rand.IntN(total) < weight {
			picked = c
		}
	}
	return picked
}

func (f *Filler) fillFromHistory(place jsontree.Place, argument []string) bool {
	wantsNumber := place.Value().Is(jsontree.Number)
	all := f.candidates(argument, func(v *jsontree.Value) bool {
		return v.Is(jsontree.Number) || v.Is(jsontree.String) && (!wantsNumber || isWholeNumber(v.Str()))
	})
	if len(all) == 0 {
		return false
	}
	c := f.pick(all)
	// A tool that creates something wants the name of its parent, and a new one for the thing itself.
	ownName := Creates(f.Tool) && strings.Split(c.source, "~")[0] == f.Tool.Name
	if likely := c.weight >= strongMatch && !ownName; likely == (f.Rand.IntN(6) == 0) {
		return false
	}
	if wantsNumber && !c.value.Is(jsontree.Number) {
		c.path, c.value = c.path+"/@number", jsontree.MustParse(c.value.Str())
	} else if !wantsNumber && c.value.Is(jsontree.Number) {
		c.path, c.value = c.path+"/@string", jsontree.NewString(c.value.Text)
	}
	return f.try(place, c.value, "${"+c.source+" "+c.path+"}")
}

func isWholeNumber(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && strconv.Itoa(n) == text
}

// fillRecord fills an object whose members the schema leaves open, such as a row: with a member of an earlier object, or a
// name that came back.
func (f *Filler) fillRecord(place jsontree.Place) {
	all := f.candidates([]string{"name", "column", "field", "key"}, func(v *jsontree.Value) bool { return len(v.Keys) > 0 || v.Str() != "" })
	if len(all) == 0 || f.Rand.IntN(8) == 0 {
		return
	}
	for i, c := range all {
		if c.value.Is(jsontree.Object) && c.path != "arguments" && (strings.HasPrefix(c.path, "arguments") || c.within == nil) {
			all[i].weight += strongMatch
		}
	}
	record, from := &jsontree.Value{Kind: jsontree.Object}, f.pick(all).value
	if from.Is(jsontree.Object) {
		i := f.Rand.IntN(len(from.Keys))
		record.Add(from.Keys[i], jsontree.MustParse(Refresh(from.Items[i].String(), f.Rand)))
	} else {
		record.Add(from.Str(), jsontree.NewString(FreshWord(f.Rand)))
	}
	f.try(place, record, "")
}

func (f *Filler) fillFromSamples(place jsontree.Place, argument []string, declared *jsontree.Value) bool {
	description := declared.Get("description").Str()
	var values []*jsontree.Value
	add := func(texts []string) {
		if len(texts) > 0 {
			text := choose(f.Rand, texts)
			if values = append(values, jsontree.NewString(text)); place.Value().Is(jsontree.Number) && isWholeNumber(text) {
				values[len(values)-1] = jsontree.MustParse(text)
			}
		}
	}
	if examples := declared.Get("examples").List(); len(examples) > 0 {
		values = append(values, choose(f.Rand, examples))
	}
	if standard := declared.Get("default"); standard != nil {
		values = append(values, standard)
	}
	add(mentionedIn(description))
	if n := len(f.History); n > 0 && f.History[n-1].Source == f.Tool.Name {
		add(Mentioned(f.History[n-1].Error))
	}
	about := slices.Concat(argument, words(description))
	if f.Rand.IntN(2) == 0 { // these may be meant for another argument
		add(f.Tool.Alternatives)
		add(mentionedIn(f.Tool.Description))
		about = append(about, words(f.Tool.Description)...)
	}
	for _, kind := range byKind {
		if slices.Contains(about, kind.word) {
			add(kind.samples)
		}
	}
	return len(values) > 0 && f.Rand.IntN(5) > 0 && f.try(place, choose(f.Rand, values), "")
}

// descriptions caches Mentioned for the texts of a catalog, which are few and come again in every case.
var descriptions sync.Map

func mentionedIn(description string) []string {
	values, known := descriptions.Load(description)
	if !known {
		values = Mentioned(description)
		descriptions.Store(description, values)
	}
	return values.([]string)
}

// Step returns a step that calls a tool with these params.
func Step(params string) testcase.Step {
	return testcase.Step{Verb: testcase.Send, Method: "tools/call", Form: testcase.JSON, Data: params}
}

// After returns steps and then the calls of a recipe, less those of its setup whose tool the steps have called.
func After(steps []testcase.Step, recipe []string, r *rand.Rand) []testcase.Step {
	all := slices.Clip(steps)
	for i, params := range recipe {
		name := `{"name":` + jsontree.MustParse(params).Get("name").Text
		called := slices.ContainsFunc(steps, func(s testcase.Step) bool { return s.Form == testcase.JSON && strings.HasPrefix(s.Data, name) })
		if !called || i == len(recipe)-1 {
			all = append(all, Step(Refresh(params, r)))
		}
	}
	return all
}
