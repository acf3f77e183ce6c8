package testcase

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/testkit"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

var sides = []schema.Side{schema.Server, schema.Client}

// anyBytes favours the bytes that mean most to the decoder.
var anyBytes = rapid.SliceOfN(rapid.OneOf(rapid.Byte(), rapid.ByteRange(randomStepsLow, 0xff)), 0, 200)

var anyCase = rapid.Custom(func(t *rapid.T) *Case {
	side := rapid.SampledFrom(sides).Draw(t, "side")
	if rapid.Bool().Draw(t, "from bytes") {
		return Decode(anyBytes.Draw(t, "bytes"), side)
	}
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	c := Random(r, side)
	for range r.IntN(20) {
		c = Mutate(r, c, c)
	}
	return c
})

func sameSteps(a, b []Step) bool {
	return slices.EqualFunc(a, b, func(a, b Step) bool { return reflect.DeepEqual(a, b) })
}

func checkRoundTrips(t rapid.TB, c *Case) {
	t.Helper()
	fromText, err := Parse("text", c.Text())
	if err != nil {
		t.Fatalf("%v in\n%s", err, c.Text())
	}
	for form, got := range map[string]*Case{"text": fromText, "bytes": Decode(c.Encode(), c.Target)} {
		if got.Target != c.Target || got.Revision != c.Revision || !sameSteps(got.Steps, c.Steps) {
			t.Fatalf("through %s,\n%s\nbecomes\n%s", form, c.Text(), got.Text())
		}
	}
}

func TestBothFormsRoundTrip(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) { checkRoundTrips(t, anyCase.Draw(t, "case")) })
	for _, side := range sides {
		_, c := sample(t, side.String())
		checkRoundTrips(t, c)
		for _, seed := range Seeds(side) {
			checkRoundTrips(t, Decode(seed, side))
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, side := range sides {
		_, c := sample(f, side.String())
		f.Add(c.Encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, side := range sides {
			checkRoundTrips(t, Decode(data, side))
		}
	})
}

func TestDamageStaysInOneStep(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		c := anyCase.Filter(func(c *Case) bool { return len(c.Steps) > 0 }).Draw(t, "case")
		i := rapid.IntRange(0, len(c.Steps)-1).Draw(t, "step")
		before, after := c.Steps[:i], c.Steps[i+1:]
		start, separator := len(c.With(before).Encode()), len(c.With(c.Steps[:i+1]).Encode())-1
		from := rapid.IntRange(start, separator).Draw(t, "from")
		to := rapid.IntRange(from, separator).Draw(t, "to")

		got := Decode(slices.Replace(c.Encode(), from, to, anyBytes.Draw(t, "damage")...), c.Target).Steps
		if len(got) < len(before)+len(after) || !sameSteps(got[:i], before) || !sameSteps(got[len(got)-len(after):], after) {
			t.Fatalf("damage to step %d of\n%s\ngives\n%s", i, c.Text(), c.With(got).Text())
		}
	})
}

func TestMutateLeavesItsInputAlone(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		c := anyCase.Draw(t, "case")
		hash := c.Hash()
		if Mutate(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), c, c); c.Hash() != hash {
			t.Fatalf("the case has become\n%s", c.Text())
		}
	})
}

// An engine changes a byte at a time, so each choice has to be one byte, with no literal text.
func TestEveryOptionIsReachableFromBytes(t *testing.T) {
	for _, side := range sides {
		table := tables()[sideIndex(side)]
		for verb, specs := range table.options {
			if !slices.Contains(table.verbs, verb) {
				continue
			}
			start := encodeStep(Step{Verb: verb, Method: "ping"}, side)[:1]
			if verb.hasMethod() {
				start = append(start, 0)
			}
			reached := map[Key]bool{}
			for b := range byte(firstSeparator) {
				data := slices.Concat([]byte{0}, start, []byte{byte(slices.Index(optionCounts, 1)), b})
				for _, o := range Decode(data, side).Steps[0].Options {
					reached[o.Key] = true
				}
			}
			for _, spec := range slices.Compact(slices.Clone(specs)) {
				if !reached[spec.key] {
					t.Errorf("no byte gives %s %s against a %s", verb, spec.key, side)
				}
			}
		}
	}
}

func TestEveryDrawnValueIsLegalText(t *testing.T) {
	for _, spec := range optionSpecs {
		for b := 0; b < 256 && spec.draw != nil; b++ {
			if value := spec.draw(byte(b)); spec.check(value) != nil {
				t.Errorf("%s=%s: %v", spec.key, value, spec.check(value))
			}
		}
	}
}
