package wire

import (
	"context"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// A Network is one listening address in memory. It is a net.Listener, and Dial reaches nothing else.
type Network struct {
	toServer, toClient int
	backlog            chan net.Conn
	closed             chan struct{}
	once               sync.Once
}

// NewNetwork returns a network whose connections buffer so many bytes each way; 0 is no limit.
func NewNetwork(toServer, toClient int) *Network {
	return &Network{toServer: toServer, toClient: toClient, backlog: make(chan net.Conn, 16), closed: make(chan struct{})}
}

// Servers guard against DNS rebinding by their local address, so it has to look real.
var (
	serverAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8080}
	clientAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 50000}
)

// Dial connects to the listener.
func (n *Network) Dial(ctx context.Context) (net.Conn, error) {
	up, down := newPipe(n.toServer), newPipe(n.toClient)
	select {
	case <-n.closed:
	default:
		select {
		case n.backlog <- &conn{in: up, out: down, local: serverAddr, remote: clientAddr}:
			return &conn{in: down, out: up, local: clientAddr, remote: serverAddr}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-n.closed:
		}
	}
	return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: serverAddr, Err: syscall.ECONNREFUSED}
}

// Accept waits for a Dial.
func (n *Network) Accept() (net.Conn, error) {
	select {
	case c := <-n.backlog:
		return c, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

// Close refuses new connections, and resets those that nobody accepted.
func (n *Network) Close() error {
	n.once.Do(func() { close(n.closed) })
	for {
		select {
		case c := <-n.backlog:
			Reset(c)
		default:
			return nil
		}
	}
}

// Addr returns the address that the network pretends to have.
func (n *Network) Addr() net.Addr { return serverAddr }

type conn struct {
	in, out       *pipe
	local, remote net.Addr
}

func (c *conn) Read(b []byte) (int, error)  { return c.in.read(b) }
func (c *conn) Write(b []byte) (int, error) { return c.out.write(b) }
func (c *conn) LocalAddr() net.Addr         { return c.local }
func (c *conn) RemoteAddr() net.Addr        { return c.remote }
func (c *conn) neverBlocks() bool           { return c.out.capacity == 0 }
func (c *conn) CloseWrite() error           { c.out.closeWrite(io.EOF); return nil }

func (c *conn) Close() error {
	c.in.closeRead()
	_ = c.SetDeadline(time.Time{})
	return c.CloseWrite()
}

func (c *conn) SetReadDeadline(t time.Time) error  { c.in.setDeadline(reading, t); return nil }
func (c *conn) SetWriteDeadline(t time.Time) error { c.out.setDeadline(writing, t); return nil }

func (c *conn) SetDeadline(t time.Time) error {
	c.in.setDeadline(reading, t)
	return c.SetWriteDeadline(t)
}

// Reset closes a connection so that the other side reads an error, and not an end.
func Reset(c io.Closer) {
	switch c := c.(type) {
	case *conn:
		c.out.closeWrite(syscall.ECONNRESET)
	case *net.TCPConn:
		_ = c.SetLinger(0)
	}
	_ = c.Close()
}

// HalfClose ends the writing half of a connection.
func HalfClose(c io.Closer) {
	if half, ok := c.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}
