package apptest

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// A Pair starts a server and connects a client to it, in memory.
type Pair func(*testing.T) (*session.Session, error)

// OverStdio pairs a server and a client over pipes.
func OverStdio(
	serve func(context.Context, io.ReadCloser, io.WriteCloser) error,
	connect func(context.Context, io.ReadCloser, io.WriteCloser) (*session.Session, error),
) Pair {
	return func(t *testing.T) (*session.Session, error) {
		serverIn, clientOut := io.Pipe()
		clientIn, serverOut := io.Pipe()
		var server sync.WaitGroup
		server.Go(func() { _ = serverOut.CloseWithError(serve(t.Context(), serverIn, serverOut)) })
		t.Cleanup(server.Wait)
		return connect(t.Context(), clientIn, clientOut)
	}
}

// OverHTTP pairs a server and a client over HTTP.
func OverHTTP(
	build func(context.Context) (http.Handler, error),
	connect func(context.Context, *http.Client, string) (*session.Session, error),
	path string,
) Pair {
	return func(t *testing.T) (*session.Session, error) {
		handler, err := build(t.Context())
		if err != nil {
			return nil, err
		}
		l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
		server := &http.Server{Handler: handler}
		go func() { _ = server.Serve(l) }() // ends with ErrServerClosed
		t.Cleanup(func() { _ = server.Close() })
		return connect(t.Context(), &http.Client{Transport: &http.Transport{DialContext: l.dial}}, "http://localhost"+path)
	}
}

type listener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *listener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case l.conns <- server:
		return client, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	close(l.closed)
	return nil
}

func (*listener) Addr() net.Addr { return &net.TCPAddr{} }
