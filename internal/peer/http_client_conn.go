package peer

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

// A clientConn speaks HTTP/1.1 by hand: net/http's client would mend or refuse
// the requests that steps ask for, and follow redirects.
type clientConn struct {
	net.Conn
	in   *headReader
	out  *wire.Outbox
	idle time.Time
}

// maxIdle is below any server's keep-alive time, so a reused connection is never a stale one.
const maxIdle = 500 * time.Millisecond

func (l *httpClient) connection() (*clientConn, error) {
	for len(l.idle) > 0 {
		c := l.idle[len(l.idle)-1]
		if l.idle = l.idle[:len(l.idle)-1]; time.Since(c.idle) < maxIdle {
			return c, nil
		}
		_ = c.Close()
	}
	conn, err := l.s.p.Target.Dial(l.s.p.ctx)
	if err != nil {
		return nil, err
	}
	return &clientConn{Conn: conn, in: newHeadReader(conn), out: wire.NewOutbox(conn)}, nil
}

// transmit sends the request that st records, and starts to read its response.
func (l *httpClient) transmit(st *transcript.Stream, body string, step testcase.Step) {
	s := l.s
	c, err := l.connection()
	if err != nil {
		s.End(target, st, true)
		s.closed("takes no connection: " + err.Error())
		return
	}
	l.open[st] = c
	sent, isCut := cutShort(body, step)
	wrap, end := asIs, ""
	if step.Is(testcase.Respell, "chunked") && body != "" {
		st.Request["Transfer-Encoding"], wrap, end = []string{"chunked"}, chunk, lastChunk
	} else if body != "" || st.Verb == "POST" {
		st.Request["Content-Length"] = []string{strconv.Itoa(len(body))}
	}
	s.showSpelling(st.Request, step)
	start := head(st.Verb+" "+st.Path+" HTTP/1.1", st.Request, step)
	if len(step.Options) == 0 {
		c.out.Write(start + body)
	} else {
		c.out.Write(start)
		if s.writeSplit(c.out, sent, step, wrap); !isCut {
			c.out.Write(end)
		}
	}
	go l.read(st, c, len(st.Altered) == 0)
	if isCut && how(step) != "stall" {
		l.drop(st, how(step))
	}
}

func (l *httpClient) read(st *transcript.Stream, c *clientConn, reusable bool) {
	p := l.s.p
	post := func(news func()) {
		p.post(func() {
			if !st.Done() {
				news()
			}
		})
	}
	request := &http.Request{Method: st.Verb}
	resp, err := readResponse(c, request)
	if err != nil {
		post(func() { l.finish(st, false, true) })
		return
	}
	streams := transcript.MediaType(resp.Header) == typeEvents && resp.StatusCode/100 == 2
	var body strings.Builder
	metered := meteredReader{resp.Body, l.s}
	if streams {
		post(func() { l.onHead(st, resp.StatusCode, resp.Header) })
		err = sse.Read(gatedReader{metered, &p.gate}, MaxFrame, func(e sse.Event) { post(func() { l.onEvent(st, e) }) })
	} else if resp.ContentLength != 0 {
		_, err = io.CopyBuffer(&body, io.LimitReader(metered, MaxFrame+1), make([]byte, 1024))
	}
	post(func() {
		if errors.Is(err, sse.ErrTooLong) || body.Len() > MaxFrame {
			l.s.frameTooLong()
		} else if !streams {
			l.onHead(st, resp.StatusCode, resp.Header)
			l.onBody(st, body.String())
		}
		l.finish(st, reusable && err == nil && !resp.Close && resp.StatusCode < 400, err != nil)
	})
}

func readResponse(c *clientConn, request *http.Request) (*http.Response, error) {
	defer c.in.limitHead()()
	for range 10 {
		resp, err := http.ReadResponse(c.in.Reader, request)
		if err != nil || resp.StatusCode >= 200 {
			return resp, err
		}
	}
	return nil, errors.New("informational responses without end")
}

func (l *httpClient) finish(st *transcript.Stream, reusable, broken bool) {
	c := l.open[st]
	if delete(l.open, st); c != nil && reusable {
		c.idle, l.idle = time.Now(), append(l.idle, c)
	} else if c != nil {
		_ = c.Close()
	}
	l.s.End(target, st, broken)
	l.reader.onEnd(st)
}

// drop ends an exchange from the peer's side.
func (l *httpClient) drop(st *transcript.Stream, manner string) {
	s, c := l.s, l.open[st]
	if c == nil {
		return
	}
	if !s.Teardown.Happened() {
		s.Disrupt(transcript.CutStream)
	}
	s.End(self, st, true)
	switch manner {
	case "half":
		c.out.Then(func() { wire.HalfClose(c.Conn) })
		return
	case "reset":
		c.out.Then(func() { wire.Reset(c.Conn) })
	default:
		c.out.Then(func() { _ = c.Close() })
	}
	if s.Teardown.Happened() {
		_ = c.Close() // even if a write is stuck
	}
}

func (l *httpClient) release() {
	for _, c := range l.open {
		_ = c.Close()
	}
	for _, c := range l.idle {
		_ = c.Close()
	}
	clear(l.open)
	l.idle = nil
}
