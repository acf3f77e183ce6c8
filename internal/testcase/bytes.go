package testcase

import (
	"bytes"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	fuzzheaders "github.com/AdaLogics/go-fuzz-headers"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// The byte form is a revision byte, then chunks parted by a separator:
//
//	verb, method, option count, (option, value)..., form, payload
//
// A chunk is read by a consumer of its own, so damage stays within one step.
const (
	// Three bytes separate, so that random insertions often start a new step.
	firstSeparator = 0xf9
	escape         = 0xfc
	// literal, in place of a method or value, announces text that is on no menu.
	literal = 0xef
	// A chunk that starts with a byte from randomStepsLow up to literal seeds a few
	// random steps. The engines cannot splice, and this is their way to a fresh start.
	randomStepsLow = 0xe0
)

// Decisions reads choices from fuzz bytes, and zeros once they run out.
type Decisions struct {
	consumer *fuzzheaders.ConsumeFuzzer
	left     int
}

// NewDecisions returns a reader of data.
func NewDecisions(data []byte) *Decisions {
	return &Decisions{fuzzheaders.NewConsumer(data), len(data)}
}

// Byte returns the next decision.
func (d *Decisions) Byte() byte {
	if d.left == 0 {
		return 0
	}
	d.left--
	b, _ := d.consumer.GetByte() // fails only when exhausted
	return b
}

func (d *Decisions) take(n int) string {
	out := make([]byte, min(n, d.left))
	for i := range out {
		out[i] = d.Byte()
	}
	return string(out)
}

func (d *Decisions) literal() string {
	n := 0
	for b := byte(255); b == 255; n += int(b) {
		b = d.Byte()
	}
	return d.take(n)
}

func appendLiteral(out []byte, s string) []byte {
	out = append(append(out, literal), bytes.Repeat([]byte{255}, len(s)/255)...)
	return append(append(out, byte(len(s)%255)), s...)
}

func pick[T any](b byte, from []T) T { return from[int(b)%len(from)] }

var (
	revisionMenu = []schema.Revision{
		schema.Rev20251125, schema.Rev20260728, schema.Rev20250326, schema.Rev20251125,
		schema.Rev20260728, schema.Rev20250618, schema.Rev20250326, schema.Rev20241105,
	}
	optionCounts = []int{0, 1, 0, 1, 0, 1, 2, 0, 1, 0, 1, 2, 0, 1, 3, 1}
	formMenu     = slices.Concat(times(14, Valid), times(9, Plain), times(3, Boundary), times(4, Defective), []Form{JSON, Bytes})
)

// Decode turns any bytes into a case for the given side.
func Decode(data []byte, target schema.Side) *Case {
	c := &Case{Target: target, Revision: revisionMenu[0]}
	if len(data) == 0 {
		return c
	}
	c.Revision = pick(data[0], revisionMenu)
	for _, chunk := range chunks(data[1:]) {
		if chunk[0] == settingsDecisions || chunk[0] == settingsJSON {
			c.Settings = decodeSettings(chunk)
		} else if chunk[0] >= randomStepsLow && chunk[0] < literal {
			h := fnv.New64a()
			h.Write(chunk)
			c.Steps = append(c.Steps, randomSteps(rand.New(rand.NewPCG(h.Sum64(), 0)), target)...)
		} else {
			c.Steps = append(c.Steps, decodeStep(NewDecisions(chunk), target))
		}
	}
	return c
}

func isSeparator(b byte) bool { return b >= firstSeparator && b < escape }

// chunks splits data at separators and undoes the escapes. No chunk is empty.
func chunks(data []byte) [][]byte {
	var all [][]byte
	plain, start := make([]byte, 0, len(data)), 0
	for i := 0; i <= len(data); i++ {
		switch {
		case i == len(data) || isSeparator(data[i]):
			if len(plain) > start {
				all, start = append(all, plain[start:]), len(plain)
			}
		case data[i] == escape && i+1 < len(data) && !isSeparator(data[i+1]):
			i++
			plain = append(plain, firstSeparator+data[i]%4)
		default:
			plain = append(plain, data[i])
		}
	}
	return all
}

func decodeStep(d *Decisions, target schema.Side) Step {
	t := tables()[sideIndex(target)]
	s := Step{Verb: pick(d.Byte(), t.verbs)}
	if s.Verb.hasMethod() {
		b := d.Byte()
		if b == literal {
			s.Method = d.literal()
		}
		if s.Method == "" {
			s.Method = pick(b, t.methods[s.Verb])
		}
	}
	b := d.Byte()
	count := pick(b, optionCounts)
	if b == literal {
		count = int(d.Byte()) % (maxOptions + 1)
	}
	for ; count > 0 && len(t.options[s.Verb]) > 0; count-- {
		s.Options = append(s.Options, decodeOption(d, t.options[s.Verb]))
	}
	b = d.Byte()
	switch form := pick(b, formMenu); {
	case s.Verb == Raw && b != literal:
		s.Form, s.Data = Bytes, pick(b, junk)
	case s.Verb == Raw:
		s.Form, s.Data = Bytes, d.take(d.left)
	case form == Plain || !s.Verb.allows(form):
	case form == JSON:
		s.Form, s.Data = JSON, decodeContainer(d, jsontree.Object, 0).String()
	default:
		s.Form, s.Data = form, d.take(d.left)
	}
	return s
}

func decodeOption(d *Decisions, specs []*optionSpec) Option {
	spec, b := pick(d.Byte(), specs), d.Byte()
	if spec.draw == nil {
		return Option{Key: spec.key}
	}
	if b == literal {
		if value := d.literal(); spec.check(value) == nil {
			return Option{spec.key, value}
		}
	}
	return Option{spec.key, spec.draw(b)}
}

// Encode returns bytes that Decode turns back into c.Alone(), less its comment and its expect steps.
func (c *Case) Encode() []byte {
	out := []byte{byte(max(slices.Index(revisionMenu, c.Revision), 0))}
	var chunks [][]byte
	if c.Settings.Given() {
		chunks = append(chunks, c.Settings.encode())
	}
	for _, s := range c.Steps {
		if s.Verb != Expect {
			chunks = append(chunks, encodeStep(s, c.Target))
		}
	}
	for _, chunk := range chunks {
		for _, b := range chunk {
			if isSeparator(b) || b == escape {
				out, b = append(out, escape), b-firstSeparator
			}
			out = append(out, b)
		}
		out = append(out, firstSeparator)
	}
	return out
}

func encodeStep(s Step, target schema.Side) []byte {
	t := tables()[sideIndex(target)]
	out := []byte{byte(slices.Index(t.verbs, s.Verb))}
	if s.Verb.hasMethod() {
		out = appendChoice(out, s.Method, menu(t.methods[s.Verb]...))
	}
	if i := slices.Index(optionCounts, len(s.Options)); i >= 0 {
		out = append(out, byte(i))
	} else {
		out = append(out, literal, byte(len(s.Options)))
	}
	for _, o := range s.Options {
		i := slices.IndexFunc(t.options[s.Verb], func(spec *optionSpec) bool { return spec.key == o.Key })
		if draw := t.options[s.Verb][i].draw; draw != nil {
			out = appendChoice(append(out, byte(i)), o.Value, draw)
		} else {
			out = append(out, byte(i), 0)
		}
	}
	if s.Verb == Raw {
		if i := slices.Index(junk, s.Data); i >= 0 {
			return append(out, byte(i))
		}
		return append(append(out, literal), s.Data...)
	}
	out = append(out, byte(slices.Index(formMenu, s.Form)))
	if s.Form == JSON {
		return appendContainer(out, jsontree.MustParse(s.Data))
	}
	return append(out, s.Data...)
}

func appendChoice(out []byte, value string, draw func(byte) string) []byte {
	for b := range byte(literal) {
		if draw(b) == value {
			return append(out, b)
		}
	}
	return appendLiteral(out, value)
}
