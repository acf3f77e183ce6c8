package process

import (
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const (
	// These are the most workers for each core. Those for a kept client spend most of their time waiting for its timeouts,
	// and those for an HTTP server for its answers. The others spend more of it starting processes.
	keptClientWorkers, httpWorkers, startingWorkers = 6, 4, 2
	maxWorkers                                      = 32
	// briskStart is the longest start-up at which a target gets all its workers.
	briskStart = time.Second
)

// Workers returns how many cases to play side by side. A start-up is slow for a heavy program and on a
// loaded machine, and either way more processes would only starve each other.
func (s *Site) Workers(p *profile.Profile, cores int) int {
	perCore := startingWorkers
	switch {
	case s.Serial():
		return 1
	case s.reusable.Load():
		perCore = keptClientWorkers
	case s.Side() == schema.Server && s.URL != "":
		perCore = httpWorkers
	}
	n := min(perCore*cores, maxWorkers)
	if p.Startup > briskStart && !s.fixedPort() { // on a fixed port, all share one process
		n = max(int(time.Duration(n)*briskStart/p.Startup), min(cores, n))
	}
	return n
}
