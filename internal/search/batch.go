package search

import (
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
)

// A batch spares a running server most readings of its coverage, since in Node one costs as much as a dozen calls.
// While readings show nothing new, ever more cases share one. When such a reading does, its cases
// are played again one by one, to learn which of them it was.
type batch struct {
	seen map[uint32]bool
	// quiet counts the cases since a reading last had a new edge.
	quiet int
	// unread are the jobs since the last reading, again those to be repeated, and owed the edges that they are to show.
	unread, again []trial.Job
	owed          []uint32
}

// A batch gains a case for each quietPerCase that reach nothing new.
const largestBatch, quietPerCase = 24, 8

// repeat returns the next job to play again, if there is one.
func (b *batch) repeat() (job trial.Job, ok bool) {
	if len(b.again) == 0 {
		b.see(b.owed) // those that took more than one case must not cause repeats for ever
		b.owed = nil
		return job, false
	}
	job, b.again = b.again[0], b.again[1:]
	return job, true
}

// defers reports whether a new job is to leave its edges to a later reading.
func (b *batch) defers(job trial.Job) bool {
	return job.Reuse && len(b.unread)+1 < min(largestBatch, b.quiet/quietPerCase)
}

// attribute returns the edges of a result, if they are known to be its job's, and whether one is new to this worker.
func (b *batch) attribute(job trial.Job, result trial.Result) (edges []uint32, news bool) {
	b.quiet++
	unread := job.DeferEdges && len(result.Edges) == 0
	job.DeferEdges, job.Fresh = false, false
	switch {
	case !result.Covered:
		return result.Edges, false
	case unread:
		b.unread = append(b.unread, job)
		return nil, false
	case len(b.unread) == 0:
		if news = b.see(result.Edges); news {
			b.quiet /= 2
		}
		return result.Edges, news
	}
	for _, edge := range result.Edges {
		if !b.seen[edge] {
			b.again, b.owed, b.unread = append(b.unread, job), result.Edges, nil
			return nil, false
		}
	}
	if job.Reuse { // another job may have had a process of its own
		b.unread = nil
	}
	return nil, false
}

// see reports whether an edge is new.
func (b *batch) see(edges []uint32) bool {
	if b.seen == nil {
		b.seen = map[uint32]bool{}
	}
	known := len(b.seen)
	for _, edge := range edges {
		b.seen[edge] = true
	}
	return len(b.seen) > known
}
