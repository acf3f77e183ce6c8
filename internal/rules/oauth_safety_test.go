package rules_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// overheard passes requests on, and shows each with its response, whose body it has read unless that is an event stream.
type overheard struct {
	next http.RoundTripper
	hear func(r *http.Request, header http.Header, body []byte)
}

func (o overheard) RoundTrip(r *http.Request) (*http.Response, error) {
	o.hear(r, nil, nil)
	resp, err := o.next.RoundTrip(r)
	if err == nil && resp.Header.Get("Content-Type") != "text/event-stream" {
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		resp.Body = io.NopCloser(bytes.NewReader(body))
		o.hear(r, resp.Header, body)
	}
	return resp, err
}

// The client is in memory, where no URL leads out. Its hosts are reserved ones, and its addresses those for documentation.
func TestNoAnswerOfASignInNamesAnotherHost(t *testing.T) {
	foreign := regexp.MustCompile(`example|192\.0\.2|8080[^/"?#\\]`)
	var said []string
	c := fixture.OAuthClient{}
	target := &inproc.Code{
		Transport: streamable,
		Path:      "/mcp",
		ConnectHTTP: func(ctx context.Context, hc *http.Client, endpoint string) (inproc.Session, error) {
			hear := func(r *http.Request, header http.Header, body []byte) {
				var v any
				if json.Unmarshal(body, &v) == nil { // which undoes escapes
					body, _ = json.Marshal(v)
				}
				location, _ := url.QueryUnescape(header.Get("Location"))
				said = append(said, r.URL.Host+"/", location+"/", header.Get("WWW-Authenticate"), string(body))
			}
			return fixture.As[inproc.Session](c.ConnectHTTP)(ctx, &http.Client{Transport: overheard{hc.Transport, hear}}, endpoint)
		},
	}
	steps := []string{
		`reply oauth/metadata grow=long:3:result/issuer`,
		`reply oauth/metadata inject=byte:result/issuer`,
		`reply oauth/metadata {"token_endpoint":"http://a.example/"}`,
		`reply oauth/metadata "{\"token_endpoint\":\"http:\\/\\/a.example\"}"`,
		`reply oauth/metadata "{\"token_endpoint\":\"http://a.example\""`,
		`reply oauth/metadata set=result/issuer="a.example" recase=result/issuer`,
		`reply oauth/metadata set=result/other={"a":["//a.example"]}`,
		`reply oauth/resource set=result/authorization_servers=["a.example"] grow=wide:3:result/authorization_servers`,
		`reply oauth/resource status=307 header=Location://a.example`,
		`reply oauth/challenge header=WWW-Authenticate:Bearer%20resource_metadata="http://192.0.2.1/"`,
		`reply tools/call status=401 header=WWW-Authenticate:Bearer%20resource_metadata="http://a.example/"`,
	}
	for _, value := range []string{
		"http://a.example", "HTTP:a.example", `\\\\a.example`, "a.example", "http://192.0.2.1/",
		"$origin1/", "$origin@a.example/", "$origin.example",
		"http://a.invalid.example/", "http://a.invalid@a.example/", "http://a.example/.invalid", "http://a.example#.invalid",
	} {
		steps = append(
			steps,
			`reply oauth/resource set=result/authorization_servers=["`+value+`"]`,
			`reply oauth/challenge set=result/resource_metadata="`+value+`"`,
		)
	}
	for _, step := range steps {
		said = nil
		(scenario{streamable, rev20251125, step}).play(t, target)
		all := strings.Join(said, "\n")
		if found := foreign.FindString(all); found != "" || !strings.Contains(all, "mcpfuzz.invalid") {
			t.Errorf("%s: want mcpfuzz.invalid in place of the URL, and found %q", step, found)
		}
	}
}
