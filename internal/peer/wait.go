package peer

import (
	"io"
	"sync"
	"time"
)

// post hands news to the peer's goroutine. It reports false once the peer is closed.
func (p *Peer) post(news func()) bool {
	select {
	case p.inbox <- news:
		return true
	case <-p.ctx.Done():
		return false
	}
}

// later runs do on the peer's goroutine after d.
func (p *Peer) later(d time.Duration, do func()) {
	go func() {
		select {
		case <-time.After(d):
			p.post(do)
		case <-p.ctx.Done():
		}
	}()
}

// maxStretch bounds how many times longer a wait gets on a busy machine, since a target that spins is starved for ever.
const maxStretch = 8

// await handles news until done holds or the time is up, and returns done. In a wait that is long enough
// to accuse the target, the time that the target had to wait for a core does not count.
func (p *Peer) await(limit time.Duration, done func() bool) bool {
	if p.Starved == nil || limit <= p.Pace.Step {
		return p.awaitFor(limit, done)
	}
	began, starvedBefore := time.Now(), p.Starved()
	for left := limit; !p.awaitFor(left, done); {
		left = min(limit+p.Starved()-starvedBefore, maxStretch*limit) - time.Since(began)
		if left <= 0 || p.flooded() {
			return false
		}
		left = max(left, p.Pace.Step)
	}
	return true
}

// awaitFor is await by the clock alone.
func (p *Peer) awaitFor(limit time.Duration, done func() bool) bool {
	if done() {
		return true
	}
	p.timer.Reset(limit)
	defer p.timer.Stop()
	for !p.flooded() {
		select {
		case news := <-p.inbox:
			if news(); done() {
				return true
			}
		case <-p.timer.C:
			for range len(p.inbox) {
				(<-p.inbox)()
			}
			return done()
		}
	}
	return false
}

func (p *Peer) sleep(d time.Duration) { p.awaitFor(d, func() bool { return false }) }

func (p *Peer) settle() { p.sleep(p.Pace.Settle) }

// capped returns a wait that a case asks for, within the pace.
func (p *Peer) capped(d time.Duration) time.Duration {
	if p.Pace.Longest > 0 {
		return min(d, p.Pace.Longest)
	}
	return d
}

// pause lets time pass because a step says so.
func (s *session) pause(d time.Duration) {
	if d = s.p.capped(d); d > 0 {
		s.Remark("mcpfuzz waits %v", d)
		s.p.sleep(d)
	}
}

// noteWaiting notes where the target stands, the first time that it is late.
func (p *Peer) noteWaiting() {
	if p.Waiting != nil && p.run.Waiting == nil {
		p.run.Waiting = p.Waiting()
	}
}

// A gate stops the peer's readers during a stall.
type gate struct {
	mu     sync.Mutex
	opened sync.Cond
	shut   bool
}

func (g *gate) set(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = shut
	g.opened.Broadcast()
}

type gatedReader struct {
	io.Reader
	*gate
}

func (r gatedReader) Read(b []byte) (int, error) {
	r.mu.Lock()
	for r.shut {
		r.opened.Wait()
	}
	r.mu.Unlock()
	return r.Reader.Read(b)
}
