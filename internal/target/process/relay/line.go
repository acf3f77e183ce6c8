package relay

import (
	"io"
	"net"
	"sync"
)

// A Line is the server's end of one relay process, which need not have been started yet.
type Line struct {
	ready chan struct{}
	conn  *net.UnixConn // nil if the station closed first

	mu             sync.Mutex
	noRead, noSend bool
}

// Next returns the line to the next process that calls. Its reads and writes wait for that.
func (s *Station) Next() *Line {
	l := &Line{ready: make(chan struct{})}
	go func() {
		conn, _ := s.listener.AcceptUnix()
		l.shut(func() { l.conn = conn })
		close(l.ready)
	}()
	return l
}

// Connected waits until a process has called or the station has closed, and says which.
func (l *Line) Connected() bool {
	<-l.ready
	return l.conn != nil
}

// shut makes a change, and then closes what is to be closed.
func (l *Line) shut(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch change(); {
	case l.conn == nil:
	case l.noRead && l.noSend:
		_ = l.conn.Close()
	case l.noRead:
		_ = l.conn.CloseRead()
	case l.noSend:
		_ = l.conn.CloseWrite()
	}
}

// Pipes returns what writes to the client, and what reads from it.
func (l *Line) Pipes() (io.WriteCloser, io.ReadCloser) { return sender{l}, receiver{l} }

type (
	sender   struct{ *Line }
	receiver struct{ *Line }
)

func (s sender) Write(b []byte) (int, error) {
	if !s.Connected() {
		return 0, io.ErrClosedPipe
	}
	return s.conn.Write(b)
}

func (r receiver) Read(b []byte) (int, error) {
	if !r.Connected() {
		return 0, io.EOF
	}
	return r.conn.Read(b)
}

func (s sender) Close() error   { s.shut(func() { s.noSend = true }); return nil }
func (r receiver) Close() error { r.shut(func() { r.noRead = true }); return nil }
