package schema

import "math/rand/v2"

type random struct{ *rand.PCG }

func (r random) Byte() byte { return byte(r.Uint64()) }

func seeded(seed uint64) Source { return random{rand.NewPCG(seed, 0)} }
