package pass

import (
	"crypto/sha256"
	"math/rand/v2"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Inputs turns bytes into cases, for an engine that cannot be given seeds once the target is known.
// Most inputs are decoded as a case. The rest pick a case that builds on the calls known to work on the target (its recipes).
type Inputs struct {
	p         *profile.Profile
	handlers  []*testcase.Case
	sequences *Sequences
}

// NewInputs returns the reader for a learned target.
func NewInputs(p *profile.Profile) *Inputs {
	in := &Inputs{p: p, sequences: NewSequences(p)}
	if p.Side == schema.Server {
		in.handlers = handlers(p)
	}
	return in
}

// firstOwnByte starts the inputs that are not the byte form. An encoded case never starts with it or a higher byte.
const firstOwnByte = 0xd0

// Case returns the same case for the same input.
func (in *Inputs) Case(data []byte) *testcase.Case {
	if len(data) == 0 || data[0] < firstOwnByte || len(in.handlers) == 0 {
		return trial.Trim(testcase.Decode(data, in.p.Side))
	}
	r := rand.New(rand.NewChaCha8(sha256.Sum256(data)))
	c := in.handlers[r.IntN(len(in.handlers))]
	if tools := in.p.Callable(); len(tools) > 0 && r.IntN(2) == 0 {
		return c.With(in.sequences.Draw(r, tools[r.IntN(len(tools))]))
	}
	return c.With(c.Steps)
}
