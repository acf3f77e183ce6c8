package wire

import (
	"io"
	"sync"
	"time"
)

// An Outbox writes in order without ever blocking its caller, so a target that
// stops reading cannot stop the peer. Write errors are dropped: the reading side
// sees the same failure, and reports it.
type Outbox struct {
	w      io.Writer
	direct bool

	mu    sync.Mutex
	queue []func()
	busy  bool
}

// NewOutbox returns an outbox for w.
func NewOutbox(w io.Writer) *Outbox {
	memory, ok := w.(interface{ neverBlocks() bool })
	return &Outbox{w: w, direct: ok && memory.neverBlocks()}
}

// Write sends data in one write.
func (o *Outbox) Write(data string) {
	if data != "" {
		o.enqueue(func() { _, _ = io.WriteString(o.w, data) }, o.direct)
	}
}

// Pause holds back later writes, so that the reader sees a boundary.
func (o *Outbox) Pause(d time.Duration) { o.enqueue(func() { time.Sleep(d) }, false) }

// Then runs do, which must not block, after what has been written so far.
func (o *Outbox) Then(do func()) { o.enqueue(do, true) }

func (o *Outbox) enqueue(do func(), quick bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if quick && !o.busy {
		do()
		return
	}
	o.queue = append(o.queue, do)
	if !o.busy {
		o.busy = true
		go o.drain()
	}
}

func (o *Outbox) drain() {
	for {
		o.mu.Lock()
		batch := o.queue
		o.queue, o.busy = nil, len(batch) > 0
		o.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, do := range batch {
			do()
		}
	}
}
