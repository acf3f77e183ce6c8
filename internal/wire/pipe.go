// Package wire carries bytes between the peer and a target. Its pipes and network
// live in memory, and block only in ways that a synctest bubble counts as idle.
package wire

import (
	"bytes"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// KernelBuffer is the capacity of a pipe that pushes back as a real one does.
	KernelBuffer = 64 << 10
	// LargeBuffer is the capacity of a pipe that only stops a runaway writer.
	LargeBuffer = 64 << 20
)

// A pipe is a buffered byte stream with one direction.
type pipe struct {
	mu       sync.Mutex
	changed  sync.Cond
	buf      bytes.Buffer
	capacity int   // 0 for no limit
	readErr  error // what reads get once buf is empty
	shut     bool  // the reader has gone
	writing  bool  // a write is under way; others wait, as they do on a file
	deadline [2]deadline
}

type deadline struct {
	timer  *time.Timer
	passed bool
}

const reading, writing = 0, 1

func newPipe(capacity int) *pipe {
	p := &pipe{capacity: capacity}
	p.changed.L = &p.mu
	return p
}

func (p *pipe) read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		switch {
		case p.shut:
			return 0, os.ErrClosed
		case p.deadline[reading].passed:
			return 0, os.ErrDeadlineExceeded
		case p.buf.Len() > 0:
			p.changed.Broadcast()
			return p.buf.Read(b)
		case p.readErr != nil:
			return 0, p.readErr
		}
		p.changed.Wait()
	}
}

// Writes counts the writes to all pipes. While it grows, no case is stuck.
var Writes atomic.Int64

func (p *pipe) write(b []byte) (n int, err error) {
	Writes.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.writing {
		p.changed.Wait()
	}
	p.writing = true
	defer func() { p.writing = false; p.changed.Broadcast() }()
	for {
		switch {
		case p.readErr != nil:
			return n, os.ErrClosed
		case p.shut:
			return n, syscall.EPIPE
		case p.deadline[writing].passed:
			return n, os.ErrDeadlineExceeded
		}
		room := len(b) - n
		if p.capacity > 0 {
			room = min(room, p.capacity-p.buf.Len())
		}
		p.buf.Write(b[n : n+room])
		if n += room; n == len(b) {
			return n, nil
		}
		p.changed.Broadcast()
		p.changed.Wait()
	}
}

func (p *pipe) change(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	p.changed.Broadcast()
}

func (p *pipe) closeWrite(err error) {
	p.change(func() {
		if p.readErr == nil {
			p.readErr = err
		}
	})
}

func (p *pipe) closeRead() { p.change(func() { p.shut, p.buf = true, bytes.Buffer{} }) }

func (p *pipe) setDeadline(which int, t time.Time) {
	p.change(func() {
		d := &p.deadline[which]
		if d.timer != nil {
			d.timer.Stop()
		}
		*d = deadline{passed: !t.IsZero() && time.Until(t) <= 0}
		if t.IsZero() || d.passed {
			return
		}
		var timer *time.Timer
		timer = time.AfterFunc(time.Until(t), func() {
			p.change(func() { d.passed = d.passed || d.timer == timer })
		})
		d.timer = timer
	})
}

type pipeReader struct{ p *pipe }

func (r pipeReader) Read(b []byte) (int, error) { return r.p.read(b) }
func (r pipeReader) Close() error               { r.p.closeRead(); return nil }

type pipeWriter struct{ p *pipe }

func (w pipeWriter) Write(b []byte) (int, error) { return w.p.write(b) }
func (w pipeWriter) Close() error                { w.p.closeWrite(io.EOF); return nil }
func (w pipeWriter) neverBlocks() bool           { return w.p.capacity == 0 }

// Pipe returns the ends of a pipe that holds capacity bytes, or any number if it is 0.
func Pipe(capacity int) (io.ReadCloser, io.WriteCloser) {
	p := newPipe(capacity)
	return pipeReader{p}, pipeWriter{p}
}
