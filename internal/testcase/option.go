package testcase

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Key names an option. docs/cases.md says what each does.
type Key string

const (
	ID       Key = "id"
	Hold     Key = "hold"
	Batch    Key = "batch"
	Repeat   Key = "repeat"
	Forever  Key = "forever"
	Never    Key = "never"
	Delay    Key = "delay"
	Timeout  Key = "timeout"
	For      Key = "for"
	Error    Key = "error"
	Ask      Key = "ask"
	NoCaps   Key = "nocaps"
	Skip     Key = "skip"
	Resume   Key = "resume"
	Drop     Key = "drop"
	Nullify  Key = "null"
	Retype   Key = "retype"
	Twice    Key = "twice"
	Recase   Key = "recase"
	Set      Key = "set"
	Grow     Key = "grow"
	Size     Key = "size"
	Bare     Key = "bare"
	Encoding Key = "enc"
	Split    Key = "split"
	Linger   Key = "linger"
	Inject   Key = "inject"
	Pages    Key = "pages"
	Retry    Key = "retry"
	From     Key = "from"
	Borrow   Key = "borrow"
	CutAt    Key = "cut"
	How      Key = "how"
	HTTPVerb Key = "verb"
	Status   Key = "status"
	Header   Key = "header"
	Extra    Key = "addheader"
	NoHeader Key = "noheader"
	Token    Key = "token"
	Metadata Key = "metadata"
	Respell  Key = "respell"
	As       Key = "as"
	SSE      Key = "sse"
)

// An optionSpec is all that is known of one option, apart from how the peer acts on it. It drives
// the text form, the byte form, the sweep, random choice, keys and shrinking.
type optionSpec struct {
	key   Key
	verbs []Verb
	// weight is the option's share of random choices against a server and a client; 0 bars it.
	weight [2]int
	values
	is Property
	// reencodes picks the values that only change the spelling of legal traffic. It may be nil.
	reencodes func(string) bool
	// trait turns a value into a word for keys. It is nil if the flaw that the option causes says enough.
	trait func(Option) string
	// smaller lists the values that shrinking tries in place of one. It may be nil.
	smaller func(string) []string
}

// values says what an option's value may be. The zero value makes the option a flag.
type values struct {
	// draw turns a byte into a value.
	draw  func(byte) string
	check func(string) error
}

// A Property is something that holds of an option whatever its value.
type Property uint8

const (
	// HTTPOnly options mean nothing on stdio.
	HTTPOnly Property = 1 << iota
	// Racy options make steps overlap in time, so that two runs may differ by chance.
	Racy
	// Costly options make a case take many times as long as most.
	Costly
	// SinceFormat3 options cannot be written in a file of an earlier format.
	SinceFormat3
)

var (
	framed   = []Verb{Send, Reply, Handshake}
	written  = []Verb{Send, Reply, Handshake, Raw}
	requests = []Verb{Send, Reply, Handshake, Raw, Listen, Cut}
	replies  = []Verb{Reply}

	times1h  = values{menu(durations...), checkDuration}
	places   = values{drawPath, checkPath}
	offsets  = values{drawOffset, between(0, maxSize)}
	anyValue = func(string) bool { return true }
)

// Edited is the trait of a message that was changed after it was made.
const Edited = "edited"

func byKey(o Option) string   { return string(o.Key) }
func byValue(o Option) string { return string(o.Key) + ":" + alike.Replace(o.Value) }
func byKind(o Option) string  { return string(o.Key) + ":" + strings.Split(o.Value, ":")[0] }
func asEdit(Option) string    { return Edited }

// alike folds the values that test the same thing.
var alike = strings.NewReplacer("mixed", "cr", "poll-retry", "poll")

// The order and weights are part of the byte form.
var optionSpecs = slices.Concat(
	commonOptions,
	sessionOptions,
)

var commonOptions = []optionSpec{
	{key: Hold, verbs: []Verb{Send, Call}, weight: [2]int{14, 8}, is: Racy},
	{key: ID, verbs: []Verb{Send, Reply, Handshake, Cancel}, weight: [2]int{9, 8}, values: values{menu(ids...), checkID}, trait: asEdit},
	{key: Batch, verbs: []Verb{Send, Reply}, weight: [2]int{6, 2}, trait: byKey},
	{
		key: Repeat, verbs: []Verb{Send, Reply, Call, Raw, Listen}, weight: [2]int{4, 3},
		values: values{menu(repeats...), between(1, 10_000)}, is: Racy | Costly, trait: byKey, smaller: smallerCounts,
	},
	{key: Forever, verbs: []Verb{Reply, Raw}, weight: [2]int{2, 7}, is: Racy | Costly, trait: byKey},
	{key: Never, verbs: replies, weight: [2]int{14, 5}, is: Racy, trait: byKey},
	{key: Delay, verbs: written, weight: [2]int{2, 3}, values: times1h, is: Racy},
	{key: Timeout, verbs: []Verb{Call}, weight: [2]int{0, 3}, values: times1h, is: Racy},
	{key: For, verbs: []Verb{Wait}, weight: [2]int{1, 1}, values: times1h, smaller: shorterWaits},
	{key: Error, verbs: replies, weight: [2]int{8, 8}, values: values{menu(errorCodes...), between(-1<<31, 1<<31-1)}, trait: byKey},
	{key: Ask, verbs: replies, weight: [2]int{0, 5}, values: oneOf("sampling", "elicitation", "roots", "state"), trait: byKey},
	{key: NoCaps, verbs: []Verb{Send, Handshake}, weight: [2]int{3, 0}, trait: byKey},
	{key: Skip, verbs: []Verb{Handshake}, weight: [2]int{12, 0}, values: oneOf("listen", "initialized", "all"), trait: byValue},
	{key: Resume, verbs: []Verb{Listen}, weight: [2]int{20, 0}, values: oneOf("last", "first", "listening"), trait: byKey},
	{key: Drop, verbs: framed, weight: [2]int{4, 5}, values: places, trait: asEdit},
	{key: Nullify, verbs: framed, weight: [2]int{3, 5}, values: places, trait: asEdit},
	{key: Retype, verbs: framed, weight: [2]int{2, 2}, values: places, trait: asEdit},
	{key: Twice, verbs: framed, weight: [2]int{1, 1}, values: places},
	{key: Recase, verbs: framed, weight: [2]int{1, 1}, values: places},
	{key: Set, verbs: framed, weight: [2]int{7, 7}, values: values{menu(assignments...), checkAssignment}, trait: asEdit},
	{
		key: Grow, verbs: framed, weight: [2]int{3, 2},
		values: values{drawGrowth, checkGrowth}, is: Costly, trait: byKind, smaller: smallerGrowths,
	},
	{
		key: Size, verbs: []Verb{Raw}, weight: [2]int{4, 3},
		values: values{menu("5000", "70000", "1100000", "5000000"), between(1, maxSize)}, is: Costly, smaller: smallerCounts,
	},
	{key: Bare, verbs: []Verb{Raw}, weight: [2]int{6, 10}},
	{
		key: Encoding, verbs: framed, weight: [2]int{5, 3},
		values: oneOf("spaces", "escapes", "reversed", "crlf", "leading", "trailing"), reencodes: anyValue, trait: byValue,
	},
	{key: Split, verbs: written, weight: [2]int{2, 2}, values: offsets, reencodes: anyValue, trait: byKey},
	{key: CutAt, verbs: written, weight: [2]int{2, 7}, values: offsets},
	{
		key: How, verbs: []Verb{Send, Reply, Handshake, Raw, Cut}, weight: [2]int{1, 1},
		values: oneOf("close", "delete", "stream", "reset", "half", "lose", "stall"),
	},
	{
		key: HTTPVerb, verbs: []Verb{Send, Raw, Listen}, weight: [2]int{1, 0},
		values: values{menu("GET", "DELETE", "PUT", "OPTIONS", "HEAD", "POST", "PATCH", "post"), checkToken}, is: HTTPOnly,
	},
	{key: Status, verbs: replies, weight: [2]int{0, 10}, values: values{menu(statuses...), between(200, 599)}, is: HTTPOnly},
	{key: Header, verbs: requests, weight: [2]int{7, 4}, values: values{menu(headers...), checkHeader}, is: HTTPOnly},
	{key: Extra, verbs: requests, weight: [2]int{1, 1}, values: values{menu(headers...), checkHeader}, is: HTTPOnly},
	{key: NoHeader, verbs: requests, weight: [2]int{3, 1}, values: values{menu(headerNames...), checkToken}, is: HTTPOnly},
	{
		key: Respell, verbs: requests, weight: [2]int{2, 1},
		values: oneOf("names", "media", "chunked"), is: HTTPOnly, reencodes: anyValue, trait: byValue,
	},
	{
		key: As, verbs: replies, weight: [2]int{0, 4}, values: oneOf("sse", "json"), is: HTTPOnly,
		reencodes: func(value string) bool { return value == "sse" },
		trait:     func(o Option) string { return map[string]string{"sse": "as:sse"}[o.Value] },
	},
	{
		key: SSE, verbs: []Verb{Send, Reply}, weight: [2]int{0, 12}, values: oneOf(slices.Concat(legalFramings, otherFramings)...),
		is: HTTPOnly, reencodes: func(value string) bool { return slices.Contains(legalFramings, value) }, trait: byValue,
	},
	{key: Linger, verbs: []Verb{Send, Reply}, weight: [2]int{1, 1}, is: Racy | SinceFormat3, reencodes: anyValue, trait: byKey},
	{key: Inject, verbs: framed, weight: [2]int{2, 2}, values: values{drawInjection, checkInjection}, is: SinceFormat3, trait: byKind},
	{key: Pages, verbs: []Verb{Send}, weight: [2]int{1, 0}, is: SinceFormat3},
	{key: Token, verbs: requests, weight: [2]int{2, 0}, values: oneOf(Tokens...), is: HTTPOnly | SinceFormat3, trait: byValue},
	{key: Metadata, verbs: []Verb{Listen}, weight: [2]int{1, 0}, is: HTTPOnly | SinceFormat3, trait: byKey},
	taskOption, asTaskOption,
	{key: Retry, verbs: []Verb{Send}, weight: [2]int{1, 0}, values: oneOf("altered", "unanswered"), is: SinceFormat3},
}

var specOf = func() map[Key]*optionSpec {
	specs := map[Key]*optionSpec{}
	for i := range optionSpecs {
		specs[optionSpecs[i].key] = &optionSpecs[i]
	}
	return specs
}()

// maxSize bounds one frame that a case can ask for.
const maxSize = 64 << 20

func oneOf(choices ...string) values {
	return values{menu(choices...), func(s string) error {
		if !slices.Contains(choices, s) {
			return fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

// sideIndex picks a column of the weights.
func sideIndex(target schema.Side) int {
	if target == schema.Server {
		return 0
	}
	return 1
}

func (spec *optionSpec) appliesTo(verb Verb, target schema.Side) bool {
	return spec.weight[sideIndex(target)] > 0 && slices.Contains(spec.verbs, verb)
}

// Reencodes reports whether the option only changes the spelling of legal
// traffic, so that the target must behave as it does without it.
func (o Option) Reencodes() bool {
	reencodes := specOf[o.Key].reencodes
	return reencodes != nil && reencodes(o.Value)
}

// Is reports whether the option has a property.
func (o Option) Is(p Property) bool { return specOf[o.Key].is&p != 0 }

// Trait returns the option's word for a key, or "".
func (o Option) Trait() string {
	if trait := specOf[o.Key].trait; trait != nil {
		return trait(o)
	}
	return ""
}

// Smaller returns the values that shrinking tries in place of the option's.
func (o Option) Smaller() []string {
	if smaller := specOf[o.Key].smaller; smaller != nil {
		return smaller(o.Value)
	}
	return nil
}

// Any reports whether one of the step's options has a property.
func (s Step) Any(p Property) bool {
	return slices.ContainsFunc(s.Options, func(o Option) bool { return o.Is(p) })
}
