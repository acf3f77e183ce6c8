//go:build !unix

package engine

// Elsewhere the engine hands its pipes to a worker in another way, so workers run
// unsupervised, and the engine stops when one ends.
const canSupervise = false

func supervise(workdir, bool) int { return 0 }
