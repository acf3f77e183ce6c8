package fixtureproc

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// protected is a server with an authorization server of its own: on the same port, or on a second.
// The fault "echoes" repeats the latest token wherever it can, and "dies" of one that is nearly right.
// A fault that starts with "proxy-" makes it a gateway.
func protected(fault string, ports []string) {
	if mode, isProxy := strings.CutPrefix(fault, "proxy-"); isProxy {
		gateway(mode, ports[0], ports[1])
	}
	issuer := &fixture.Issuer{Secrets: map[string]string{"first": os.Getenv("MCPFUZZ_CLIENT_SECRET")}}
	s := fixture.Server{Revisions: []schema.Revision{schema.Rev20251125}}
	latest := make(chan string, 1)
	latest <- ""
	swap := func(token string) string {
		old := <-latest
		if token == "" {
			token = old
		}
		latest <- token
		return token
	}
	gate := fixture.Gate{Verify: func(r *http.Request, token string) int {
		issued, valid := issuer.Lookup(token)
		if fault == "dies" && !valid && strings.HasPrefix(token, fixture.SecretMark) {
			check(fmt.Errorf("got %s, and not %s", token, swap("")))
		}
		if !valid || issued.Audience != "http://"+r.Host+"/mcp" {
			return http.StatusUnauthorized
		}
		swap(transcript.BearerToken(r.Header))
		return 0
	}}
	if fault == "echoes" {
		s.Methods = fixture.Methods{
			"resources/list": func(*fixture.Request) (string, error) {
				return `{"resources":[{"name":"mine","uri":"test://fixture.invalid/` + swap("") + `"}]}`, nil
			},
			"tools/call": func(r *fixture.Request) (string, error) {
				r.Notify("notifications/message", `{"level":"error","data":"called with `+swap("")+`"}`)
				return "", fmt.Errorf("%s may not do that", swap(""))
			},
		}
	}
	if len(ports) > 1 {
		gate.Issuer = "http://127.0.0.1:" + ports[1]
	}
	s.Intercept = gate.Intercept
	handler, err := s.HTTPHandler(context.Background())
	check(err)
	if len(ports) > 1 {
		apart := issuer.Before(http.NotFoundHandler())
		go func() { check(http.ListenAndServe("127.0.0.1:"+ports[1], apart)) }()
	} else {
		handler = issuer.Before(handler)
	}
	check(http.ListenAndServe("127.0.0.1:"+ports[0], handler))
}

// gateway is a proxy that "strips" or "passes" the token in $TOKEN, which it checks, or is "transparent" and checks nothing.
func gateway(mode, port, server string) {
	upstream, err := url.Parse(server)
	check(err)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.Out.URL.Scheme, r.Out.URL.Host = upstream.Scheme, upstream.Host; mode == "strips" {
			r.Out.Header.Del("Authorization")
		}
	}}
	var handler http.Handler = proxy
	if gate := (fixture.Gate{Tokens: []string{os.Getenv("TOKEN")}}); mode != "transparent" {
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { gate.Intercept(w, r, proxy) })
	}
	check(http.ListenAndServe("127.0.0.1:"+port, handler))
}
