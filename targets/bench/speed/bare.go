package speed

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

// feed sends the capture to a new server, and throws the replies away. Like the harness it
// needs the virtual clock, or a slow tool would decide the figure.
func (t *capture) feed(test *testing.T, target *inproc.Code, loop *Loop) (err error) {
	defer func() {
		// synctest panics about goroutines that the target leaves behind.
		if v := recover(); v != nil && !strings.Contains(fmt.Sprint(v), "deadlock") {
			panic(v)
		}
	}()
	loop.Cases++
	var heard counter
	defer func() { loop.Heard += heard.Load() }()
	synctest.Test(test, func(*testing.T) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		var out feeder = &stdioFeeder{ctx: ctx, target: target, heard: &heard}
		if target.Handler != nil {
			if out, err = newHTTPFeeder(ctx, target, &heard); err != nil {
				return
			}
		}
		defer out.close()
		began := time.Now()
		for _, w := range t.writes {
			time.Sleep(w.At - time.Since(began))
			synctest.Wait()
			out.send(w)
			loop.Messages += w.messages
		}
		synctest.Wait()
	})
	return err
}

// A feeder ignores errors: a server that has hung up is fed all the same.
type feeder interface {
	send(write)
	close()
}

// A counter discards what is written to it.
type counter struct{ atomic.Int64 }

func (c *counter) Write(b []byte) (int, error) { c.Add(int64(len(b))); return len(b), nil }
func (c *counter) Close() error                { return nil }

type stdioFeeder struct {
	ctx     context.Context
	target  *inproc.Code
	heard   *counter
	session *transcript.Session
	in      io.WriteCloser
}

func (f *stdioFeeder) send(w write) {
	if w.session != f.session {
		f.close()
		in, toServer := wire.Pipe(0)
		f.session, f.in = w.session, toServer
		go func() { _ = f.target.Serve(f.ctx, in, f.heard) }()
	}
	_, _ = io.WriteString(f.in, w.frame+"\n")
}

func (f *stdioFeeder) close() {
	if f.in != nil {
		_ = f.in.Close()
		synctest.Wait()
	}
}

type httpFeeder struct {
	ctx     context.Context
	heard   *counter
	network *wire.Network
	server  *http.Server

	mu   sync.Mutex
	idle []*connection
	// used gives the connection of each exchange.
	used map[*transcript.Stream]*connection
	// ids gives, for a session id on the capture, the one that this server issued.
	ids map[string]string
}

type connection struct {
	net.Conn
	in       *bufio.Reader
	busyWith *transcript.Stream
}

func newHTTPFeeder(ctx context.Context, target *inproc.Code, heard *counter) (*httpFeeder, error) {
	handler, err := target.Handler(ctx)
	if err != nil {
		return nil, err
	}
	f := &httpFeeder{
		ctx: ctx, heard: heard, network: wire.NewNetwork(0, 0),
		used: map[*transcript.Stream]*connection{}, ids: map[string]string{},
	}
	f.server = &http.Server{
		Handler:     handler,
		ErrorLog:    log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	go func() { _ = f.server.Serve(f.network) }()
	return f, nil
}

func (f *httpFeeder) send(w write) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.used[w.stream]; w.hangUp {
		if c != nil && c.busyWith == w.stream {
			_ = c.Close()
		}
		return
	}
	if len(f.idle) == 0 {
		conn, err := f.network.Dial(f.ctx)
		if err != nil {
			return
		}
		f.idle = append(f.idle, &connection{Conn: conn, in: bufio.NewReaderSize(conn, 2048)})
	}
	c := f.idle[len(f.idle)-1]
	f.idle, f.used[w.stream], c.busyWith = f.idle[:len(f.idle)-1], c, w.stream
	_, _ = c.Write(f.request(w))
	go f.drain(c, w.stream)
}

func (f *httpFeeder) request(w write) []byte {
	b := bytes.NewBuffer(make([]byte, 0, 400+len(w.frame)))
	fmt.Fprintf(b, "%s %s HTTP/1.1\r\nContent-Length: %d\r\n", w.stream.Verb, w.stream.Path, len(w.frame))
	for name, values := range w.stream.Request {
		for _, value := range values {
			if id, ok := f.ids[value]; ok {
				value = id
			}
			if name != "Content-Length" && name != "Transfer-Encoding" {
				b.WriteString(name + ": " + value + "\r\n")
			}
		}
	}
	b.WriteString("\r\n" + w.frame)
	return b.Bytes()
}

func (f *httpFeeder) drain(c *connection, recorded *transcript.Stream) {
	resp, err := http.ReadResponse(c.in, &http.Request{Method: recorded.Verb})
	if err != nil {
		return
	}
	if old, id := recorded.Response.Get(transcript.SessionHeader), resp.Header.Get(transcript.SessionHeader); old != "" && id != "" {
		f.mu.Lock()
		f.ids[old] = id
		f.mu.Unlock()
	}
	n, err := io.Copy(io.Discard, resp.Body)
	if f.heard.Add(n); err == nil && !resp.Close {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.idle, c.busyWith = append(f.idle, c), nil
	}
}

func (f *httpFeeder) close() {
	for _, conn := range f.used {
		_ = conn.Close()
	}
	_, _ = f.server.Close(), f.network.Close()
}
