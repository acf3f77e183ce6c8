package child

// Holdings are what a command and all that it has started hold at one moment. What the system does not tell is zero.
type Holdings struct {
	// Resident is their memory in bytes.
	Resident int64
	// Files counts the open descriptors that are no Sockets.
	Files, Sockets int
	// Processes names each of them, those too that have ended and were not waited for.
	Processes []string
}

// Holdings looks at the process. It reports false once that has ended.
func (p *Process) Holdings() (Holdings, bool) {
	g := p.liveGroup()
	if g == nil {
		return Holdings{}, false
	}
	h := g.holdings()
	h.Resident = usageOf(map[*group]*Process{g: p})[g].memory
	return h, !p.Ended()
}

// MaxMemory returns the limit at which the process is ended.
func (p *Process) MaxMemory() int64 { return p.maxMemory }

// Running names the process and those that it has started, if the system tells.
func (p *Process) Running() []string {
	if g := p.liveGroup(); g != nil {
		return g.running()
	}
	return nil
}

func (p *Process) liveGroup() *group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reaped {
		return nil
	}
	return p.group
}
