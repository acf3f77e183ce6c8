package testcase

import (
	"math/rand/v2"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// mostSteps is how long mutation lets a case grow.
const mostSteps = 12

// Mutate returns c with one change to its steps, an option, a JSON value or its revision.
// donor is another case for the same side, from which it may take steps or values.
func Mutate(r *rand.Rand, c, donor *Case) *Case {
	c = c.Alone()
	c.Comment, c.Tamed = "", false
	steps := slices.Clone(c.Steps)
	if len(steps) == 0 {
		return c.With(randomSteps(r, c.Target))
	}
	i := r.IntN(len(steps))
	hasRoom := len(steps) < mostSteps
	switch n := r.IntN(32); {
	case n < 4 && hasRoom:
		steps = slices.Insert(steps, i+r.IntN(2), randomStep(r, c.Target))
	case n < 7 && hasRoom && len(donor.Steps) > 0:
		from := r.IntN(len(donor.Steps))
		count := 1 + r.IntN(min(len(donor.Steps)-from, mostSteps-len(steps)))
		steps = slices.Insert(steps, i+r.IntN(2), donor.Steps[from:from+count]...)
	case n == 7 && hasRoom:
		steps = slices.Insert(steps, i, steps[i])
	case n == 8 && len(steps) > 1:
		j := r.IntN(len(steps))
		steps[i], steps[j] = steps[j], steps[i]
	case n < 11 && len(steps) > 1:
		steps = slices.Delete(steps, i, i+1)
	case n == 11:
		c.Revision = pick(byte(r.Uint32()), revisionMenu)
	case n == 12 && len(steps[i].Options) > 0:
		dropped := steps[i].Options[r.IntN(len(steps[i].Options))]
		steps[i] = steps[i].Without(func(o Option) bool { return o == dropped })
	case n == 14 && c.Target == schema.Server && r.IntN(4) == 0:
		steps = Interleave(r, steps)
	case n == 13 && steps[i].Verb == Send:
		steps[i].Method = choose(r, allMethods)
	case n < 19:
		steps[i] = withRandomOption(r, steps[i], c.Target)
	case n < 30 && steps[i].Form == JSON:
		steps[i].Data = mutateJSON(r, steps[i].Data, donor)
	case n < 28 && steps[i].Form.Generated():
		steps[i].Data = mutateDecisions(r, steps[i].Data)
	case n < 30 && steps[i].Form != Bytes && steps[i].Verb.allows(Valid):
		steps[i].Form, steps[i].Data = Valid+Form(r.IntN(3)), string(randomBytes(r, 40))
	default:
		data := append(encodeStep(steps[i], c.Target), randomBytes(r, 2)...)
		data[r.IntN(len(data))] = byte(r.Uint32())
		steps[i] = decodeStep(NewDecisions(data), c.Target)
	}
	return c.With(steps)
}

// mutateDecisions changes one of the generator's decisions, or all from some point on.
func mutateDecisions(r *rand.Rand, decisions string) string {
	at := r.IntN(len(decisions) + 1)
	if at == len(decisions) || r.IntN(3) == 0 {
		return decisions[:min(at, 200)] + string(randomBytes(r, 24))
	}
	return decisions[:at] + string(randomBytes(r, 1)) + decisions[at+1:]
}
