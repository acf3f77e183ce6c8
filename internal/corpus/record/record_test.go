package record

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func newRecorder(t *testing.T, side schema.Side) *Recorder {
	return &Recorder{Path: filepath.Join(t.TempDir(), "case.txt"), Side: side}
}

// saved reads the file as a killed recorder would leave it.
func saved(t *testing.T, r *Recorder) string {
	t.Helper()
	c, err := testcase.ReadFile(r.Path)
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(c.Text()), "revision ")
	return text
}

const session = `> {"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}
< {"id":0,"result":{"protocolVersion":"2025-06-18"}}
> {"method":"notifications/initialized"}
> not JSON
> [{"id":1,"method":"tools/list","params":{"cursor":"c2","_meta":{"user":"u"}}}]
< {"id":1,"error":{"code":-32602}}
> {"id":2,"method":"tools/call","params":{"name":"ask"}}
< {"id":2,"method":"roots/list"}
> {"id":2,"result":{"roots":[]}}
> {"method":"notifications/cancelled","params":{"requestId":2}}
< {"id":2,"result":{}}`

func TestSessionAsEitherSide(t *testing.T) {
	for side, want := range map[schema.Side]string{
		schema.Server: `handshake {"protocolVersion":"$revision"}
send tools/list {"cursor":"$cursor"}
send tools/call hold {"name":"ask"}
reply roots/list {"roots":[]}
cancel
`,
		schema.Client: `reply initialize {"protocolVersion":"$revision"}
call tools/list hold {"cursor":"$cursor"}
reply tools/list error=-32602
call tools/call hold {"name":"ask"}
send roots/list
cancel
`} {
		r := newRecorder(t, side)
		for line := range strings.Lines(session) {
			r.note(map[byte]schema.Side{'>': schema.Client, '<': schema.Server}[line[0]], line[2:])
		}
		if got := saved(t, r); got != "2025-06-18\n-- steps --\n"+want {
			t.Errorf("for a %s, got\n%s", side, got)
		}
	}
}

func TestCredentialsInMessages(t *testing.T) {
	for payload, want := range map[string]string{
		`{"apiKey":"made-up","maxTokens":5,"keyword":"a"}`:               `{"apiKey":"REDACTED","maxTokens":5,"keyword":"a"}`,
		`{"credentials":{"user":"ann"},"password":{"type":"string"}}`:    `{"credentials":{"user":"REDACTED"},"password":{"type":"string"}}`,
		`{"text":"I said made-up-1","db_password":"made-up-1"}`:          `{"text":"I said REDACTED","db_password":"REDACTED"}`,
		`{"a":"Bearer madeupmadeupmadeup","b":"eyJa.eyJb.c"}`:            `{"a":"Bearer REDACTED","b":"REDACTED"}`,
		`{"a":"db://me:madeup@db.invalid/?access_token=madeup&limit=1"}`: `{"a":"db://REDACTED@db.invalid/?access_token=REDACTED&limit=1"}`,
		`{"a":"{\"secret\": \"madeup\"}"}`:                               `{"a":"{\"secret\": \"REDACTED\"}"}`,
	} {
		r := newRecorder(t, schema.Server)
		r.note(schema.Client, `{"id":1,"method":"m","params":`+payload+"}")
		if got := saved(t, r); !strings.HasSuffix(got, "send m "+want+"\n") {
			t.Errorf("got\n%swant %s", got, want)
		}
	}
}

func TestRelayChangesNothing(t *testing.T) {
	text := "one\r\n" + strings.Repeat("long", 5000) + "\n\xff\nno end"
	var out bytes.Buffer
	lines := 0
	err := relay(&out, iotest.DataErrReader(strings.NewReader(text)), func(r io.Reader) {
		eachLine(r, func(line string) {
			if lines++; line == "one" && out.Len() > 0 {
				t.Error("a line was passed on before it was noted")
			}
		})
	})
	if err != nil || out.String() != text || lines != 4 {
		t.Errorf("got %d lines and %d bytes, %v", lines, out.Len(), err)
	}
}

func TestHTTP(t *testing.T) {
	const token, key = "made-up-token", "made-up-key"
	client := fixture.Client{Revision: schema.Rev20250618, RoundTrip: func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		r.Header.Set("Authorization", "Bearer "+token)
		return next.RoundTrip(r)
	}}
	server := fixture.Server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			t.Error("the server did not get the token")
		}
		next.ServeHTTP(w, r)
	}}
	for path, transport := range map[string]struct {
		handler func(context.Context) (http.Handler, error)
		connect func(context.Context, *http.Client, string) (*fixture.Session, error)
	}{"/mcp": {server.HTTPHandler, client.ConnectHTTP}, "/sse": {server.SSEHandler, client.ConnectSSE}} {
		t.Run(path, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			handler, err := transport.handler(t.Context())
			check(err)
			upstream := httptest.NewServer(handler)
			t.Cleanup(upstream.Close)
			u, err := url.Parse(upstream.URL + path + "?key=" + key)
			check(err)
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			check(err)
			r := newRecorder(t, schema.Server)
			go func() { _ = r.HTTP(t.Context(), listener, u) }()

			s, err := transport.connect(t.Context(), &http.Client{Transport: &http.Transport{}}, "http://"+listener.Addr().String()+path)
			check(err)
			_, err = s.Call(t.Context(), "tools/call", []byte(`{"name":"echo","arguments":{"text":"`+token+" "+key+`"}}`))
			check(err)
			_, err = s.Call(t.Context(), "tools/call", []byte(`{"name":"ask"}`))
			check(err)
			check(s.Close())
			got := saved(t, r)
			for _, want := range []string{"2025-06-18\n", `send tools/call {"name":"echo","arguments":{"text":"REDACTED REDACTED"}}`, "hold {\"name\":\"ask\"}\nreply sampling/createMessage {"} {
				if !strings.Contains(got, want) {
					t.Errorf("no %s in\n%s", want, got)
				}
			}
		})
	}
}
