package record

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// plainHeader matches the headers whose values are no secret, and may well recur in a payload.
var plainHeader = regexp.MustCompile(`^(Accept|Content-|Mcp-(Name|Method|Param|Protocol)|Sec-|User-Agent|Connection|Cache-|` +
	`Origin|Last-Event|Date|Server|Vary|Keep-Alive|X-Accel|X-Content)`)

// HTTP serves clients at a listener from the server at upstream, until ctx ends.
func (r *Recorder) HTTP(ctx context.Context, listener net.Listener, upstream *url.URL) error {
	r.hide(func(s *secret.Set) { s.AddURL(upstream.String()) })
	proxy := &httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { redirect(p.Out, upstream) },
		ModifyResponse: r.tapResponse,
		FlushInterval:  -1,
		ErrorLog:       log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "mcpfuzz record: no answer from "+upstream.Host, http.StatusBadGateway)
		},
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	server := &http.Server{ErrorLog: proxy.ErrorLog, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// The server no longer sees the Host, by which it would tell a web page that has rebound its name.
		if req.Host != listener.Addr().String() && req.Host != "localhost:"+port {
			http.Error(w, "mcpfuzz record: wrong Host", http.StatusForbidden)
			return
		}
		r.hide(func(s *secret.Set) { s.AddURL("http://" + req.Host + req.URL.RequestURI()) })
		r.hideHeaders(req.Header)
		// Or the first byte of the reply closes the request, which may still be on its way.
		_ = http.NewResponseController(w).EnableFullDuplex()
		req.Body = r.tapBody(schema.Client, req.Body)
		proxy.ServeHTTP(w, req)
	})}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// redirect keeps the client's path, which on the legacy transport the server has chosen.
func redirect(req *http.Request, upstream *url.URL) {
	req.URL.Scheme, req.URL.Host, req.Host = upstream.Scheme, upstream.Host, ""
	if req.URL.RawQuery == "" {
		req.URL.RawQuery = upstream.RawQuery
	}
	if password, _ := upstream.User.Password(); upstream.User != nil && req.Header.Get("Authorization") == "" {
		req.SetBasicAuth(upstream.User.Username(), password)
	}
	req.Header.Del("Accept-Encoding") // so that the transport unpacks what it gets
}

func (r *Recorder) hideHeaders(header http.Header) {
	r.hide(func(s *secret.Set) {
		for name, values := range header {
			// A long recording would otherwise collect each request's own id.
			for i := 0; i < len(values) && !plainHeader.MatchString(name) && len(r.steps) < MaxSteps; i++ {
				s.Add(name, values[i])
				for pair := range strings.SplitSeq(values[i], ";") {
					if _, value, ok := strings.Cut(pair, "="); ok && name == "Cookie" {
						s.Add("", value)
					}
				}
			}
		}
	})
}

// tapBody notes a body that is one frame.
func (r *Recorder) tapBody(from schema.Side, body io.ReadCloser) io.ReadCloser {
	start, err := io.ReadAll(io.LimitReader(body, maxMessage)) // an error recurs for the next reader
	r.note(from, string(start))
	if err == nil && len(start) < maxMessage {
		// The transport looks for the end late. If body is closed by then, it drops the reply.
		return readCloser{bytes.NewReader(start), body.Close}
	}
	return readCloser{io.MultiReader(bytes.NewReader(start), body), body.Close}
}

func (r *Recorder) tapResponse(resp *http.Response) error {
	body, kind := resp.Body, strings.ToLower(resp.Header.Get("Content-Type"))
	switch {
	case strings.HasPrefix(kind, "application/json"):
		resp.Body = r.tapBody(schema.Server, body)
	case strings.HasPrefix(kind, "text/event-stream"):
		relayed, to := io.Pipe()
		resp.Body = readCloser{relayed, func() error { return errors.Join(relayed.Close(), body.Close()) }}
		go func() {
			_ = to.CloseWithError(relay(to, body, func(events io.Reader) {
				_ = sse.Read(events, maxMessage, func(e sse.Event) {
					if e.IsMessage() {
						r.note(schema.Server, e.Data)
					}
				})
			}))
		}()
	}
	return nil
}

type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }
